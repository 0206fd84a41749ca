"""Changing a report, a sentence at a time, until it states the findings that it should."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from radwright.labels.interface import NO_FINDING, Labeler, positive
from radwright.studies.sentences import split_sentences


@dataclass(frozen=True)
class Sentence:
    text: str
    stated: frozenset[str]
    denied: frozenset[str]

    def agrees_with(self, findings: Set[str]) -> bool:
        """It states nothing else, and denies none of them."""
        return self.stated <= findings and self.denied.isdisjoint(findings)


def abnormal_names(marked: NDArray[np.bool_], labeler: Labeler) -> frozenset[str]:
    return frozenset(compress(labeler.findings, marked)) - {NO_FINDING}


def stated_findings(texts: Sequence[str], labeler: Labeler) -> list[frozenset[str]]:
    return [abnormal_names(row, labeler) for row in positive(labeler.label(texts))]


def read_sentences(texts: Sequence[str], labeler: Labeler) -> list[list[Sentence]]:
    split = {text: split_sentences(text) for text in set(texts)}
    distinct = list({sentence for sentences in split.values() for sentence in sentences})
    readings = zip(stated_findings(distinct, labeler), labeler.denies(distinct), strict=True)
    read = {
        text: Sentence(text, stated, abnormal_names(denied, labeler))
        for text, (stated, denied) in zip(distinct, readings, strict=True)
    }
    return [[read[sentence] for sentence in split[text]] for text in texts]


def stated_in(sentences: Sequence[Sentence]) -> frozenset[str]:
    return frozenset(name for sentence in sentences for name in sentence.stated)


def revise(draft: Sequence[Sentence], findings: Set[str], spare: Sequence[Sentence]) -> str:
    """The draft, less what disagrees with `findings` or repeats, plus what it leaves unsaid.

    An unsaid finding gets the first of the `spare` sentences that will do, in the place of the one
    that denied it. A draft that loses everything gets the first that states nothing.
    """
    # A finding that no sentence can state must not cost the draft the sentences that deny it.
    findings = stated_in([s for s in (*draft, *spare) if s.agrees_with(findings)])
    usable = [sentence for sentence in spare if sentence.agrees_with(findings)]
    placed = {s: float(n) for n, s in reversed([*enumerate(draft)]) if s.agrees_with(findings)}
    for finding in sorted(findings):
        options = [sentence for sentence in usable if finding in sentence.stated]
        if options and finding not in stated_in(list(placed)):
            denials = (n for n, sentence in enumerate(draft) if finding in sentence.denied)
            placed[options[0]] = next(denials, -1)
    sentences = sorted(placed, key=placed.__getitem__) or [s for s in usable if not s.stated][:1]
    return " ".join([*map(_closed, sentences[:-1]), *(last.text for last in sentences[-1:])])


def _closed(sentence: Sentence) -> str:
    """A last sentence may lack its stop, and a "no" in it would reach into the next."""
    return sentence.text if sentence.text.endswith((".", "!", "?")) else f"{sentence.text}."
