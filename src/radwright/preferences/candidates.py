"""For each study, the other patients' reports that may be rejected in favour of its own."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from radwright.core.sequences import numbered
from radwright.retrieval.cells import NOBODY, Rows, nearest_of_others
from radwright.retrieval.embedders import Vectors
from radwright.retrieval.neighbours import nearest
from radwright.studies.study import Study

SMALL_POOL = 10_000
"""Up to this many studies, a plain search is quick even where it must be repeated."""

_QUERIES_AT_ONCE = 4096
_DRAWS = 8
_WORD = re.compile(r"\w+(?:\.\d+)?")


class ReportPool:
    """The distinct reports of some studies. Case, spacing and punctuation tell none apart.

    Candidates come as [studies, count] numbers of studies, with `NOBODY` in the places left over.
    """

    def __init__(self, studies: Sequence[Study], section: str) -> None:
        texts = [study.text(section) for study in studies]
        wordings = (" ".join(_WORD.findall(text.lower())) for text in texts)
        self._text_of = np.array(numbered(wordings), np.int64)
        self._patients = np.array(numbered(study.patient for study in studies), np.int64)
        # For each text, the first study that has it, and the first of another patient's.
        self._first = np.unique(self._text_of, return_index=True)[1]
        self._second = np.full_like(self._first, NOBODY)
        first_patients = self._patients[self._first]
        others = np.flatnonzero(self._patients != first_patients[self._text_of])
        shared, places = np.unique(self._text_of[others], return_index=True)
        self._second[shared] = others[places]
        self._owners = np.where(self._second == NOBODY, first_patients, NOBODY)
        self.texts = [texts[study] for study in self._first.tolist()]

    def random(self, rng: np.random.Generator) -> Rows:
        """For each study, one other study, if there is another patient's report."""
        studies = np.arange(len(self._text_of))
        drawn = self._text_of[rng.integers(len(studies), size=(len(studies), _DRAWS))]
        found = self._allowed(studies, drawn, 1)

        @cache
        def first_texts(patient: int) -> Rows:
            """Two, as one may be the study's own."""
            return np.flatnonzero(self._owners != patient)[None, :2].copy()

        # The draws nearly always do. This is for tables of mostly one patient, or one text.
        for study in studies[found[:, 0] == NOBODY]:
            found[study] = self._allowed(studies[[study]], first_texts(self._patients[study]), 1)
        return found

    def nearest(self, vectors: Vectors, count: int) -> Rows:
        """For each study, the studies that hold its `count` nearest reports, nearest first."""
        studies, count = np.arange(len(self._text_of)), min(count, len(self.texts))
        if len(studies) > SMALL_POOL:
            ranked = nearest_of_others(
                vectors, self._owners, self._text_of, self._patients, count + 1
            )
            return self._allowed(studies, ranked, count)

        batches = np.split(vectors, range(_QUERIES_AT_ONCE, len(vectors), _QUERIES_AT_ONCE))
        ranked = np.concatenate([nearest(batch, vectors, 2 * count) for batch in batches])
        found = self._allowed(studies, ranked[self._text_of], count)
        # A patient with many similar reports crowds the others out.
        for study in studies[found[:, -1] == NOBODY]:
            width = ranked.shape[1]
            while found[study, -1] == NOBODY and width < len(vectors):
                width *= 4
                wider = nearest(vectors[self._text_of[[study]]], vectors, width)
                found[study] = self._allowed(studies[[study]], wider, count)
        return found

    def _allowed(self, studies: Rows, texts: Rows, count: int) -> Rows:
        """Of each study's texts, the first `count` not its own, as other patients' studies."""
        first = self._first[texts]
        is_theirs = self._patients[first] == self._patients[studies, None]
        others = np.where(is_theirs, self._second[texts], first)
        kept = (others != NOBODY) & (texts != NOBODY) & (texts != self._text_of[studies, None])
        places = kept.cumsum(axis=1) - 1
        kept &= places < count
        found = np.full((len(studies), count), NOBODY)
        found[kept.nonzero()[0], places[kept]] = others[kept]
        return found
