"""What every step of a training command is given besides the model and the data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from radwright.core.cache import digest
from radwright.core.journal import Journal
from radwright.core.settings import Overrides
from radwright.models.checkpoint import Checkpoint
from radwright.training.tracking import Tracker, TrackSettings, tracking
from radwright.workflows.corpus import Corpus
from radwright.workflows.output import Output


@dataclass(frozen=True)
class Job:
    seed: int
    journal: Journal = field(default_factory=Journal)
    tracker: Tracker = field(default_factory=Tracker)


@contextmanager
def start_job(
    output: Output,
    checkpoint: Checkpoint,
    corpora: Sequence[Corpus],
    seed: int,
    overrides: Overrides,
    *choices: str | None,
) -> Iterator[Job]:
    """Continue an earlier job if it had this model, data, seed, settings and other `choices`."""
    track = TrackSettings().overridden(overrides)
    track.kinds()
    data = [checkpoint.inputs_digest(c.train + c.val + c.scored) for c in corpora]
    settings = {name: str(value) for name, value in overrides.items() if _shapes_result(name)}
    command = digest(checkpoint.digest(), data, seed, settings, choices)
    name = f"{output.path.resolve().name}-{command[:6]}"  # the same for each try, and for no other
    with output.journal(command) as journal, tracking(track, name) as tracker:
        yield Job(seed, journal, tracker)


def _shapes_result(setting: str) -> bool:
    """The others may change between two tries, as after running out of memory."""
    return not (setting.startswith(("track.", "device.")) or setting.endswith(".accumulation"))
