"""Long sequences: a part at a time, only a part, or as numbers."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def in_batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def thinned(items: Sequence[Item], most: int) -> Sequence[Item]:
    """Evenly spaced items, no more than `most`. No seed bears on which."""
    return items[:: 1 + len(items) // most]


def numbered(names: Iterable[Hashable]) -> list[int]:
    """Equal names get one number, counted from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(name, len(numbers)) for name in names]
