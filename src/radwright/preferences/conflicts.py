"""Which sentences of a rejected report conflict with the chosen one."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from radwright.labels import Labeler, positive
from radwright.labels.revision import abnormal_names, read_sentences

ConflictRule = Literal["contradiction", "literal"]


def sort_sentences(
    rejected: Sequence[str],
    chosen_findings: NDArray[np.bool_],
    labeler: Labeler,
    rule: ConflictRule,
) -> list[tuple[list[str], list[str]]]:
    """Each rejected report's sentences as (kept, conflicting), given its chosen report's findings.

    A sentence contradicts if it states a finding that the chosen report does not, or denies one
    that it states. Under the paper's `literal` rule, any difference in findings is a conflict.
    """
    reports = read_sentences(rejected, labeler)
    texts = list({s.text for sentences in reports for s in sentences if rule == "literal"})
    vector_of = dict(zip(texts, positive(labeler.label(texts)), strict=True)) if texts else {}

    sorted_reports = []
    for sentences, marked in zip(reports, chosen_findings, strict=True):
        findings = abnormal_names(marked, labeler)
        kept: list[str] = []
        conflicting: list[str] = []
        for sentence in sentences:
            if rule == "literal":
                agrees = np.array_equal(vector_of[sentence.text], marked)
            else:
                agrees = sentence.agrees_with(findings)
            (kept if agrees else conflicting).append(sentence.text)
        sorted_reports.append((kept, conflicting))
    return sorted_reports
