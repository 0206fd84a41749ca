"""Likely names, dates and record numbers. This warns; it is no proof that a text is anonymous."""

import re
from collections import Counter
from collections.abc import Iterable

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)

# What de-identification leaves: XXXX, ___, [**Name**], [DATE], <PERSON>.
_PLACEHOLDER = re.compile(r"[Xx]{3,}|_{2,}|\[\*\*[^\]]{0,80}\]|[\[<][A-Z_ -]{1,30}[\]>]")
_NOT_A_NAME = (
    r"(?i:(?:the|an?|at|on|in|is|was|and|of|by|to|for|who|with|has|will|via|drs?|no|none|not|name"
    r"|unknown|anonymous|anonymi[sz]ed|redacted|patient|date|age|sex|dob|mrn|emergency|radiolog\w+"
    r"|referring|ordering|resident|attending|physician|clinical|medical|primary|neuro\w+)\b)"
)
_WORD = rf"(?!{_NOT_A_NAME})[^\W\d_][\w'\u2019-]{{1,30}}"
_CAPITALISED = rf"(?![a-z]){_WORD}"
_INITIALS = r"(?:[A-Z]\.? ?){0,2}"
# A name counts only beside a title, a degree or a label, so eponyms such as Kerley never do.
_NAME = (
    rf"(?:(?i:drs?\.|prof\.|mrs\.?)\s{{0,2}}{_INITIALS}{_WORD}"
    rf"|(?:Dr|DR|Doctor|Prof|Professor|Mr\.?|Ms\.?|Miss|Nurse)\s{_INITIALS}{_CAPITALISED}"
    rf"|{_CAPITALISED}(?:, ?| (?=M\.?D))(?:M\.?D|D\.O|R\.?N|N\.?P|PA-C|MBBS|FRCR)\b"
    r"|(?i:name|patient|radiologist|physician|technologist|signed): {0,9}"
    rf"{_CAPITALISED},? {_INITIALS}{_CAPITALISED}"
    r"|(?i:(?:signed|dictated|reported|read|transcribed|verified|approved|referred) by:?"
    r"|(?:discussed|spoke) with|(?:communicated|phoned|relayed|conveyed) to)\s{1,9}"
    rf"{_INITIALS}(?=[A-Z][a-z]|[A-Z]+, [A-Z]){_WORD})"
)

_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_MONTH_NUMBER = r"(?:0?[1-9]|1[0-2])"
_YEAR = r"(?:19|20)\d\d"
_NO_UNIT = r"(?![./-]?\d| ?(?:[cm]m|ml|cc|mg|hu|%|ribs?|levels?|vertebra)(?![a-z]))"
_DATE = (
    rf"(?i:(?<![\d./-])(?:{_YEAR}(?P<iso>[./-]){_MONTH_NUMBER}(?P=iso){_DAY}"
    rf"|{_DAY}(?P<mark>[./-]){_DAY}(?P=mark){_YEAR}|{_MONTH_NUMBER}/{_YEAR}"
    rf"|(?<!ribs )(?<!segments )(?<!levels )(?<!images ){_DAY}(?P<short>[./]){_DAY}(?P=short)\d\d"
    rf"|{_DAY}(?:st|nd|rd|th)?[ -]?(?:of )?{MONTH}\.?[ ,-]{{0,2}}(?:{_YEAR}|(?<=-)\d\d)"
    rf"|{MONTH}\.?,? (?:of )?{_YEAR}|(?!may\b){MONTH}\.? {_DAY}(?:st|nd|rd|th)?\b"
    rf"|{_DAY}(?:st|nd|rd|th)? (?:of )?(?!may\b|dec\b){MONTH}\b"
    rf"|(?:on|from|since|dated) may {_DAY}|may {_DAY}(?:th)?,? {_YEAR}){_NO_UNIT})"
)
_RECORD_NUMBER = (
    r"(?i:(?:mrn|acc(?:ession)?|(?:medical )?record|(?:patient|hospital|nhs|case) (?:id|no|number)"
    r"|ssn|id)\b(?:[ .:#]|no\b|number\b){0,6}[a-z-]{0,4}\d[\d-]{3,}"
    r"|(?<![.,])[a-z]{0,3}\d{7,}\b|\d{3}-\d{2,3}-\d{4}\b)"
)
_PATTERNS = {
    "name": re.compile(rf"\b{_NAME}"),
    "date": re.compile(rf"\b{_DATE}"),
    "record number": re.compile(rf"\b{_RECORD_NUMBER}"),
}
_DIGIT = re.compile(r"\d")


def count_identifiers(texts: Iterable[str]) -> dict[str, int]:
    """How many texts hold a likely "name", "date" or "record number", and how many hold "any"."""
    counts = dict.fromkeys([*_PATTERNS, "any"], 0)
    for text, copies in Counter(texts).items():
        masked = _PLACEHOLDER.sub("#", text)
        possible = _PATTERNS if _DIGIT.search(masked) else ["name"]
        kinds = [kind for kind in possible if _PATTERNS[kind].search(masked)]
        for kind in kinds:
            counts[kind] += copies
        counts["any"] += copies if kinds else 0
    return counts
