"""Taking a long sequence a part at a time, or only a part of it."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def in_batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def thinned(items: Sequence[Item], most: int) -> Sequence[Item]:
    """Evenly spaced items, no more than `most`. No seed bears on which."""
    return items[:: 1 + len(items) // most]
