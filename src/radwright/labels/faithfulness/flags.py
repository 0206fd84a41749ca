"""What the check reports."""

from dataclasses import dataclass
from typing import Literal, get_args

Kind = Literal["finding", "side", "measurement", "normal"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Flag:
    """One thing in a summary that its findings do not support."""

    kind: Kind
    subject: str
    """What it is about, in the labeler's words or the summary's, so it may be report text."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.subject}"
