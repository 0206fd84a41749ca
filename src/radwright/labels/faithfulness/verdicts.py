"""Blanket statements: "No acute abnormality", "Clear lungs", "Acute disease"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from radwright.labels.builtin.anatomy import side_of, sign_sites
from radwright.labels.builtin.lexicon import Term
from radwright.labels.faithfulness.flags import Flag
from radwright.labels.faithfulness.knowledge import (
    ACUTE,
    INCIDENTAL,
    NOTABLE,
    VAGUE,
    accounts_for,
    traits_of,
)
from radwright.labels.faithfulness.parsing import Parse
from radwright.labels.faithfulness.statements import Statement
from radwright.labels.interface import ABSENT, PRESENT

_PART_OF_SITE = {"chest": "chest", "lungs": "chest", "bones": "bones"}
_OUTSIDE_LUNGS = frozenset(
    {"adenopathy", "cardiomegaly", "dissection", "embolism", "mediastinal_mass"}
    | {"pericardial_effusion", "pneumomediastinum", "pneumoperitoneum"}
)


@dataclass(frozen=True, slots=True)
class Verdict:
    normal: bool
    site: str | None
    """One of the labeler's sites, or None for the whole study."""
    side: str | None
    acute_only: bool
    has_exceptions: bool
    stands_alone: bool
    """Whether its sentence names no finding, unlike "Abnormality due to a hernia"."""


def read_verdicts(parse: Parse, statements: Sequence[Statement]) -> Iterator[Verdict]:
    signs = [
        sign
        for sign, state in parse.states.items()
        if sign.meaning.normal_when is not None and state in (PRESENT, ABSENT)
    ]
    sites = sign_sites(parse.terms) if signs else {}
    for sign in signs:
        acute_only = sign.meaning.normal_when == ABSENT and _is_acute_only(sign, parse)
        named = {site.meaning.name for site in sites[sign]}
        judged: list[str | None] = [name for name in _PART_OF_SITE if name in named]
        if named <= {"elsewhere"}:
            rest = parse.words[: sign.start] + parse.words[sign.end :]
            if acute_only or "study" in parse.traits or not any(word.key for word in rest):
                judged = [None]
        elif not judged and parse.states[sign] == ABSENT != sign.meaning.normal_when:
            judged = [None]  # "the heart is not normal" needs some finding
        for site in judged:
            yield Verdict(
                normal=parse.states[sign] == sign.meaning.normal_when,
                site=site,
                side=side_of("", sign, parse.terms),
                acute_only=acute_only,
                has_exceptions="excepting" in parse.traits,
                stands_alone=not statements,
            )


def _is_acute_only(sign: Term, parse: Parse) -> bool:
    """True of the second sign alone in "chronic disease without acute abnormality"."""
    cues = [term.end for term in parse.terms if term.role == "cue" and term.end <= sign.start]
    return "pressing" in traits_of(parse.words[max(cues, default=0) : sign.end])


def check_verdicts(
    verdicts: Sequence[Verdict], found: Sequence[Statement], claimed: Sequence[Statement]
) -> Iterator[Flag]:
    """`found` and `claimed` are the findings that each text states or doubts."""
    for verdict in verdicts:
        against = [each for each in found if _speaks_against(each, verdict)]
        if verdict.normal:
            for each in against:
                if not _is_excepted(each, verdict, claimed):
                    yield Flag("normal", f"despite {each.subject}")
        elif verdict.acute_only and not against:
            yield Flag("finding", "acute abnormality")
        elif verdict.stands_alone and all(each.finding in INCIDENTAL | VAGUE for each in found):
            yield Flag("finding", "abnormality")


def _speaks_against(statement: Statement, verdict: Verdict) -> bool:
    """Whether a finding keeps the verdict's site from being normal."""
    finding = statement.finding
    if statement.is_opposite(verdict.side):
        return False
    if verdict.site == "lungs" and finding in _OUTSIDE_LUNGS:
        return False
    for part in [_PART_OF_SITE[verdict.site]] if verdict.site else ACUTE:
        if part == "chest" and statement.elsewhere:
            continue
        if statement.acute and finding in ACUTE[part]:
            return True
        if not verdict.acute_only and finding in NOTABLE[part] and not statement.conjecture:
            return True
    return False


def _is_excepted(statement: Statement, verdict: Verdict, claimed: Sequence[Statement]) -> bool:
    """Whether the summary reports the finding itself, and so calls only the rest normal."""
    return any(
        verdict.has_exceptions or accounts_for(claim.finding, statement.finding)
        for claim in claimed
    )
