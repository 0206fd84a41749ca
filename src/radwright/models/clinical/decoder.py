"""The clinical decoder that a checkpoint may hold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import BaseModel
from safetensors.torch import load_file, save_file
from torch import Tensor

from radwright.core import processes
from radwright.core.sequences import in_batches
from radwright.labels import Labeler, load_labeler
from radwright.labels.faithfulness import check_summary
from radwright.labels.revision import read_sentences, revise, stated_findings, stated_in
from radwright.labels.statements import NORMAL, statement
from radwright.metrics.metric import Floats
from radwright.models.clinical.calibration import Calibration, OperatingPoint
from radwright.models.clinical.head import Head
from radwright.models.decoding import Decoding
from radwright.models.interface import ReportModel
from radwright.models.writing import sample_reports
from radwright.studies.study import Study

RECORD_FILE = "clinical.json"

_HEAD_FILE = "clinical.safetensors"


class Record(BaseModel):
    labels: str | None
    findings: list[str]
    """Those that it decides on. What a draft says of any other stays."""
    samples: int
    """How many reports are sampled for a study, where there is no head."""
    calibration: Calibration


@dataclass
class ClinicalDecoder:
    record: Record
    head: Head | None

    @classmethod
    def load(cls, folder: Path) -> Self:
        record = Record.model_validate_json((folder / RECORD_FILE).read_bytes())
        return cls(record, None if record.samples else Head(**load_file(folder / _HEAD_FILE)))

    def save(self, folder: Path) -> None:
        (folder / RECORD_FILE).write_text(self.record.model_dump_json(indent=1), "utf-8")
        if self.head:
            save_file(vars(self.head), folder / _HEAD_FILE)

    def operating_point(self, decoding: Decoding) -> OperatingPoint:
        return self.record.calibration.operating_point(decoding.recall_weight)

    def apply(
        self,
        model: ReportModel[Any],
        studies: Sequence[Study],
        drafts: Sequence[str],
        decoding: Decoding,
    ) -> tuple[list[str], Floats]:
        """The studies' reports, given the model's drafts, and the probabilities."""
        probabilities = self._probabilities(model, studies, decoding)
        if not decoding.clinical:
            return list(drafts), probabilities
        # A model of images must never see a row's findings: they are the answer.
        sources = [study.findings for study in studies] if model.reads == "text" else None
        return self._revise(drafts, probabilities, decoding, sources), probabilities

    def _probabilities(
        self, model: ReportModel[Any], studies: Sequence[Study], decoding: Decoding
    ) -> Floats:
        """[studies, findings]"""
        record = self.record
        if head := self.head:

            def read(share: Sequence[Study]) -> list[Floats]:
                evidence = gather_evidence(model, share, decoding.batch_size)
                return list(torch.cat(list(map(head, evidence))).numpy())

            scores = np.array(processes.shared_out(studies, read))
        else:
            samples = sample_reports(model, studies, record.samples, decoding.sampling(1))
            scores = sampled_shares(samples, record.findings, self._labeler)
        return record.calibration.probabilities(scores)

    def _revise(
        self,
        drafts: Sequence[str],
        probabilities: Floats,
        decoding: Decoding,
        sources: Sequence[str] | None,
    ) -> list[str]:
        """The drafts, changed to state the likely findings and no others.

        Summaries have `sources`, their findings sections, and only gain sentences from those.
        """
        labeler, decided = self._labeler, self.record.findings
        stock = [NORMAL, *([] if sources else map(statement, labeler.findings))]
        plain = list(chain.from_iterable(read_sentences(stock, labeler)))
        own = read_sentences(sources or [""] * len(drafts), labeler)
        likely = probabilities >= self.operating_point(decoding).threshold
        revised = []
        for row, sentences in enumerate(read_sentences(drafts, labeler)):
            # A summariser may rightly read in the findings what the labeler cannot.
            kept = stated_in(sentences).difference([] if sources else decided)
            text = revise(sentences, kept.union(compress(decided, likely[row])), plain + own[row])
            if sources and self._is_worse(text, drafts[row], sources[row]):
                text = drafts[row]
            revised.append(text)
        return revised

    def _is_worse(self, summary: str, draft: str, findings: str) -> bool:
        """Whether it has lost a finding, or gained a faithfulness flag."""
        if summary == draft:
            return False
        now, before = stated_findings([summary, draft], self._labeler)
        flags = set(check_summary(findings, draft))
        return not (now >= before and flags.issuperset(check_summary(findings, summary)))

    @cached_property
    def _labeler(self) -> Labeler:
        return load_labeler(labels=self.record.labels)


@torch.no_grad()
def gather_evidence(
    model: ReportModel[Any], studies: Sequence[Study], batch_size: int
) -> Iterator[Tensor]:
    model.eval()
    for batch in in_batches(studies, batch_size):
        with model.device.autocast():
            evidence = model.evidence(batch)
        yield evidence.float().cpu()


def sampled_shares(
    samples: Sequence[Sequence[str]], findings: Sequence[str], labeler: Labeler
) -> Floats:
    """[studies, findings]: the share of each study's sampled reports that state each finding."""
    counts = [Counter(chain.from_iterable(stated_findings(texts, labeler))) for texts in samples]
    return np.array([[theirs[name] / len(samples[0]) for name in findings] for theirs in counts])
