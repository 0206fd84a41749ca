"""What a run was asked to do."""

from dataclasses import dataclass

from radwright.core.errors import UserError
from radwright.core.files import StrPath
from radwright.core.settings import Overrides
from radwright.core.sources import check_with_sources
from radwright.studies.splits import split_name
from radwright.workflows.align import ALIGN_SECTIONS
from radwright.workflows.train import TRAIN_SECTIONS


@dataclass(frozen=True)
class Request:
    """A run's checkpoints hold the settings that this resolved to."""

    model: StrPath | None
    method: str | None
    section: str | None
    preset: str
    seed: int
    score_split: str
    settings: Overrides
    task: str | None = None

    def __post_init__(self) -> None:
        check_with_sources(
            self.preset, self.settings, *dict.fromkeys(TRAIN_SECTIONS + ALIGN_SECTIONS)
        )


def scored_split(name: str) -> str:
    if (split := split_name(name)) not in ("val", "test"):
        raise UserError(f"Cannot score the split {split!r}. Choose val or test.")
    return split
