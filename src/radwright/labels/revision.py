"""Changing a report, a sentence at a time, until it states the findings that it should."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from radwright.labels.interface import NO_FINDING, Labeler, positive
from radwright.studies.sentences import split_sentences

# A sentence on these subjects that states no finding calls them normal, in words that the labeler
# may not know: "the lungs are well expanded" cannot stand beside an added pneumothorax.
_AIRSPACES = r"air ?space|infiltrat|opacit|consolidat"
_SUBJECTS = {
    "cardiomegaly": r"heart|cardiac|cardio-? ?mediastin",
    "consolidation": _AIRSPACES,
    "edema": rf"{_AIRSPACES}|vascula(?:r|ture|rity)",
    "fracture": r"osseous|\bbon[ey]|\bribs?\b|skelet",
    "pleural effusion": r"costophrenic|pleural (?:space|fluid)",
    "pneumonia": _AIRSPACES,
    "pneumothorax": r"(?<!hyper)(?<!hyper-)expanded|pleural (?:space|air)",
}
_ALL_NORMAL = r"^(?:normal|negative|unremarkable) (?:chest|study|exam)"
_REFERS_BACK = re.compile(
    r"(?:it|its|this|these|they|findings? (?:is|are|may|could)|differential|consider|correlate"
    r"|recommend\w*|follow-?up|further)\b",
    re.IGNORECASE,
)
_CONNECTIVE = re.compile(
    r"^(?:specifically|otherwise|however|additionally|in addition|in particular)\s?,?\s+(?=\w)",
    re.IGNORECASE,
)
_ITEM_NUMBER = re.compile(r"^\d{1,2}\s?[.)]\s*(?=[^\W\d])")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Sentence:
    text: str
    stated: frozenset[str]
    denied: frozenset[str]

    @property
    def stands_alone(self) -> bool:
        return not _REFERS_BACK.match(self.text)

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
    that denied it. A draft that loses all its findings ends with the first that states none.
    """
    spare = [_without_connective(s) for s in spare if s.stands_alone]
    # A finding that no sentence can state must not cost the draft the sentences that deny it.
    findings = stated_in([s for s in (*draft, *spare) if s.agrees_with(findings)])
    usable = [sentence for sentence in spare if sentence.agrees_with(findings)]
    placed = dict(_kept(draft, findings))
    if len(placed) == len(draft) > 0 and stated_in(draft) == findings:
        return " ".join(sentence.text for sentence in draft)

    for finding in sorted(findings):
        options = [sentence for sentence in usable if finding in sentence.stated]
        if options and finding not in stated_in(list(placed)):
            denials = (n for n, sentence in enumerate(draft) if finding in sentence.denied)
            placed[options[0]] = next(denials, -1)
    if not findings and (stated_in(draft) or not placed):
        said = {wording(sentence.text) for sentence in placed}
        placed |= {s: len(draft) for s in usable[:1] if wording(s.text) not in said}
    sentences = sorted(placed, key=placed.__getitem__)
    return " ".join(closed(_ITEM_NUMBER.sub("", sentence.text)) for sentence in sentences)


def closed(text: str) -> str:
    """A last sentence may lack its stop, and a "no" in it would reach into whatever is added."""
    return text if text.endswith((".", "!", "?")) else f"{text}."


def wording(text: str) -> tuple[str, ...]:
    """What two sentences share if one repeats the other."""
    return tuple(_WORD.findall(_ITEM_NUMBER.sub("", text).lower()))


def _kept(draft: Sequence[Sentence], findings: Set[str]) -> Iterator[tuple[Sentence, int]]:
    """With their places. What only carries on from a removed sentence goes with it."""
    added = findings - stated_in([s for s in draft if s.agrees_with(findings)])
    subjects = "|".join([_ALL_NORMAL, *filter(None, map(_SUBJECTS.get, map(str.lower, added)))])
    said, orphaned = set(), False
    for place, sentence in enumerate(draft):
        belies = added and not sentence.stated and re.search(subjects, sentence.text, re.IGNORECASE)
        dangles = orphaned and not sentence.stated and not sentence.stands_alone
        if belies or dangles or not sentence.agrees_with(findings):
            orphaned = True
        elif wording(sentence.text) not in said:
            said.add(wording(sentence.text))
            yield (_without_connective(sentence) if orphaned else sentence), place
            orphaned = False


def _without_connective(sentence: Sentence) -> Sentence:
    text = _CONNECTIVE.sub("", sentence.text)
    if sentence.text[0].isupper():
        text = text[0].upper() + text[1:]
    return replace(sentence, text=text)
