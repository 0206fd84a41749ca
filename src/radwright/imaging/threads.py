"""Many files at once. Decoders, hashes and system calls all release the interpreter's lock."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUEUED = 1024  # a pool's own `map` queues all items, at 2 kB each


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], most_threads: int | None = None
) -> Iterator[Result]:
    """As `map`: results come in order, and so does the first error."""
    remaining = iter(items)
    with ThreadPoolExecutor(most_threads) as pool:
        while queued := list(islice(remaining, _QUEUED)):
            yield from pool.map(work, queued)
