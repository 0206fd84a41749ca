"""The sections of a whole report."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from radwright.studies.headings import Heading, Role, find_headings, is_title

_SECTIONS = {
    Role.INDICATION: "indication",
    Role.FINDINGS: "findings",
    Role.IMPRESSION: "impression",
}
_RULER = re.compile(r"[-=_*~]{4,}|[-=*]{3}")
_NEW_ITEM = re.compile(r"[-*•] |[A-Z][\w /-]{0,40}:(?!\d)")
_ITEM_NUMBER = re.compile(r"(?:^|(?<=\.\s)|(?<=\n))([1-9])[.)] ")
_SHORT_LINE = re.compile(r" {0,9}\w.{0,60}\n")
_FIRST_LINE_AND_BULLETS = re.compile(r".*(?:\n[-*•].*)*")
_SENTENCE_START = re.compile(r"(?<=[.?])(?= +[A-Z])")
_OBSERVATION = re.compile(
    r"\b(?:there (?:is|are)|unremarkable|within normal|no (?:evidence|signs)|(?:is|are) (?:not )?"
    r"(?:seen|noted|observed|visible|identified|detected|normal|clear|enlarged|dilated))\b",
    re.IGNORECASE,
)
_WRAPPED_WIDTHS = range(60, 91)

_Stretch = tuple[Role, str]


def split_sections(report: str, *, as_mimic: bool = False) -> dict[str, str]:
    """Indication, findings and impression, each with its wrapped lines joined.

    With no findings heading, the text that belongs to no other heading serves. `as_mimic` picks
    sections as MIMIC-CXR's own script does: findings need a heading or a view's title, a joint
    "FINDINGS AND IMPRESSION" is the impression, and of a repeated section only the last is kept.
    """
    headings = _from_final_report(list(find_headings(report)))
    if as_mimic:
        headings = _recast(headings, Role.JOINT, Role.IMPRESSION)
    headings = _settled(headings, report)
    has_findings = _has(headings, Role.FINDINGS)

    parts: dict[Role, list[str]] = {role: [] for role in _SECTIONS}
    outdated: set[Role] = set()
    stretches = _stretches(report, headings, has_findings)
    for role, text in stretches if as_mimic else _with_loose_text(stretches, has_findings):
        if role is Role.ADDENDUM:
            outdated = set(parts)
        elif role in parts and text:
            if role in outdated or (as_mimic and role is not Role.INDICATION):
                parts[role].clear()
                outdated.discard(role)
            parts[role].append(text)
    return {name: " ".join(dict.fromkeys(parts[role])) for role, name in _SECTIONS.items()}


def _from_final_report(headings: list[Heading]) -> list[Heading]:
    """Without a wet read or an addendum that stands above the final report's banner."""
    roles = [heading.role for heading in headings]
    if Role.FINAL in roles:
        banner = roles.index(Role.FINAL)
        if {Role.DRAFT, Role.ADDENDUM} & set(roles[:banner]):
            return [Heading(Role.DRAFT, 0, 0), *headings[banner:]]
    return headings


def _settled(headings: list[Heading], report: str) -> list[Heading]:
    """Let a vague heading open the findings or the impression where no plain one does."""
    for vague in (Role.JOINT, Role.DESCRIPTION):
        if not _has(headings, Role.FINDINGS):
            headings = _recast(headings, vague, Role.FINDINGS)
    headings = _recast(headings, Role.JOINT, Role.IMPRESSION)
    headings = _recast(headings, Role.DESCRIPTION, Role.TITLE)
    if _has(headings, Role.DIAGNOSIS):
        findings = next((h for h in headings if h.role is Role.FINDINGS), None)
        headings = [
            h._replace(role=_role_of_diagnosis(h, findings, report))
            if h.role is Role.DIAGNOSIS
            else h
            for h in headings
        ]
    if _has(headings, Role.IMPRESSION):
        return [heading for heading in headings if heading.role is not Role.SUMMARY]
    return _recast(headings, Role.SUMMARY, Role.IMPRESSION)


def _role_of_diagnosis(diagnosis: Heading, findings: Heading | None, report: str) -> Role:
    """It is the referrer's above the findings, the radiologist's below, or the findings itself."""
    if findings:
        return Role.INDICATION if diagnosis.start < findings.start else Role.SUMMARY
    if diagnosis.start > len(report) / 2:
        return Role.SUMMARY
    return Role.INDICATION if _SHORT_LINE.match(report, diagnosis.end) else Role.FINDINGS


def _has(headings: list[Heading], role: Role) -> bool:
    return role in [heading.role for heading in headings]


def _recast(headings: list[Heading], old: Role, new: Role) -> list[Heading]:
    return [heading._replace(role=new) if heading.role is old else heading for heading in headings]


def _stretches(report: str, headings: list[Heading], has_findings: bool) -> list[_Stretch]:
    """The text under each heading. What precedes them all counts as under the banner."""
    stretches = []
    current, start = Role.FINAL, 0
    for role, heading_start, heading_end in headings:
        if role is Role.TITLE:
            if current not in (Role.FINAL, Role.INDICATION, Role.DETAIL):
                continue  # a sub-heading
            role = Role.CLOSING if has_findings else Role.FINDINGS
        stretches.append((current, _unwrapped(report[start:heading_start])))
        current, start = role, heading_end
    return [*stretches, (current, _unwrapped(report[start:]))]


def _with_loose_text(stretches: list[_Stretch], has_findings: bool) -> Iterator[_Stretch]:
    """Give the findings the opening text, and what follows a note such as "Comparison: none"."""
    takes_loose_text = not has_findings
    in_numbered_impression = False
    for role, text in stretches:
        if role is not Role.CLOSING:
            in_numbered_impression = role is Role.IMPRESSION and text.startswith("1")
        elif in_numbered_impression and (item := _ITEM_NUMBER.search(text)) and item[1] != "1":
            role, text = Role.IMPRESSION, text[item.start() :]  # only one item's recommendation
        loose = ""
        if takes_loose_text and role is Role.FINAL:
            loose = text if len(stretches) == 1 else _below_title(text)
        elif takes_loose_text and role in (Role.INDICATION, Role.DETAIL):
            end = _end_of_note(text)
            text, loose = text[:end].strip(), _below_title(text[end:].strip())
        elif role in (Role.FINDINGS, Role.IMPRESSION, Role.ADDENDUM):
            takes_loose_text = role is Role.FINDINGS
        yield role, text
        yield Role.FINDINGS, loose


def _end_of_note(text: str) -> int:
    """A note is one line and its bullets, up to a later sentence that describes the image."""
    note = _FIRST_LINE_AND_BULLETS.findall(text)[0]
    first, *later = _SENTENCE_START.split(note)
    return len(first) + sum(map(len, takewhile(lambda s: not _OBSERVATION.search(s), later)))


def _below_title(text: str) -> str:
    body = "\n".join(dropwhile(lambda line: not line or is_title(line), text.split("\n")))
    return body if "." in body or ":" in body else ""  # a letterhead has neither


def _unwrapped(text: str) -> str:
    """Join the lines of each paragraph or list item, and drop ruled lines."""
    pieces = []
    above = ""
    for line in text.splitlines():
        words = line.strip()
        if _RULER.fullmatch(words):
            continue
        if words and not above:
            pieces.append("\n\n")
        elif words:
            pieces.append(" " if _carries_on(line, above) else "\n")
        pieces.append(words)
        above = words
    return "".join(pieces).strip()


def _carries_on(line: str, above: str) -> bool:
    if _NEW_ITEM.match(line.lstrip()):
        return False
    was_cut = len(above) in _WRAPPED_WIDTHS and (above[-1].isalpha() or above[-1] == ",")
    return was_cut or line[0].isspace() or line[0].islower()
