"""F1 in the three averages that papers use. On the same reports they can lie 0.2 apart."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from radwright.metrics.clinical import OUTCOMES, f1_precision_recall, outcomes
from radwright.metrics.metric import Floats, Metric, Scale, ratio
from radwright.metrics.reports import Flags, References, Reports

FIVE_FINDINGS = ("Cardiomegaly", "Edema", "Consolidation", "Atelectasis", "Pleural Effusion")


def counts_by_finding(outcome: Flags, judged: Flags) -> Floats:
    """From [reports, findings, OUTCOMES] and [reports, findings], for `micro_and_macro_f1`."""
    return np.dstack([outcome, judged]).reshape(len(judged), -1).astype(np.float64)


def micro_and_macro_f1(totals: Floats) -> tuple[Floats, Floats]:
    """A finding that is judged but never stated adds an F1 of 0 to the macro average."""
    by_finding = totals.reshape(*totals.shape[:-1], -1, len(OUTCOMES) + 1)
    outcome, judged = by_finding[..., :-1], by_finding[..., -1] > 0
    micro, _, _ = f1_precision_recall(outcome.sum(axis=-2))
    each, _, _ = f1_precision_recall(outcome)
    return micro, ratio(each.sum(axis=-1), judged.sum(axis=-1))


class Averages(Metric):
    """Over all findings, No Finding too. Counts: the report's own F1, a 1, and those by finding."""

    scales: ClassVar[Mapping[str, Scale]] = dict.fromkeys(
        ["f1_micro_all", "f1_macro_all", "f1_example_all"], Scale()
    )
    needs_reference_text = False

    def count(self, predictions: Reports, references: References) -> Floats:
        columns = references.columns(self.needs_findings or references.names)
        outcome = outcomes(predictions, references)[:, columns]
        own_f1, _, _ = f1_precision_recall(outcome.sum(axis=1, dtype=np.float64))
        by_finding = counts_by_finding(outcome, references.judged[:, columns])
        return np.column_stack([own_f1, np.ones(len(references)), by_finding])

    def score(self, totals: Floats) -> dict[str, Floats]:
        scores = *micro_and_macro_f1(totals[..., 2:]), ratio(totals[..., 0], totals[..., 1])
        return dict(zip(self.scales, scores, strict=True))

    def score_each(self, counts: Floats) -> dict[str, Floats]:
        *_, example_based = self.scales
        return {example_based: counts[:, 0]}


class AveragesOfFive(Averages):
    """Over the five findings of the CheXpert competition."""

    scales: ClassVar[Mapping[str, Scale]] = dict.fromkeys(
        ["f1_micro_5", "f1_macro_5", "f1_example_5"], Scale()
    )
    needs_findings = FIVE_FINDINGS
