"""Whether a summary adds a finding, or denies one that is there."""

from collections.abc import Iterable, Iterator

from radwright.labels.faithfulness.flags import Flag
from radwright.labels.faithfulness.knowledge import (
    ANY_ACUTE,
    HARMLESS,
    INCIDENTAL,
    NOTABLE,
    OF_THE_CHEST,
    VAGUE,
    accounts_for,
    grounds_of,
    meets_conditions,
    names_of,
)
from radwright.labels.faithfulness.reading import Reading
from radwright.labels.faithfulness.statements import Statement
from radwright.labels.interface import ABSENT, UNCERTAIN

_ACUTE_WORDS = frozenset({"acute", "active"})


def check_findings(findings: Reading, summary: Reading) -> Iterator[Flag]:
    has_premise = False  # whether something true has been said, which a conjecture may explain
    for sentence in summary.sentences:
        has_premise &= sentence.parse.is_sequel
        for claim in sentence.statements:
            if claim.hypothetical:
                continue
            if claim.state == ABSENT:
                if _is_contradicted(claim, findings, summary):
                    yield Flag("finding", f"no {claim.subject}")
            elif _is_supported(claim, findings):
                has_premise |= claim.finding not in INCIDENTAL
            elif claim.finding not in VAGUE and not (claim.conjecture and has_premise):
                yield Flag("finding", claim.subject)


def _is_supported(claim: Statement, findings: Reading) -> bool:
    stated = _about(claim, names_of(claim.finding), findings.stated)
    if claim.limits & _ACUTE_WORDS:
        stated = [each for each in stated if not each.settled]
    denials = _denials_of(claim, findings)
    if stated:
        # "Displaced fracture", where there is a fracture and "no displaced fracture".
        exact = [denial for denial in denials if denial.keys != denial.own_keys]
        return _likeness(claim, exact) <= _likeness(claim, stated)
    if denials:
        is_slight = claim.borderline or claim.state == UNCERTAIN
        return is_slight and any(denial.borderline for denial in denials)
    if claim.is_diagnosis and not grounds_of(claim.finding):
        if claim.organs:
            return any(
                each.abnormal and each.words.keys() & claim.organs for each in findings.phrases
            )
        return any(
            each.elsewhere or each.finding not in INCIDENTAL | OF_THE_CHEST
            for each in findings.stated
        )
    return bool(_grounds(claim, findings))


def _is_contradicted(denial: Statement, findings: Reading, summary: Reading) -> bool:
    stated = _about(denial, names_of(denial.finding), findings.stated)
    stated = [each for each in stated if _rules_out(denial, each)]
    echoes = _denials_of(denial, findings)
    if stated:
        return not echoes or _likeness(denial, stated) > _likeness(denial, echoes)
    if echoes:
        return False
    # "No pneumonia" needs another account of an opacity.
    return any(
        _rules_out(denial, ground)
        and ground.finding not in INCIDENTAL | VAGUE
        and not any(accounts_for(claim.finding, ground.finding) for claim in summary.stated)
        for ground in _grounds(denial, findings)
    )


def _about(claim: Statement, names: frozenset[str], others: Iterable[Statement]) -> list[Statement]:
    """The statements that have one of these names, and are not of another organ."""
    return [
        other
        for other in others
        if other.finding in names
        and (not claim.organs or not other.sentence_organs or claim.organs & other.sentence_organs)
    ]


def _grounds(claim: Statement, findings: Reading) -> list[Statement]:
    """The statements from which a claim may be concluded."""
    is_acute = claim.finding in ANY_ACUTE and claim.finding != "collapse" and not claim.settled
    return [
        ground
        for ground in _about(claim, grounds_of(claim.finding), findings.stated)
        if meets_conditions(claim.finding, ground.finding, ground.sentence_words)
        and not (is_acute and (ground.settled or ground.finding in HARMLESS))
    ]


def _denials_of(claim: Statement, findings: Reading) -> list[Statement]:
    """The denials in the findings that reach as far as a claim does."""
    # A summary may shorten "no focal consolidation" to "no consolidation".
    reach = claim.limits | {"focal"} if claim.state == ABSENT else claim.limits
    return [
        denial
        for denial in _about(claim, frozenset({claim.finding}), findings.denied)
        if denial.side in (None, claim.side) and denial.limits <= reach
    ]


def _rules_out(denial: Statement, stated: Statement) -> bool:
    if stated.hypothetical or (
        denial.borderline and (stated.borderline or stated.state == UNCERTAIN)
    ):
        return False
    if stated.is_opposite(denial.side):
        return False
    if denial.finding not in OF_THE_CHEST or denial.elsewhere:
        # "No liver lesion" and "no stenotic lesion" leave room for lesions of other kinds.
        details = denial.keys - denial.own_keys
        if details and details.isdisjoint(stated.sentence_keys):
            return False
    # A nodule has no acute kind, so "no acute nodule" denies any that is not known to be old.
    is_current = stated.acute or (stated.finding in NOTABLE["chest"] and not stated.settled)
    return denial.limits - (_ACUTE_WORDS if is_current else set()) <= stated.limits


def _likeness(claim: Statement, others: Iterable[Statement]) -> float:
    """The greatest share of words that a claim's phrase has in common with one of the others."""
    return max(
        (len(claim.keys & other.keys) / max(1, len(claim.keys | other.keys)) for other in others),
        default=0.0,
    )
