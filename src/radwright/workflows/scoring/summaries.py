"""What tells summarising from remembering: the nearest training report, and the hard subsets."""

import string
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from radwright.metrics.bootstrap import SEED
from radwright.metrics.reports import References
from radwright.scorecard.card import BY_FINDINGS, BY_IMPRESSION
from radwright.studies.study import Study

MOST_SEARCHED = 20_000

_SIMILARITIES_AT_ONCE = 2**22
_MARKS_TO_SPACES = str.maketrans(
    dict.fromkeys([*map(ord, string.punctuation), *range(0x2010, 0x2028)], " ")  # dashes, quotes
)


class Precedents:
    """The training studies that have both sections, as they bear on the studies scored."""

    def __init__(self, training: Sequence[Study], scored: Sequence[Study]) -> None:
        self._training = [study for study in training if study.findings and study.impression]
        self._scored = scored

    def __len__(self) -> int:
        return len(self._training)

    def subsets(self, references: References) -> dict[str, dict[str, list[int]]]:
        """Rows of the studies scored, by whether they are abnormal and whether they are new."""
        abnormal = references.findings[:, references.abnormal].any(axis=1)
        masks = {BY_IMPRESSION: {"abnormal": abnormal, "normal": ~abnormal}}
        if self._training:
            seen = np.array([bool(twins) for twins in self._twins])
            has_findings = np.array([bool(study.findings) for study in self._scored])
            masks[BY_FINDINGS] = {"unseen": has_findings & ~seen, "seen": has_findings & seen}
        return {
            by: {name: np.flatnonzero(mask).tolist() for name, mask in theirs.items() if mask.any()}
            for by, theirs in masks.items()
        }

    def nearest_impressions(self) -> list[str]:
        """For each study, that of the other patient whose findings are nearest by TF-IDF cosine.

        It is empty where there are no findings or no other patient. Of equals, the first is taken.
        """
        # SciPy is slow to import, and nothing else that `evaluate` does needs it.
        from radwright.retrieval.lexical import tf_idf

        searched = self._searched()
        everyone = [*searched, *self._scored]
        weights = tf_idf([study.findings for study in everyone])
        _, patients = np.unique([study.patient for study in everyone], return_inverse=True)
        by_term = weights[: len(searched)].T.tocsr()
        step = _SIMILARITIES_AT_ONCE // len(searched) or 1
        impressions = []
        for start in range(len(searched), len(everyone), step):
            rows = slice(start, start + step)
            cosines = (weights[rows] @ by_term).toarray()
            cosines[patients[rows, None] == patients[: len(searched)]] = -1
            for study, theirs in zip(everyone[rows], cosines, strict=True):
                has_nearest = study.findings and theirs.max() >= 0
                impressions.append(searched[theirs.argmax()].impression if has_nearest else "")
        return impressions

    def _searched(self) -> list[Study]:
        """A seeded sample of a large table, which never loses a study's exact match."""
        rows = set(np.random.default_rng(SEED).permutation(len(self))[:MOST_SEARCHED].tolist())
        for study, twins in zip(self._scored, self._twins, strict=True):
            others = (row for row in twins if self._training[row].patient != study.patient)
            rows.update(islice(others, 1))
        return [self._training[row] for row in sorted(rows)]

    @cached_property
    def _twins(self) -> list[list[int]]:
        """For each study scored, the training rows whose findings have the same wording."""
        wordings = [_wording(study.findings) for study in self._scored]
        rows: dict[str, list[int]] = {wording: [] for wording in wordings}
        for row, study in enumerate(self._training):
            if (wording := _wording(study.findings)) in rows:
                rows[wording].append(row)
        return [rows[wording] for wording in wordings]


def _wording(text: str) -> str:
    """Without case, spacing and punctuation."""
    return " ".join(text.casefold().translate(_MARKS_TO_SPACES).split())
