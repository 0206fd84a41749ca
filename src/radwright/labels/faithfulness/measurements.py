"""Whether each measurement in a summary is one that the findings give to the same thing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

from radwright.labels.faithfulness.details import Context, best_fit, context_at, fits_clearly_better
from radwright.labels.faithfulness.flags import Flag
from radwright.labels.faithfulness.parsing import Parse
from radwright.labels.faithfulness.statements import Statement

# By their first two letters: the quantity, and the power of ten that leads to its common unit.
_UNITS = {
    "mm": ("length", 0), "mi": ("length", 0), "cm": ("length", 1), "ce": ("length", 1),
    "ml": ("volume", 0), "cc": ("volume", 0), "%": ("share", 0), "pe": ("share", 0),
}  # fmt: skip
_SPELLED = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_ROUNDING = Decimal("0.05")  # 12.9 mm may become 13 mm, but 1.4 cm may not become 1 cm

# Tokenised text spaces a decimal point out: "4 . 6 cm". A comma serves too: "4,6 cm".
_NUMBER = rf"\d{{1,6}}(?:(?:\.|\ \.\ |,)\d{{1,3}})?|\.\d{{1,3}}|\b(?:{'|'.join(_SPELLED)})\b"
_UNIT = r"(?:[cm]m|(?:milli|centi)met(?:er|re)s?|ml|cc|percent)(?![a-wyz])|%"
_VALUE = re.compile(rf"({_NUMBER})[\s-]*({_UNIT})?")
_MEASUREMENT = re.compile(
    rf"""(?<![a-z\d])
    (?: (?:{_NUMBER}) \s* (?:(?:{_UNIT}) \s*)? (?: [x×*–-] | by | to | and ) \s* ){{0,3}}
    (?:{_NUMBER}) [\s-]* (?:{_UNIT})""",
    re.VERBOSE,
)
_RANGE = re.compile(r"(?:[–-]|to)\s*\d")
_FORMERLY = re.compile(
    r"\b(?:previously|formerly|prior|(?:creased|grown|up|down) from)\W+(?:\w+\W+)?$"
)


@dataclass(frozen=True, slots=True)
class Measurement:
    text: str
    quantity: str
    values: tuple[Decimal, ...]
    """In mm, ml or percent, as precise as they were written."""
    is_range: bool
    former: bool
    """Whether it is from an earlier study: "previously 8 mm"."""
    sentence: str
    context: Context

    def gives(self, value: Decimal) -> bool:
        if self.is_range and min(self.values) <= value <= max(self.values):
            return True
        return any(
            abs(own - value) <= _ROUNDING * own and own.quantize(value, ROUND_HALF_UP) == value
            for own in self.values
        )


def read_measurements(parse: Parse, statements: Sequence[Statement]) -> Iterator[Measurement]:
    if not parse.words:
        return
    for match in _MEASUREMENT.finditer(parse.text):
        parts = _VALUE.findall(match[0])
        last_unit = parts[-1][1]
        yield Measurement(
            " ".join(match[0].split()),
            _UNITS[last_unit[:2]][0],
            tuple(_number(text).scaleb(_UNITS[(unit or last_unit)[:2]][1]) for text, unit in parts),
            is_range=len(parts) == 2 and not parts[0][1] and bool(_RANGE.search(match[0])),
            former=bool(_FORMERLY.search(parse.text, max(0, match.start() - 40), match.start())),
            sentence=parse.text,
            context=context_at(parse.word_at(match.start()), parse, statements),
        )


def check_measurements(
    found: Sequence[Measurement], claimed: Sequence[Measurement]
) -> Iterator[Flag]:
    for measurement in claimed:
        alike = [
            other
            for other in found
            if other.quantity == measurement.quantity and (measurement.former or not other.former)
        ]
        if not _is_supported(measurement, alike):
            yield Flag("measurement", measurement.text)


def _is_supported(measurement: Measurement, found: Sequence[Measurement]) -> bool:
    if measurement.is_range:  # it may sum up several things
        return all(any(other.gives(end) for other in found) for end in measurement.values)
    first, *rest = measurement.values
    equal = [
        other
        for other in found
        if other.gives(first)
        # "3 x 4 cm" may stand for "3 cm in height and 4 cm in width".
        and all(
            any(near.gives(value) for near in found if near.sentence == other.sentence)
            for value in rest
        )
    ]
    if not equal:
        return False
    own = best_fit(measurement.context, (other.context for other in equal))
    rival = best_fit(measurement.context, (other.context for other in found))
    return not fits_clearly_better(rival, own)


def _number(text: str) -> Decimal:
    if text in _SPELLED:
        return Decimal(_SPELLED.index(text) + 1)
    return Decimal(text.replace(" ", "").replace(",", "."))
