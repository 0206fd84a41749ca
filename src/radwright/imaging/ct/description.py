"""A small JSON file that stands for a CT, and says what the CT's own files do not."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

from radwright.imaging.faults import Fault, decoding
from radwright.imaging.formats import is_nifti

_FAULT = "Invalid CT description", "Correct it. The keys are in docs/images.md."


class Description(BaseModel):
    """Each value replaces the header's, so that no rescaling is applied on top of another."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    volume: Path
    """A NIfTI file or a DICOM folder: absolute, or relative to the description."""
    slope: float | None = None
    intercept: float | None = None
    spacing: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    """In mm, between slices, rows and columns: a NIfTI file's third, second and first axes."""
    orientation: tuple[float, float, float, float, float, float] | None = None
    """As DICOM's Image Orientation (Patient). Slices follow the cross product of its vectors."""
    series: int | None = None
    """The Series Number to read from a DICOM folder. The other keys are for NIfTI."""

    @classmethod
    def read(cls, path: Path) -> Self:
        with decoding(*_FAULT):
            try:
                found = cls.model_validate_json(path.read_text("utf-8-sig"))
            except ValidationError as error:
                keys = {str(fault["loc"][0]) for fault in error.errors() if fault["loc"]}
                raise Fault(*_FAULT, ", ".join(sorted(keys)) or "not a JSON object") from None
        volume = path.parent / found.volume
        given = set(found.model_dump(exclude_none=True)) - {"volume"}
        if unused := given & {"series"} if is_nifti(volume) else given - {"series"}:
            raise Fault(*_FAULT, f"{', '.join(sorted(unused))}: not for this format")
        return found.model_copy(update={"volume": volume})

    def write(self, path: Path) -> None:
        """The name must end in `.ct.json`."""
        path.write_text(self.model_dump_json(exclude_none=True) + "\n", "utf-8")
