"""The published CheXbert scores. Whatever the user's labeler, CheXbert reads both sides."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from radwright.core.settings import Overrides
from radwright.labels import load_labeler
from radwright.metrics.averages import FIVE_FINDINGS, counts_by_finding, micro_and_macro_f1
from radwright.metrics.clinical import ClinicalEfficacy, outcomes
from radwright.metrics.metric import Floats, Metric, Scale, ratio
from radwright.metrics.reports import References, Reports, as_references, read_reports


class _CheXbertMetric(Metric):
    needs_reference_text = True  # whichever metric it is mixed with
    runs_network = True
    uncertain: ClassVar[str]

    def __init__(self, settings: Overrides | None = None) -> None:
        super().__init__(settings)
        self._labeler = load_labeler("chexbert", settings=self.settings)
        self.variant = f"{self._labeler.name},uncertain={self.uncertain},truth=reference"

    def _relabel(self, predictions: Reports, references: References) -> tuple[Reports, References]:
        stated, true = (
            read_reports(reports.originals, self._labeler, uncertain=self.uncertain)
            for reports in (predictions, references)
        )
        return stated, as_references(true)


class F1CheXbert(_CheXbertMetric):
    """Counts: whether the five findings all match, a 1, and those by finding, the five first."""

    scales: ClassVar[Mapping[str, Scale]] = dict.fromkeys(
        [
            "chexbert_f1_micro_5",
            "chexbert_f1_macro_5",
            "chexbert_f1_micro_14",
            "chexbert_f1_macro_14",
            "chexbert_accuracy",
        ],
        Scale(),
    )
    uncertain = "positive"

    def count(self, predictions: Reports, references: References) -> Floats:
        stated, true = self._relabel(predictions, references)
        five = true.columns(FIVE_FINDINGS)
        exact = (stated.findings == true.findings)[:, five].all(axis=1)
        order = [*five, *(column for column in range(len(true.names)) if column not in five)]
        by_finding = counts_by_finding(outcomes(stated, true)[:, order], true.judged)
        return np.column_stack([exact, np.ones(len(true)), by_finding])

    def score(self, totals: Floats) -> dict[str, Floats]:
        of_all = totals[..., 2:]
        width = of_all.shape[-1] // len(self._labeler.findings)
        of_five = of_all[..., : width * len(FIVE_FINDINGS)]
        accuracy = ratio(totals[..., 0], totals[..., 1])
        scores = *micro_and_macro_f1(of_five), *micro_and_macro_f1(of_all), accuracy
        return dict(zip(self.scales, scores, strict=True))

    def score_each(self, counts: Floats) -> dict[str, Floats]:
        return {name: each for name, each in self.score(counts).items() if "macro" not in name}


class CheXbertEfficacy(_CheXbertMetric, ClinicalEfficacy):
    """The example-based scores of PromptMRG and RRG-DPO."""

    scales: ClassVar[Mapping[str, Scale]] = {
        f"chexbert_{name}": scale for name, scale in ClinicalEfficacy.scales.items()
    }
    uncertain = "negative"

    def count(self, predictions: Reports, references: References) -> Floats:
        return super().count(*self._relabel(predictions, references))
