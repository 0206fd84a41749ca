"""Progress and notes, on standard error so that results can be piped."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
"""Set `console.quiet = True` to silence Radwright."""

_SECONDS_BETWEEN_LOG_LINES = 30

_within_a_task = ContextVar("within_a_task", default=False)


def note(message: str) -> None:
    console.print(message)


@contextmanager
def progress(task: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar, or in a log file adds a line now and then.

    A task within another is not shown.
    """
    if _within_a_task.get():
        yield lambda count: None
        return
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task_id = bar.add_task(task, total=total)
        last_line = time.monotonic()

        def advance(count: int) -> None:
            nonlocal last_line
            bar.advance(task_id, count)
            if bar.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LOG_LINES:
                last_line = time.monotonic()
                note(f"{task}: {bar.tasks[0].completed:,.0f} of {total:,}")

        token = _within_a_task.set(True)
        try:
            yield advance
        finally:
            _within_a_task.reset(token)
