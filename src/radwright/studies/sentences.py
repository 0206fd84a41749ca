"""Splitting a report into sentences.

Letter case plays no part, and neither does a plain line break: model output is often all in
lower case, and hospital systems wrap lines in the middle of a sentence.
"""

import re

_POSSIBLE_END = re.compile(
    r"""
    [.!?)\n]  # one class first, which the engine can scan for quickly
    (?: (?<= [.!?] ) (?: [.!?] | \s+\.(?!\d) )* ["')\]]*    # stops, and what they close
      | (?<= \s\d\) )                                       # perhaps the number of a list item
      | (?<= \n ) (?= [^\S\n]* (?: \n | [-*•]\s ) ) )       # a blank line or a bullet follows
    """,
    re.VERBOSE,
)
_BULLETS = ("-", "*", "•")
_ITEM_NUMBER = re.compile(r"(?:^|:)\s*(\d{1,2})\s?[.)](?!\d)")
_ITEM_REACH = 500  # how far into a sentence a list may start, which bounds the search
_BLANK_LINE = re.compile(r"[ \t\r]*\n")
_ITEM_TEXT = re.compile(r"\s+\w|[^\W\d]")
_UNIT_AFTER_DIGITS = re.compile(r"\s*\d+\s*(?:[cm]m|x)\b", re.IGNORECASE)
_LETTER_AND_STOP = re.compile(r"[a-z]\.", re.IGNORECASE)

# These never end a sentence.
_ABBREVIATIONS = frozenset(
    {"approx", "cf", "dr", "drs", "e.g", "eg", "esp", "fig", "i.e", "ie", "incl", "mr", "mrs"}
    | {"ms", "poss", "prob", "prof", "pt", "lt", "rt", "st", "susp", "vs"}
)
# These end one unless the next word carries it on.
_CLOSING_ABBREVIATIONS = frozenset({"a.m", "p.m", "m.d", "cm", "mm", "etc"})
_ANY_ABBREVIATION = _ABBREVIATIONS | _CLOSING_ABBREVIATIONS
_CARRIES_ON = re.compile(r"\s*(?:above|and|below|by|from|of|on\s+[\d_x]+|x)\b", re.IGNORECASE)


def split_sentences(text: str) -> list[str]:
    """The sentences of a text in order, each verbatim with its closing punctuation.

    The number or bullet of a list item stays with its sentence.
    """
    sentences: list[str] = []
    start = 0
    for mark in _POSSIBLE_END.finditer(text):
        before = text[start : mark.start()]
        if mark[0] == "." and _is_plain_stop(before, text[mark.end() : mark.end() + 1]):
            sentences.append(before.lstrip() + ".")
            start = mark.end()
        elif item_length := _unpunctuated_item_length(before, mark):
            sentences.append(before[:item_length].strip())
            start += item_length
        elif _ends_sentence(before, mark):
            sentences.append(text[start : mark.end()].strip())
            start = mark.end()
        elif mark[0] == "\n" and not before.strip():
            start = mark.end()  # or a run of blank lines would be read again at each one
    if rest := text[start:].strip():
        sentences.append(rest)
    return sentences


def _is_plain_stop(before: str, following: str) -> bool:
    """The usual case, settled quickly: a stop between an ordinary word and a space."""
    word = before.rpartition(" ")[2]
    return following in ("", " ") and word.isalpha() and word.lower() not in _ANY_ABBREVIATION


def _unpunctuated_item_length(before: str, mark: re.Match[str]) -> int:
    """Where the first item of "1. Edema 2. Mass" ends, or 0 for any other kind of text."""
    if not before[-1:].isdigit() or not (item := _ITEM_NUMBER.search(before, 0, _ITEM_REACH)):
        return 0
    next_number = str(int(item[1]) + 1)
    if before.rsplit(maxsplit=1)[-1] != next_number or not _ITEM_TEXT.match(
        mark.string, mark.end()
    ):
        return 0
    return len(before) - len(next_number)


def _ends_sentence(before: str, mark: re.Match[str]) -> bool:
    words = before.rsplit(maxsplit=2)
    if not words:
        return False
    text, end = mark.string, mark.end()
    if mark[0] == "\n":
        next_line_is_blank = bool(_BLANK_LINE.match(text, end))
        return next_line_is_blank or words[-1].endswith(":") or words[0].startswith(_BULLETS)
    if mark[0] == "?":
        return not before[-1].isspace()  # "opacity ?pneumonia" is a query, not a question
    if mark[0] != ".":
        return mark[0] != ")"
    if text[end : end + 1] in (",", ";"):
        return False
    last_word = words[-1].lower().lstrip("([")
    if last_word.isdigit() and (len(words) == 1 or words[-2].endswith(":")):
        return False  # the number of a list item
    if _is_decimal_point(before, mark):
        return False
    if last_word in _CLOSING_ABBREVIATIONS:
        return not _CARRIES_ON.match(text, end)
    return last_word not in _ABBREVIATIONS and not _LETTER_AND_STOP.match(text, end)


def _is_decimal_point(before: str, mark: re.Match[str]) -> bool:
    text, end = mark.string, mark.end()
    if text[end : end + 1].isdigit():
        return before[-1].isdigit() or before[-1].isspace()
    # Tokenised text spaces it out: "4 . 6 cm".
    spaced = before[-1].isspace() and before[-2:-1].isdigit()
    return spaced and bool(_UNIT_AFTER_DIGITS.match(text, end))
