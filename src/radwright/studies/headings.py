"""The headings of a whole report, and what each one opens."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple


class Role(Enum):
    JOINT = auto()
    """Findings and impression in one."""
    FINDINGS = auto()
    IMPRESSION = auto()
    INDICATION = auto()
    DETAIL = auto()
    """Technique, comparison, dose, the patient's name."""
    CLOSING = auto()
    """Recommendation, notification, signature."""
    ADDENDUM = auto()
    DRAFT = auto()
    """A wet read or a preliminary report."""
    FINAL = auto()
    """The banner above the final report."""
    # What these open depends on the report's other headings.
    SUMMARY = auto()
    DIAGNOSIS = auto()
    DESCRIPTION = auto()
    TITLE = auto()


class Heading(NamedTuple):
    role: Role
    start: int
    end: int


_LONGEST_LABEL = 80
_EXAM = (
    r"x ?rays?|cxr|radiograph\w*|views?|films?|portable|pa|ap|frontal and lateral|(?:hr)?cta?"
    r"|mr[ia]?|scan|ultrasound|sonogra\w+"
)
_KIND = r"(?:(?:radiolog\w+|radiographic|imaging|diagnostic|final|overall|exam\w*|study) )*"
_FINDINGS = r"(?:findings?|results?|observations)"
_IMPRESSION = r"(?:impressions?|conclusions?)"
_SUMMARY = r"(?:assessment|summary|opinion|comments?)"
_OF_THE_EXAM = r"(?: (?:of|for) (?:the |this )?(?:exam\w*|study))?"
# In lower case, with one space between words. The first that fits the whole label decides.
_LABELS = {
    Role.JOINT: rf"(?:{_FINDINGS}|description) (?:and )?(?:{_IMPRESSION}|{_SUMMARY})"
    rf"|{_IMPRESSION} (?:and )?{_FINDINGS}",
    Role.FINDINGS: rf"{_KIND}(?:(?:description|technique|procedure) (?:and )?)?{_FINDINGS}"
    + _OF_THE_EXAM,
    Role.IMPRESSION: rf"{_KIND}(?:summary (?:and )?)?{_IMPRESSION}(?: from .+)?"
    rf"(?: (?:and )?(?:recommendations?|plan|{_SUMMARY}))?|in conclusion",
    Role.INDICATION: r"(?:(?:patient|relevant|medical|brief) )*(?:indications?|history|reason)\b.*"
    r"|clinic(?:al)? (?:indication|histor|info|data|detail|quer|question|note|context|diagnos"
    r"|statement|finding|impression|summary).*|clinical|(?:underlying )?medical condition"
    r"|(?:data (?:\w+ ){1,3})?referral(?: data| information| diagnosis)?|(?:signs and )?symptoms"
    r"|(?:admitting|referring|provisional) diagnosis|(?:diagnostic )?(?:question|query)|hx|data",
    Role.DETAIL: r"(?:\w+ )?(?:techniques?|protocols?)(?: used)?|technical \w+|sequences"
    r"|comparisons?(?: (?:stud|exam|film|date)\w*)?|(?:prior|previous) (?:stud|exam|finding)\w*"
    r"|(?:type of |requested )?exam(?:ination)?s?(?: (?:type|request\w*|quality|performed))?"
    r"|study|procedure|acquisition|contrast|medications?|(?:\w+ )?(?:dose|dlp)|(?:\w+ )?brand"
    r"|(?:\w+ )?date(?: of \w+)?|patient(?: name| id)?|name|age|sex|dob|mrn|accession(?: \w+)?"
    r"|(?:referring|ordering|requesting) (?:physician|doctor|provider)|(?:\w+ )?technicians?",
    Role.CLOSING: r"recommendations?(?: for .+)?|notifications?|communication|attestation"
    r"|signature|(?:\w+ )?radiologist|end of (?:impression|report)",
    Role.ADDENDUM: r"(?:final )?addendum\b.*",
    Role.DRAFT: r"wet read\b.*|(?:preliminary|provisional) (?:report|read|findings|impression).*",
    Role.FINAL: r"final report",
    Role.SUMMARY: rf"{_KIND}(?:summary )?{_SUMMARY}(?: of findings)?",
    Role.DIAGNOSIS: rf"{_KIND}(?:diagnos[ie]s|interpretation)",
    Role.DESCRIPTION: rf"{_KIND}(?:description|report){_OF_THE_EXAM}",
    Role.TITLE: r"(?:\w+ )?chest(?: findings)?"
    r"|(?!.*\b(?:compar\w+|prior|previous|no|normal|is|are|(?:show|reveal|demonstrate)s? \w+)\b)"
    rf".*\b(?:{_EXAM})\b.*",
}
_ROLE = re.compile("|".join(f"(?P<{role.name}>{label})" for role, label in _LABELS.items()))
_OFTEN_MISTYPED = ("findings", "impression", "conclusion", "indication", "comparison", "technique")
_MAIN_ROLES = (Role.JOINT, Role.FINDINGS, Role.IMPRESSION)

_NUMBERING = re.compile(r"^[\W_]*(?:\d{1,2}|[ivx]{1,4}|[a-h])[.)-]|\(s\)")
_WORD = re.compile(r"[^\W\d_]+")
_LINE = re.compile(r"[^\r\n]+")
# Not the colon of a time or a ratio. Markdown may close the heading after it.
_COLON = re.compile(r":(?!(?<=\d:)\d)(?:\*\*|__(?!_))?")
_EARLIER_SENTENCES = re.compile(r".*[.!?](?!\d)")
_WITHOUT_COLON = re.compile(
    rf"[ \t#*\[]{{0,9}}(?:(?i:(findings|{_IMPRESSION})(?:\*\*(?!:)|\](?!:)| ?;| ?[-–—]+ ))"
    r"|(FINDINGS|IMPRESSIONS?|CONCLUSIONS?)\.? +(?=[A-Z][a-z]|1\.))"
)
_ENDS_AS_INDICATION = re.compile(
    r"(?:indications?|history|information|data|details|question|exam\w*|study)\W*$", re.IGNORECASE
)
_SIGNATURE = re.compile(
    r"[\W_]{0,9}(?:(?:electronically |digitally )?(?:signed|dictated|reported|transcribed|verified"
    r"|approved) by|electronically signed|i(?: have|, .{1,40},)? personally reviewed)\b",
    re.IGNORECASE,
)


def find_headings(report: str) -> Iterator[Heading]:
    """The known headings in order. A sub-heading such as "Lungs:" is not among them."""
    for found in _LINE.finditer(report):
        for role, start, end in _headings_of_line(found[0]):
            yield Heading(role, found.start() + start, found.start() + end)


def is_title(line: str) -> bool:
    """Whether a line only names the examination."""
    is_sentence = line.endswith(".") and not line.upper().endswith(".M.")
    return not is_sentence and len(line) <= _LONGEST_LABEL and _role(line) is Role.TITLE


def _headings_of_line(line: str) -> Iterator[tuple[Role, int, int]]:
    start = 0
    if _SIGNATURE.match(line):
        yield Role.CLOSING, 0, len(line)
    elif ":" not in line and (role := _role_when_alone(line.strip())):
        yield role, 0, len(line)
    elif (opening := _WITHOUT_COLON.match(line)) and (role := _role(opening[1] or opening[2])):
        start = opening.end()
        yield role, 0, start
    for colon in _COLON.finditer(line, start):
        before = line[max(start, colon.start() - _LONGEST_LABEL) : colon.start()]
        if label := _closing_label(before, opens_line=len(before) == colon.start()):
            yield label[0], colon.start() - label[1], colon.end()
        start = colon.end()


def _role_when_alone(line: str) -> Role | None:
    """With no colon, only a short line that is not the end of a wrapped sentence is a heading."""
    if len(line) > 45 or line[:1].islower() or line.startswith(("- ", "• ")):
        return None
    role = _role(line)
    if line.endswith("."):
        return role if role in _MAIN_ROLES and line.istitle() else None
    if role is Role.INDICATION:
        return role if _ENDS_AS_INDICATION.search(line) else None  # "History of asthma"
    if role is Role.DETAIL:
        return role if line.istitle() or line.isupper() else None  # "Portable technique"
    return None if role is Role.TITLE else role


@lru_cache(maxsize=4096)
def _closing_label(text: str, *, opens_line: bool) -> tuple[Role, int] | None:
    """The role and the length of the heading that the text before a colon ends with."""
    earlier = _EARLIER_SENTENCES.match(text)
    if not earlier or (opens_line and _NUMBERING.fullmatch(earlier[0].lower())):
        label = text
    else:
        label = text[earlier.end() :]
    starts_sentence = opens_line or label != text
    role = _role(label)
    if role in _MAIN_ROLES or (role and starts_sentence and len(label.split()) <= 3):
        return role, len(label)

    # Where line breaks were lost, a heading follows other words: "Lungs clear IMPRESSION:".
    words = list(_WORD.finditer(label))
    may_be_subheading = starts_sentence and len(words) <= 3  # "Other findings:"
    for word in words[-3:]:
        tail = label[word.start() :]
        tail_role = _role(tail)
        stands_out = tail.isupper() or (tail_role in _MAIN_ROLES and tail[0].isupper())
        if tail_role is None or tail_role is Role.TITLE or not stands_out:
            continue
        if tail_role is Role.IMPRESSION or not (may_be_subheading or (role and starts_sentence)):
            return tail_role, len(tail)
    return (role, len(label)) if role and starts_sentence else None


@lru_cache(maxsize=4096)
def _role(label: str) -> Role | None:
    words = _WORD.findall(_NUMBERING.sub("", label.lower().replace("&", " and ")))
    found = _ROLE.fullmatch(" ".join(map(_respelled, words)))
    return Role[found.lastgroup] if found and found.lastgroup else None


@lru_cache(maxsize=4096)
def _respelled(word: str) -> str:
    return next((meant for meant in _OFTEN_MISTYPED if _is_slip(word, meant)), word)


def _is_slip(word: str, meant: str) -> bool:
    """One letter wrong, or the right letters out of order. "Compression" is two letters off."""
    if abs(len(word) - len(meant)) > 1:
        return False
    same = _common_start(word, meant) + _common_start(word[::-1], meant[::-1])
    return same >= max(len(word), len(meant)) - 1 or sorted(word) == sorted(meant)


def _common_start(first: str, second: str) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))
