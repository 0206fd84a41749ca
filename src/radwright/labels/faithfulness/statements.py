"""The findings that a sentence states, doubts or denies."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from radwright.labels.builtin.anatomy import side_of
from radwright.labels.builtin.lexicon import Term
from radwright.labels.faithfulness.knowledge import (
    ANY_ACUTE,
    HARMLESS,
    OF_THE_CHEST,
    URGENT,
    Word,
    traits_of,
)
from radwright.labels.faithfulness.parsing import Parse
from radwright.labels.interface import ABSENT, PRESENT, UNCERTAIN, UNMENTIONED

_SHADOWS = frozenset({"opacity", "density"})


@dataclass(slots=True)
class Statement:
    finding: str
    state: int
    side: str | None
    position: int
    """The word of its sentence that names it."""
    keys: frozenset[str]
    """The words of its phrase."""
    own_keys: frozenset[str]
    """Those of them that name it."""
    limits: frozenset[str]
    """Those of them that would make a denial partial."""
    organs: frozenset[str]
    """The organs that its phrase names."""
    sentence_organs: frozenset[str]
    sentence_words: frozenset[str]
    sentence_keys: frozenset[str]
    is_diagnosis: bool
    """Whether it is known only by its ending, as "cholecystitis" is."""
    elsewhere: bool
    """Whether the labeler has no finding for it at its site, as for "soft tissue edema"."""
    settled: bool
    """Whether it is called old, or is a shadow that is put down to something harmless."""
    borderline: bool
    """Whether it is only just stated or denied: "upper limits of normal"."""
    conjecture: bool
    """Whether it is only offered to explain something else."""
    hypothetical: bool
    """Whether it is only named in advice or in a condition."""

    @property
    def subject(self) -> str:
        return self.finding.replace("_", " ")

    @property
    def acute(self) -> bool:
        return self.finding in ANY_ACUTE and not (
            self.settled or self.conjecture or self.hypothetical
        )

    def is_opposite(self, side: str | None) -> bool:
        return {self.side, side} == {"left", "right"}


def read_statements(parse: Parse) -> Iterator[Statement]:
    signs = list(_signs(parse))
    if not signs:
        return
    stated = {finding for _, finding, state, _ in signs if state != ABSENT}
    is_harmless = bool(stated & HARMLESS) or "harmless" in parse.traits
    explains_shadows = is_harmless and not (stated - _SHADOWS) & ANY_ACUTE
    conjectures = {
        claim.sign
        for claim in parse.claims
        if claim.conjecture and not _is_added(claim.sign, parse)
    }
    sentence_organs = _organs(parse.words)
    sentence_words = frozenset(word.text for word in parse.words)
    sentence_keys = _keys(parse.words)
    for sign, finding, state, elsewhere in signs:
        phrase = parse.words[parse.phrase_of(sign)]
        home = {"lung"} if finding in OF_THE_CHEST and not elsewhere else set()
        yield Statement(
            finding,
            state,
            side_of(finding, sign, parse.terms),
            sign.start,
            keys=_keys(phrase),
            own_keys=_keys(parse.words[sign.start : sign.end]),
            limits=frozenset(word.text for word in phrase if "limiting" in word.traits),
            organs=_organs(phrase) | home,
            sentence_organs=sentence_organs and sentence_organs | home,
            sentence_words=sentence_words,
            sentence_keys=sentence_keys,
            is_diagnosis=sign.meaning.name == "diagnosis",
            elsewhere=elsewhere,
            settled=_is_old(finding, phrase) or (explains_shadows and finding in _SHADOWS),
            borderline=_is_borderline(sign, phrase),
            conjecture=sign in conjectures or (parse.is_sequel and state == UNCERTAIN),
            hypothetical=_is_hypothetical(state, parse.words[: sign.start]),
        )


def _signs(parse: Parse) -> Iterator[tuple[Term, str, int, bool]]:
    """Each sign with its finding, its state, and whether it is `elsewhere`."""
    for claim in parse.claims:
        meaning = claim.sign.meaning
        if claim.finding != "other":
            if not claim.implied:
                yield claim.sign, claim.finding, claim.state, False
        elif claim.sign.last_word != "#":  # away from a bone, it is no fracture
            name = meaning.name if meaning.finding == "other" else str(meaning.finding)
            yield claim.sign, name, claim.state, True
    claimed = {term for claim in parse.claims for term in (claim.sign, claim.site)}
    for sign, state in parse.states.items():
        if sign not in claimed and sign.meaning.normal_when is None and state != UNMENTIONED:
            yield sign, sign.meaning.name, state, True


def _keys(words: Iterable[Word]) -> frozenset[str]:
    return frozenset(word.key for word in words if word.key)


def _organs(words: Iterable[Word]) -> frozenset[str]:
    return frozenset(word.organ for word in words if word.organ)


def _is_old(finding: str, phrase: list[Word]) -> bool:
    traits = traits_of(phrase)
    return "recent" not in traits and (
        "old" in traits or ("stable" in traits and finding not in URGENT)
    )


def _is_borderline(sign: Term, phrase: list[Word]) -> bool:
    if sign.meaning.normal_when == PRESENT:
        return "borderline" in traits_of(phrase)
    return any(word.text == "borderline" for word in phrase)


def _is_added(sign: Term, parse: Parse) -> bool:
    """Tells "cardiomegaly and possible effusion" from "opacity, possibly effusion"."""
    roles = [
        term.role for term in parse.terms if term.end <= sign.start and term.role != "descriptor"
    ]
    opening = next((at for at in reversed(range(1, len(roles))) if roles[at] == "cue"), 0)
    return opening > 0 and roles[opening - 1] in ("and", "with") and "cue" not in roles[:opening]


def _is_hypothetical(state: int, before: list[Word]) -> bool:
    if any(word.text == "if" for word in before):
        return True
    # "Consider pneumonia" offers a diagnosis, and "consider CT for pneumonia" does not.
    return state == UNCERTAIN and "advice" in traits_of(before[:-2])
