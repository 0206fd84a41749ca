"""What a page shows of one study or pair. Unlike a scorecard, this is patient data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from radwright.scorecard.pages.errors import Errors

TagKind = Literal[
    "true",
    "found",
    "missed",
    "invented",
    "denied",
    "doubted",
    "wrong side",
    "unsupported",
    "removed",
]


@dataclass(frozen=True)
class Tag:
    kind: TagKind
    subjects: Sequence[str] = ()
    by: Sequence[str] = ()
    """The systems at fault, where the text is not theirs."""


@dataclass(frozen=True)
class Span:
    """A sentence with its faults, or the text between such sentences."""

    text: str
    tags: Sequence[Tag] = ()


@dataclass(frozen=True)
class Passage:
    title: str
    spans: Sequence[Span]
    tags: Sequence[Tag] = ()
    """What holds of the whole text, whether or not a sentence shows it."""
    remark: str = ""


@dataclass(frozen=True)
class Thumbnail:
    name: str
    data_url: str | None
    """None if the file is missing or cannot be read."""
    caption: str = ""


@dataclass(frozen=True)
class Case:
    row: int
    """In its casebook's `errors`."""
    id: str
    passages: Sequence[Passage]
    thumbnails: Sequence[Thumbnail] = ()


@dataclass(frozen=True)
class Casebook:
    errors: Errors
    """Of all rows, also those without a case."""
    cases: Sequence[Case]
    """Worst first."""
