"""What a model reads of a study: X-rays, a CT volume, or the findings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from radwright.core.errors import Problems, UserError
from radwright.core.progress import note
from radwright.imaging.volume import check_volumes, is_volume
from radwright.imaging.xray import check_images
from radwright.studies.study import Study

if TYPE_CHECKING:
    from radwright.models.interface import Input


def check_task(task: str | None, section: str | None) -> None:
    if task not in (None, "report", "summary"):
        raise UserError(f"Unknown task {task!r}. Choose from: report, summary.")
    if task == "summary" and section not in (None, "impression"):
        raise UserError("A summariser writes the impression from the findings. Drop --section.")


def input_of(studies: Sequence[Study]) -> "Input":
    """What the studies offer, going by the first that has an image."""
    pictured = next((study for study in studies if study.image_names), None)
    if pictured is None:
        return "text"
    return "ct" if is_volume(pictured.images[0]) else "xray"


def input_column(reads: "Input") -> str:
    return "findings" if reads == "text" else "images"


def check_inputs(studies: Sequence[Study], reads: "Input", problems: Problems) -> None:
    for warning in check_quietly(studies, reads, problems):
        note(warning)


def check_quietly(studies: Sequence[Study], reads: "Input", problems: Problems) -> list[str]:
    """Returns the warnings that `check_inputs` prints."""
    if reads == "xray":
        check_images(studies, problems)
    return check_volumes(studies, problems) if reads == "ct" else []


def label_set_for(reads: "Input") -> str | None:
    """None is the labeler's own."""
    return "ct-rate" if reads == "ct" else None
