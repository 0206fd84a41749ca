"""The annotation files of R2Gen, and of the many projects that took over their layout."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from radwright.core.errors import Problems, UserError
from radwright.studies.importers.files import read_json
from radwright.studies.importers.image_names import image_name, patient_and_study
from radwright.studies.importers.interface import Sample
from radwright.studies.splits import SPLITS, split_name


class _Item(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = ""
    subject_id: str = ""
    study_id: str = ""
    report: str | None
    image_path: list[str] = Field(min_length=1)
    labels: Any = None


def read_annotations(path: Path, *, views: int) -> Iterator[tuple[Sample, Any]]:
    """Each item with its first `views` images, and its `labels` as they stand in the file."""
    items = _read_items(path)
    uses = Counter(item.id for _, item in items)
    for split, item in items:
        images = [image_name(name) for name in item.image_path[:views]]
        patient, study = patient_and_study(images[0])
        sample = Sample(
            # A file that makes a sample of each view may repeat the study's id.
            item.id if item.id and uses[item.id] == 1 else images[0],
            item.subject_id or patient,
            item.study_id or study,
            split,
            images,
            findings=item.report or "",
        )
        yield sample, item.labels


def _read_items(path: Path) -> list[tuple[str, _Item]]:
    content = read_json(path)
    # A flat list is for evaluation only.
    splits = content if isinstance(content, dict) else {"test": content}
    if not all(split_name(key) in SPLITS and isinstance(splits[key], list) for key in splits):
        raise UserError(
            f"{path} is neither a list of items nor an object of train, val and test lists. "
            "Check the format."
        )
    items = []
    problems = Problems(path)
    for split, listed in splits.items():
        for number, fields in enumerate(listed, 1):
            try:
                items.append((split_name(split), _Item.model_validate(fields)))
            except ValidationError:
                remedy = "Give each a report as text, and an image_path as a list."
                problems.add("Incomplete item", remedy, f"{split}, item {number}")
    problems.raise_if_any()
    return items
