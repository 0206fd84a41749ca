"""Whether a report states the findings that are really there."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from radwright.metrics.metric import Floats, Metric, Scale, counts_for_means, ratio
from radwright.metrics.reports import Flags, References, Reports

OUTCOMES = ("found", "missed", "invented")


def outcomes(predictions: Reports, references: References) -> Flags:
    """[reports, findings, OUTCOMES]."""
    stated = predictions.findings & references.judged
    true = references.findings
    return np.stack([stated & true, ~stated & true, stated & ~true], axis=-1)


def _abnormal_outcomes(predictions: Reports, references: References) -> Floats:
    """Counts over the findings other than No Finding: [reports, OUTCOMES]."""
    abnormal = outcomes(predictions, references)[:, references.abnormal]
    return np.asarray(abnormal.sum(axis=1), np.float64)


def f1_precision_recall(totals: Floats) -> tuple[Floats, Floats, Floats]:
    """From counts [..., OUTCOMES]."""
    found, missed, invented = np.moveaxis(totals, -1, 0)
    return (
        ratio(2 * found, 2 * found + missed + invented),
        ratio(found, found + invented),
        ratio(found, found + missed),
    )


class AbnormalFindings(Metric):
    """Micro averages over the findings other than No Finding, so that "normal" earns nothing.

    Counts are the `OUTCOMES`, and whether the report is a normal one.
    """

    scales: ClassVar[Mapping[str, Scale]] = dict.fromkeys(
        ["abnormal_f1", "abnormal_precision", "abnormal_recall"], Scale()
    )
    needs_reference_text = False

    def count(self, predictions: Reports, references: References) -> Floats:
        return np.column_stack([_abnormal_outcomes(predictions, references), predictions.normal])

    def score(self, totals: Floats) -> dict[str, Floats]:
        return dict(zip(self.scales, f1_precision_recall(totals[..., :-1]), strict=True))

    def score_each(self, counts: Floats) -> dict[str, Floats]:
        """A normal report for a normal study scores 1. At 0, inventing would cost nothing.

        A text that is empty or outside the labeler's domain is no normal report.
        """
        both_normal = ~counts[:, :-1].any(axis=1) & (counts[:, -1] > 0)
        return {name: np.where(both_normal, 1, each) for name, each in self.score(counts).items()}


class ClinicalErrors(Metric):
    """Missed plus invented findings other than No Finding, per report."""

    scales: ClassVar[Mapping[str, Scale]] = {"clinical_errors": Scale("lower", most=math.inf)}
    needs_reference_text = False

    def count(self, predictions: Reports, references: References) -> Floats:
        _, missed, invented = _abnormal_outcomes(predictions, references).T
        return counts_for_means(missed + invented)


class NormalsKept(Metric):
    """Of the normal studies, the share that get a normal report."""

    scales: ClassVar[Mapping[str, Scale]] = {"normals_kept": Scale()}
    needs_reference_text = False

    def count(self, predictions: Reports, references: References) -> Floats:
        normal = ~references.findings[:, references.abnormal].any(axis=1)
        return np.column_stack([normal & predictions.normal, normal]).astype(np.float64)

    def score_each(self, counts: Floats) -> dict[str, Floats]:
        return {}


class ClinicalEfficacy(Metric):
    """Example-based: each report's own scores over all findings, No Finding too, then the mean."""

    scales: ClassVar[Mapping[str, Scale]] = dict.fromkeys(
        ["ce_f1", "ce_precision", "ce_recall"], Scale()
    )
    needs_reference_text = False

    def count(self, predictions: Reports, references: References) -> Floats:
        of_report = outcomes(predictions, references).sum(axis=1, dtype=np.float64)
        return counts_for_means(*f1_precision_recall(of_report))
