"""Training figures for TensorBoard or another of Accelerate's trackers, if the user asks."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from radwright.core import processes
from radwright.core.errors import UserError
from radwright.core.settings import Settings
from radwright.training.selection import Figures


class TrackSettings(Settings):
    section = "track"

    to: str = ""
    """Trackers, joined with commas. They are given numbers, and never a report."""
    folder: str = "runs"
    """For those that write files."""

    def kinds(self) -> list[Any]:
        if not self.to:
            return []
        from accelerate import PartialState
        from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

        names = self.to.replace(",", " ").split()
        for name in names:
            if name not in LOGGER_TYPE_TO_CLASS:
                choices = ", ".join(LOGGER_TYPE_TO_CLASS)
                raise UserError(f"Unknown tracker {name!r}. Choose from: {choices}.")
            if name not in map(str, get_available_trackers()):
                raise UserError(f"The tracker {name} is not installed. Run: pip install {name}")
        PartialState()  # trackers ask it whether theirs is the first process
        return [LOGGER_TYPE_TO_CLASS[name] for name in names]


class Tracker:
    """Stages follow one another on one axis of steps, as some trackers take no step twice."""

    def __init__(self, backends: Sequence[Any] = ()) -> None:
        self._backends = backends
        self.earlier_steps = 0

    def log(self, stage: str, figures: Figures, step: int) -> None:
        named = {f"{stage}/{name}": value for name, value in figures.items()}
        for backend in self._backends:
            backend.log(named, step=self.earlier_steps + step)


@contextmanager
def tracking(settings: TrackSettings, name: str) -> Iterator[Tracker]:
    backends = []
    with ExitStack() as stack:
        for kind in () if processes.rank() else settings.kinds():
            backend = kind(name, settings.folder) if kind.requires_logging_directory else kind(name)
            backend.start()
            stack.callback(backend.finish)
            backends.append(backend)
        yield Tracker(backends)
