"""Reading the next batch in the background while the present one is computed."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Any, Self, TypeVar

import torch
from torch import Tensor

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")
Read = Callable[[Sequence[Item]], Result]

_MOST_HELD = 3  # the present batch, its next part, and the next batch


class ReadAhead:
    """`take(read, batch)` gives or raises what `read(batch)` would, and sooner after `start`.

    So `read` must draw no random numbers. It should leave arithmetic to NumPy, as torch would
    start a second team of threads, which slows the first.
    """

    def __init__(self) -> None:
        self._reader = ThreadPoolExecutor(1, "read-ahead")
        self._started: dict[Hashable, Future[Any]] = {}

    def __deepcopy__(self, memo: Any) -> Self:
        return type(self)()

    def start(self, read: Read[Item, Any], batch: Sequence[Item]) -> None:
        key = read, *batch
        if batch and key not in self._started:
            self.forget(keep=_MOST_HELD - 1)
            self._started[key] = self._reader.submit(read, batch)

    def take(self, read: Read[Item, Result], batch: Sequence[Item]) -> Result:
        started = self._started.pop((read, *batch), None)
        return started.result() if started else read(batch)

    def each(self, read: Read[Item, Result], batches: Iterable[Sequence[Item]]) -> Iterator[Result]:
        for batch, following in pairwise([*batches, ()]):
            self.start(read, following)
            yield self.take(read, batch)

    def forget(self, keep: int = 0) -> None:
        """Drop all but the latest batches."""
        while len(self._started) > keep:
            self._started.pop(next(iter(self._started))).cancel()


def pinned(tensor: Tensor, place: torch.device) -> Tensor:
    """In memory from which `to(place, non_blocking=True)` does not wait for a GPU."""
    if place.type != "cuda":
        return tensor
    with torch.cuda.device(place):  # or a new thread would claim memory on the first GPU
        return tensor.pin_memory()
