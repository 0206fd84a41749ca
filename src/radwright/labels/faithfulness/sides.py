"""Whether each side in a summary is the side that the findings give to the same thing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from radwright.labels.faithfulness.details import Context, best_fit, context_at, fits_clearly_better
from radwright.labels.faithfulness.flags import Flag
from radwright.labels.faithfulness.parsing import Parse
from radwright.labels.faithfulness.statements import Statement

_OPPOSITE = {"left": "right", "right": "left"}
_COMPARISON = re.compile(
    r"\b(left|right)\b(?:[\s-]+to[\s-]+|\s*>\s*|(?:\s+\w+){0,3}?\s+than\s+(?:on\s+)?(?:the\s+)?)"
    r"(?!\1)(?:left|right)\b"
)
_MIDDLE_LOBE = ["middle", "lobe"]
_SHARED = 0.9  # what is said of both sides counts for a little less than what is said of one
_ONE_SIDED = 0.25  # "bilateral" is wrong where one side fits less than this share of the other


@dataclass(frozen=True, slots=True)
class Side:
    name: str
    """One of "left", "right" and "both"."""
    leading: str | None
    """The first side of "right greater than left"."""
    implied: bool
    abnormal: bool
    context: Context


def read_sides(parse: Parse, statements: Sequence[Statement]) -> Iterator[Side]:
    def side(index: int, name: str, leading: str | None = None, implied: bool = False) -> Side:
        context = context_at(index, parse, statements)
        return Side(name, leading, implied, parse.is_abnormal_at(index), context)

    compared: set[int] = set()
    for match in _COMPARISON.finditer(parse.text):
        first = parse.word_at(match.start())
        compared.update(range(first, parse.word_at(match.end() - len("right")) + 1))
        yield side(first, "both", leading=match[1])
    for index, word in enumerate(parse.words):
        if word.side:
            is_posture = any(later.text == "decubitus" for later in parse.words[index : index + 3])
            if index not in compared and not is_posture:
                yield side(index, word.side)
        elif word.implied_side:
            yield side(index, word.implied_side, implied=True)
        elif [word.text for word in parse.words[index : index + 2]] == _MIDDLE_LOBE:
            yield side(index, "right", implied=True)


def check_sides(found: Sequence[Side], claimed: Sequence[Side]) -> Iterator[Flag]:
    for side in claimed:
        # "The right lung is clear" gives no side to a finding.
        alike = [other for other in found if other.abnormal == side.abnormal]
        if not side.abnormal and all(other.implied for other in alike):
            continue  # what is denied without a side is denied on each
        if side.leading and not _is_order_supported(side, alike):
            yield Flag("side", f"{side.leading} more than {_OPPOSITE[side.leading]}")
        elif side.name == "both" and not _is_on_both_sides(side, alike):
            yield Flag("side", "bilateral")
        elif side.name != "both" and not _is_on_its_side(side, alike):
            yield Flag("side", side.name)


def _is_order_supported(side: Side, found: Sequence[Side]) -> bool:
    if orders := [other for other in found if other.leading]:
        return any(other.leading == side.leading for other in orders)
    return any(other.name == side.leading for other in found)


def _is_on_both_sides(side: Side, found: Sequence[Side]) -> bool:
    weaker, stronger = sorted(_fit(side, found, name, "both") for name in _OPPOSITE)
    return bool(found) and weaker >= _ONE_SIDED * stronger


def _is_on_its_side(side: Side, found: Sequence[Side]) -> bool:
    # That "the lungs" have opacities does not put one in the left lung.
    found = [other for other in found if other.name != "both" or not other.implied]
    own = max(_fit(side, found, side.name), _SHARED * _fit(side, found, "both"))
    if not own and all(other.name != side.name for other in found):
        return False
    return not fits_clearly_better(_fit(side, found, _OPPOSITE[side.name]), own)


def _fit(side: Side, found: Sequence[Side], *names: str) -> float:
    return best_fit(side.context, (other.context for other in found if other.name in names))
