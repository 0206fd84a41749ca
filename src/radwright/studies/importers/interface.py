"""What an importer is given, and what it gives back."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from radwright.studies.importers.layout import Layout


@dataclass(frozen=True, slots=True)
class Sample:
    """A row of the study table, before its images have been looked for."""

    id: str
    patient_id: str = ""
    study_id: str = ""
    split: str = ""
    """Empty where the data set has no split of its own."""
    images: Sequence[str] = ()
    """Relative to the data set's image folder, wherever that turns out to be."""
    indication: str = ""
    findings: str = ""
    impression: str = ""
    true_labels: Sequence[str] = ()
    group: str = ""
    """The part of the data set that it is from, such as `CT_head`."""
    true_header: Mapping[str, Any] | None = None
    """For a volume whose own header is wrong, the keys of a CT description."""


@dataclass(frozen=True)
class Request:
    layout: Layout
    reports: Path | None = None
    per_image: bool = False
    true_labels: str | None = None
    seed: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    """Where an importer counts, by reason, each row that it leaves out."""


@dataclass(frozen=True)
class Importer:
    read: Callable[[Request], Iterable[Sample]]
    options: tuple[str, ...] = ()
    """Which of `reports`, `per_image` and `seed` it heeds."""
    true_labels: tuple[str, ...] = ()
    """The names of the labels that come with the data set."""
