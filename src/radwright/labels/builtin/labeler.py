"""From the mentions in each sentence to one row of labels for a text."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from radwright.core.settings import Overrides
from radwright.labels.builtin.domain import in_domain
from radwright.labels.builtin.history import without_history
from radwright.labels.builtin.mentions import Mention, Reader
from radwright.labels.builtin.self_check import self_check
from radwright.labels.interface import ABSENT, PRESENT, UNCERTAIN, UNMENTIONED
from radwright.labels.label_set import LabelSet, load_label_set
from radwright.studies.sentences import split_sentences

VERSION = 2  # goes up with any change to the rules or the vocabulary that moves a label

# Of several mentions of one column, the highest rank wins.
_SILENT, _IMPLIED, _DENIED, _DOUBTED, _STATED = range(5)
_RANK_OF_STATE = {ABSENT: _DENIED, UNCERTAIN: _DOUBTED, PRESENT: _STATED}
_STATE_OF_RANK = np.array([UNMENTIONED, UNMENTIONED, ABSENT, UNCERTAIN, PRESENT], dtype=np.int8)

_SIDE_BITS = {"left": 1, "right": 2, "bilateral": 3}

_REMEMBERED_SENTENCES = 2**18


def load(labels: str | None, settings: Overrides) -> "RuleLabeler":
    return RuleLabeler(load_label_set(labels or "chexpert"))


@cache
def _shared_reader() -> Reader:
    reader = Reader()
    self_check(reader)
    return reader


class RuleLabeler:
    """A `Labeler` that reads each distinct sentence once."""

    def __init__(self, label_set: LabelSet) -> None:
        self.name = f"builtin-{VERSION}/{label_set.name}"
        self.findings = label_set.findings
        self._label_set = label_set
        self._reader = _shared_reader()
        # By fine-grained finding, and by whether the mention is conjecture.
        self._columns_of: dict[tuple[str, bool], list[int]] = defaultdict(list)
        for column, (name, members) in enumerate(label_set.columns.items()):
            for finding in members:
                self._columns_of[finding, False].append(column)
                if name not in label_set.ignores_conjecture:
                    self._columns_of[finding, True].append(column)
        self._sentence_row = lru_cache(_REMEMBERED_SENTENCES)(self._read_sentence)

    def label(self, texts: Sequence[str]) -> NDArray[np.int8]:
        ranks, inside = self._read(texts)
        ignored = self._label_set.no_finding_ignores
        if ignored is not None:
            abnormal = ranks[:, [name not in ignored for name in self.findings]] >= _DOUBTED
            ranks[inside & ~abnormal.any(axis=1), -1] = _STATED
        return _STATE_OF_RANK[ranks]

    def denies(self, sentences: Sequence[str]) -> NDArray[np.bool_]:
        ranks, _ = self._read(sentences)
        return np.isin(ranks, (_IMPLIED, _DENIED))

    def covers(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        """False where a text has words, yet is no English report on the chest."""
        _, inside = self._read(texts)
        return inside | np.array([not any(map(str.isalnum, text)) for text in texts], np.bool_)

    def sides(self, texts: Sequence[str]) -> NDArray[np.uint8]:
        """The sides of each column's positive mentions: bit 1 is left and bit 2 right."""
        ranks, _ = self._read(texts)
        sides = np.zeros_like(ranks)
        for row in np.flatnonzero((ranks >= _DOUBTED).any(axis=1)).tolist():
            for column, mention in self.evidence(texts[row]):
                if mention.side and mention.state != ABSENT:
                    sides[row, column] |= _SIDE_BITS[mention.side]
        return sides

    def evidence(self, text: str) -> list[tuple[int, Mention]]:
        """The mentions behind a text's labels, in order, each with the index of its column."""
        return [
            (column, mention)
            for mention in self._reader.mentions(text)
            if not mention.implied
            for column in self._columns_of[mention.finding, mention.conjecture]
        ]

    def _read(self, texts: Sequence[str]) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """Each column's highest rank, as [texts, findings], and which texts are in the domain."""
        if isinstance(texts, str):
            raise TypeError("Expected a sequence of texts. Put a single text in a list.")
        rows: list[bytes] = []
        first_rows: list[int] = []
        for text in texts:
            first_rows.append(len(rows))
            rows.extend(map(self._sentence_row, split_sentences(without_history(text)) or [""]))
        table = np.frombuffer(b"".join(rows), dtype=np.uint8).reshape(-1, len(self.findings) + 1)
        starts = np.array(first_rows, dtype=np.intp)
        return np.maximum.reduceat(table[:, :-1], starts), in_domain(table[:, -1], starts)

    def _read_sentence(self, sentence: str) -> bytes:
        """The rank of each column, and then the sentence's topic."""
        topic, claims = self._reader.read(sentence)
        ranks = bytearray(len(self.findings))
        for claim in claims:
            rank = _IMPLIED if claim.implied else _RANK_OF_STATE[claim.state]
            for column in self._columns_of[claim.finding, claim.conjecture]:
                if rank > ranks[column]:
                    ranks[column] = rank
        ranks.append(topic)
        return bytes(ranks)


def sides_differ(stated: NDArray[np.uint8], true: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Where two results of `RuleLabeler.sides` both name a side, but not the same."""
    return (stated > 0) & (true > 0) & np.not_equal(stated, true)
