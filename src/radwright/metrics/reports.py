"""Reports as metrics see them. Each is tokenised and labelled once, however often it is scored."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from radwright.core.registry import Registry
from radwright.labels import NO_FINDING, PRESENT, Labeler, positive
from radwright.labels.builtin.labeler import RuleLabeler

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

UNCERTAIN_POLICIES = Registry[Callable[[NDArray[np.int8]], Flags]](
    "uncertain policy", {"positive": positive, "negative": lambda states: states == PRESENT}
)
_TOKEN = re.compile(r"\w+(?:(?:[-']|(?<=\d)\.(?=\d))\w+)*|\S")


@dataclass(frozen=True)
class Preparation:
    """How text is cleaned and cut into tokens for the lexical scores."""

    name: str
    """For signatures."""
    clean: Callable[[str], str] = str
    tokenize: Callable[[str], list[str]] = str.split


def tokenize(text: str) -> list[str]:
    """Lower-case words and punctuation marks. Decimals and hyphenated words stay whole."""
    return _TOKEN.findall(unicodedata.normalize("NFC", text).lower())


WORDS_AND_MARKS = Preparation("lower-punct", tokenize=tokenize)


@dataclass(frozen=True)
class Reports:
    originals: Sequence[str]
    """The texts as given."""
    texts: Sequence[str]
    """After the protocol's cleaning."""
    tokens: Sequence[list[str]]
    findings: Flags
    """Whether each finding is stated: [reports, findings]."""
    normal: Flags
    """Whether each is a normal report in the labeler's domain: [reports]."""
    names: tuple[str, ...] = field(default=(), kw_only=True)
    """Of the findings."""

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def abnormal(self) -> Flags:
        """Which findings are not No Finding: [findings]."""
        return np.array([name != NO_FINDING for name in self.names])

    def columns(self, names: Iterable[str]) -> list[int]:
        return [self.names.index(name) for name in names]

    def repeats(self) -> list[int]:
        """How often each distinct sequence of tokens occurs."""
        return list(Counter(map(tuple, self.tokens)).values())

    def take(self, rows: Indices) -> "Reports":
        return Reports(
            [self.originals[row] for row in rows],
            [self.texts[row] for row in rows],
            [self.tokens[row] for row in rows],
            self.findings[rows],
            self.normal[rows],
            names=self.names,
        )


@dataclass(frozen=True)
class References(Reports):
    """The reports to match, whose `findings` are the truth."""

    judged: Flags
    """Where that truth is known, shaped like `findings`. Nothing else counts as right or wrong."""
    sources: Sequence[str]
    """The text that must support each prediction. Empty where there is none to check it by."""


def read_reports(
    texts: Sequence[str],
    labeler: Labeler,
    preparation: Preparation = WORDS_AND_MARKS,
    uncertain: str = "positive",
) -> Reports:
    """The labeler reads the texts as given: a cleaning can change their meaning."""
    row_of_text = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    distinct = list(row_of_text)
    findings = UNCERTAIN_POLICIES[uncertain](labeler.label(distinct))
    cleaned = list(map(preparation.clean, distinct))
    # Interning saves memory, as a big table repeats few words.
    tokens = [list(map(sys.intern, preparation.tokenize(text))) for text in cleaned]
    normal = _normal(distinct, findings, labeler)
    reports = Reports(distinct, cleaned, tokens, findings, normal, names=labeler.findings)
    return reports.take(np.array([row_of_text[text] for text in texts], np.intp))


def _normal(texts: Sequence[str], findings: Flags, labeler: Labeler) -> Flags:
    normal = np.array([any(map(str.isalnum, text)) for text in texts], np.bool_)
    if NO_FINDING in labeler.findings:
        return normal & findings[:, labeler.findings.index(NO_FINDING)]
    if isinstance(labeler, RuleLabeler):
        normal &= labeler.covers(texts)
    return normal & ~findings.any(axis=1)


def as_references(reports: Reports, sources: Sequence[str] | None = None) -> References:
    """References whose truth is the labeler's reading. By default they are their own sources."""
    judged = np.ones_like(reports.findings)
    return References(**vars(reports), judged=judged, sources=sources or reports.originals)
