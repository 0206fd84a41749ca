"""One row of the study table."""

from dataclasses import dataclass
from pathlib import Path

from radwright.core.errors import UserError, shown

SECTIONS = ("findings", "impression", "both")
TEXT_FIELDS = ("indication", "findings", "impression")
"""The parts of a report, as columns of a table and as fields of a `Study`."""


@dataclass(frozen=True, slots=True)
class Study:
    id: str
    patient: str = ""
    """The same for all rows that a patient id or a study id links."""
    split: str = ""
    image_names: tuple[str, ...] = ()
    folder: Path = Path()
    """What the image names are relative to."""
    indication: str = ""
    findings: str = ""
    impression: str = ""
    true_labels: tuple[str, ...] = ()
    """Known findings, for scoring only. Empty where they are not known."""
    row: int = 0

    @property
    def images(self) -> list[Path]:
        return [self.folder / name for name in self.image_names]

    @property
    def has_patient(self) -> bool:
        """Whether more than its row id names its patient. Two tables' may match by chance."""
        return self.patient not in ("", f"id {self.id}")

    @property
    def place(self) -> str:
        """How messages point at this study."""
        return f"row {self.row}, id {shown(self.id)}" if self.row else self.id

    def text(self, section: str) -> str:
        return " ".join([getattr(self, name) for name in section_columns(section)]).strip()


def section_columns(section: str) -> tuple[str, ...]:
    if section not in SECTIONS:
        raise UserError(f"Unknown section {section!r}. Choose from: {', '.join(SECTIONS)}.")
    return ("findings", "impression") if section == "both" else (section,)
