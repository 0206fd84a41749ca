"""How a model is judged while it trains: on the reports that it writes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from radwright.core import processes
from radwright.core.sequences import in_batches
from radwright.labels import Labeler
from radwright.labels.faithfulness import check_summary
from radwright.metrics.clinical import AbnormalFindings, outcomes
from radwright.metrics.reports import as_references, read_reports
from radwright.metrics.rouge import StemmedRouge
from radwright.models.decoding import Decoding
from radwright.models.interface import ReportModel
from radwright.models.writing import write_reports
from radwright.studies.study import Study
from radwright.training.objectives import Supervised

SCORE, LOSS = "val/score", "val/loss"

# What one fault in every summary would cost, in ROUGE-L.
_FAULT_WEIGHT = 0.5
_FREE_LENGTH_SHARE = 0.2


class Validation:
    """Truth is the labeler's reading of the validation reports, never `true_labels`.

    A generator's `SCORE` is its abnormal F1. A summariser's is its ROUGE-L, less its faults.
    With `holds_length`, a generator's also falls as its reports stray from the true length.
    """

    def __init__(
        self,
        model: ReportModel[Any],
        studies: Sequence[Study],
        section: str,
        labeler: Labeler,
        decoding: Decoding,
        *,
        holds_length: bool = False,
    ) -> None:
        self._holds_length = holds_length
        self._model = model
        self._studies = studies
        self._references = as_references(read_reports([s.text(section) for s in studies], labeler))
        self._supervised = Supervised(model, studies, section)
        self._labeler = labeler
        self._decoding = decoding

    def __call__(self) -> dict[str, float]:
        texts = write_reports(self._model, self._studies, self._decoding)
        return self.scores(texts) | {LOSS: self._loss()}

    def scores(self, texts: Sequence[str]) -> dict[str, float]:
        reports, references = read_reports(texts, self._labeler), self._references
        scores: dict[str, Any] = {"mean_length": _mean_length(texts)}
        for metric in (AbnormalFindings(), StemmedRouge()):
            scores |= metric.score(metric.count(reports, references).sum(axis=0))
        scores["score"] = scores["abnormal_f1"]
        if self._model.reads == "text":
            errors = outcomes(reports, references)[:, references.abnormal, 1:].sum() / len(texts)
            flags = map(check_summary, (study.findings for study in self._studies), texts)
            flagged = np.mean(list(map(bool, flags)))
            scores |= {"clinical_errors": errors, "unfaithful_rate": flagged}
            scores["score"] = scores["rouge_l_stemmed"] - _FAULT_WEIGHT * (errors + flagged)
        elif self._holds_length:
            stray = abs(scores["mean_length"] / _mean_length(references.originals) - 1)
            scores["score"] = scores["abnormal_f1"] - max(stray - _FREE_LENGTH_SHARE, 0)
        return {f"val/{name}": float(score) for name, score in scores.items()}

    @torch.no_grad()
    def _loss(self) -> float:
        order = np.argsort(self._supervised.lengths).tolist()

        def summed(batch: Sequence[int]) -> float:
            with self._model.device.autocast():
                return self._supervised(batch)["loss"].item() * len(batch)

        batches = in_batches(order, self._decoding.batch_size)
        return sum(processes.in_step(batches, summed)) / len(order)


def _mean_length(texts: Sequence[str]) -> float:
    return sum(len(text.split()) for text in texts) / len(texts)
