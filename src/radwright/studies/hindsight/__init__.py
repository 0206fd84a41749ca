"""What a reader of one study cannot know: earlier studies, and calls or messages."""

import re
from collections.abc import Iterator
from functools import lru_cache

from radwright.studies.hindsight.communication import is_communication, without_communication
from radwright.studies.hindsight.priors import is_comparison, without_comparison
from radwright.studies.sentences import split_sentences

_MOST_PASSES = 6
_SUB_HEADING = r"[^\W\d][\w /-]{0,30}:(?!\d)"
_NEXT_SUB_HEADING = re.compile(rf"\n(?={_SUB_HEADING})|(?<=:)[ \r]{{0,3}}\n")
_OPENING = re.compile(r"(?:(?:\d\d?\s?[.)](?!\d)|[-*•])\s*)?")
_SUBJECT = re.compile(rf"{_SUB_HEADING}\s*")
_ENDS_WITH_INITIAL = re.compile(r"\b(?i:drs?\.?|with|by|to)(?: [A-Z]\.)+$")


def without_hindsight(text: str) -> str:
    """The text without its comparisons, calls and messages, but with the findings that they name.

    "Stable cardiomegaly." becomes "Cardiomegaly." What has resolved or been removed is dropped.
    Other sentences stay exactly as they are.
    """
    while (rewritten := _rewrite_text(text)) != text:  # what is left may split differently
        text = rewritten
    return text


def refers_to_prior(text: str) -> bool:
    """Whether the text compares with an earlier study, in so many words or as "stable" does."""
    return any(is_comparison(_body(sentence)) for _, sentence in _gaps_and_sentences(text))


def mentions_communication(text: str) -> bool:
    """Whether the text says that somebody was called or told."""
    return any(is_communication(_body(sentence)) for _, sentence in _gaps_and_sentences(text))


def _rewrite_text(text: str) -> str:
    kept: list[str] = []
    held_gap = held_opening = ""  # of dropped sentences: the next may need their line or number
    changed = False
    for gap, sentence in _gaps_and_sentences(text):
        rewritten = _rewrite_sentence(sentence)
        changed |= rewritten != sentence
        if "\n" in gap or _opening(sentence):
            held_opening = ""
        gap = max(gap, held_gap, key=lambda space: space.count("\n"))
        if rewritten:
            kept += [gap, held_opening, rewritten]
            held_gap = held_opening = ""
        else:
            held_gap, held_opening = gap, held_opening or _opening(sentence)
    return "".join(kept[1:]) if changed else text


def _gaps_and_sentences(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence with the white space before it. "Dr. J. Doe" stays in one."""
    gap_start = end = 0
    for block in _NEXT_SUB_HEADING.split(text):
        sentences = split_sentences(block)
        start = None
        for number, sentence in enumerate(sentences, 1):
            end = text.index(sentence, end) + len(sentence)
            start = end - len(sentence) if start is None else start
            if number == len(sentences) or not _ENDS_WITH_INITIAL.search(sentence[-20:]):
                yield text[gap_start:start], text[start:end]
                gap_start, start = end, None


@lru_cache(maxsize=2**16)
def _rewrite_sentence(sentence: str) -> str:
    body = _body(sentence)
    rewritten = _settled(body)
    if rewritten == body:
        return sentence
    if not rewritten:
        return ""
    if body.isupper():
        rewritten = rewritten.upper()
    elif body[0].isupper():
        rewritten = rewritten[0].upper() + rewritten[1:]
    return _opening(sentence) + rewritten + sentence[len(sentence.rstrip(".!? ")) :]


def _settled(body: str) -> str:
    """One cut can lay another bare. Text that needs many passes is no prose, and is left alone."""
    current = body
    for _ in range(_MOST_PASSES):
        rewritten = without_comparison(without_communication(current))
        if rewritten == current:
            return current
        current = rewritten
    return body


def _opening(sentence: str) -> str:
    """A list item's number or bullet, and a sub-heading such as "Lungs: "."""
    marker = _OPENING.findall(sentence[:20])[0]
    subject = _SUBJECT.match(sentence, len(marker))
    is_plain = subject and not (is_comparison(subject[0]) or is_communication(subject[0]))
    return sentence[: subject.end()] if subject and is_plain else str(marker)


def _body(sentence: str) -> str:
    return " ".join(sentence[len(_opening(sentence)) :].rstrip(".!? ").split())
