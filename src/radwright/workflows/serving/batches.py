"""Requests from many threads, answered in batches by one."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from threading import Condition
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_PATIENCE = 0.25


class Batcher(Generic[Item, Result]):
    """A batch is whatever came while the one before it ran, so a lone client never waits.

    Clients that ask again at once would settle into two half batches. So after a batch, the next
    waits for as many clients as were just seen, for at most a share of the time that it took.
    """

    def __init__(
        self, work: Callable[[Sequence[Item]], Sequence[Result]], most: int, worker: Executor
    ) -> None:
        self._work = work
        self._most = most
        self._worker = worker
        self._waiting: list[tuple[Item, Future[Result]]] = []
        self._arrival = Condition()
        self._expected, self._expected_by = 1, 0.0

    def __call__(self, item: Item) -> Result:
        answer: Future[Result] = Future()
        with self._arrival:
            self._waiting.append((item, answer))
            self._arrival.notify()
        self._worker.submit(self._run_batch)
        return answer.result()

    def _run_batch(self) -> None:
        with self._arrival:
            if not self._waiting:  # an earlier batch took the item
                return
            self._arrival.wait_for(
                lambda: len(self._waiting) >= self._expected, self._expected_by - time.monotonic()
            )
            batch, self._waiting = self._waiting[: self._most], self._waiting[self._most :]
        start = time.monotonic()
        outcomes = self._outcomes([item for item, _ in batch])
        end = time.monotonic()
        self._expected = min(len(batch) + len(self._waiting), self._most)
        self._expected_by = end + _PATIENCE * (end - start)
        for (_, answer), outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, Exception):
                answer.set_exception(outcome)
            else:
                answer.set_result(outcome)

    def _outcomes(self, items: Sequence[Item]) -> Sequence[Result | Exception]:
        try:
            return self._work(items)
        except Exception as error:
            if len(items) == 1:
                return [error]
        return [self._outcomes([item])[0] for item in items]  # so that only the bad one fails
