"""Pairs as a conversational preference data set, which TRL's `DPOTrainer` reads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from radwright.core.errors import Problems, UserError
from radwright.imaging.faults import missing
from radwright.preferences.pair import Pair
from radwright.studies.study import Study, section_columns
from radwright.studies.table_files import write_table

_NESTED_FORMATS = (".jsonl", ".parquet")
_PICTURES = (".png", ".jpg", ".jpeg")


def check_for_trl(output: Path | None, table: Path, studies: Sequence[Study], reads: str) -> Path:
    """Check, before any pair is built, that TRL will be able to read them from `output`."""
    if output is None or output.suffix.lower() not in _NESTED_FORMATS:
        raise UserError("TRL's conversations need an output that ends in .jsonl or .parquet.")
    if reads == "ct":
        raise UserError(f"{table} holds CT volumes, which TRL cannot read. Use radwright align.")
    if reads == "xray":
        if not any(study.images for study in studies):
            raise UserError(f"{table} names no images. Add them, or pass --task summary.")
        problems = Problems(table)
        for study in studies:
            if not study.images:
                problems.add("No image", "Name one, or remove the row.", study.place)
            elif any(path.suffix.lower() not in _PICTURES for path in study.images):
                remedy = "TRL reads no DICOM. Convert it, or use radwright align."
                problems.add("Not a .png or .jpg file", remedy, study.place)
            elif not all(path.is_file() for path in study.images):
                fault = missing()
                problems.add(fault.cause, fault.remedy, study.place)
        problems.raise_if_any()
    return output


def write_for_trl(
    path: Path, pairs: Sequence[Pair], studies: Sequence[Study], reads: str, section: str
) -> None:
    # With no id, `align --pairs` refuses the file instead of taking its messages for reports.
    by_id = {study.id: study for study in studies}
    records = [
        {
            **_question(by_id[pair.id], reads, section),
            "chosen": _turn("assistant", pair.chosen),
            "rejected": _turn("assistant", pair.rejected),
        }
        for pair in pairs
    ]
    write_table(path, records)


def _question(study: Study, reads: str, section: str) -> dict[str, Any]:
    request = f"Write the {' and '.join(section_columns(section))}"
    if reads == "text":
        return {"prompt": _turn("user", f"Findings:\n{study.findings}\n{request}.")}
    # TRL puts a placeholder for each image before the text.
    return {
        "images": [str(path.resolve()) for path in study.images],
        "prompt": _turn("user", f"{request} for this chest X-ray."),
    }


def _turn(role: str, text: str) -> list[dict[str, str]]:
    return [{"role": role, "content": text}]
