"""A preference pair, and files of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from radwright.core.errors import Problems, UserError, shown
from radwright.core.files import StrPath
from radwright.studies.study import Study
from radwright.studies.table import check_columns
from radwright.studies.table_files import read_table, write_table

_NEEDED_COLUMNS = ("id", "chosen", "rejected")


@dataclass(frozen=True)
class Pair:
    id: str
    """The study that `chosen` describes."""
    chosen: str
    rejected: str
    rejected_id: str = ""
    sub_preferred: str = ""
    """`rejected` without its conflicting sentences."""
    missed: list[str] = field(default_factory=list)
    """Findings that only `chosen` states."""
    invented: list[str] = field(default_factory=list)
    """Findings that only `rejected` states."""
    removed_sentences: list[str] = field(default_factory=list)
    jaccard_distance: float | None = None


def write_pairs(path: Path, pairs: Sequence[Pair]) -> None:
    write_table(path, [vars(pair) for pair in pairs])


def read_pairs(
    path: StrPath, training: Sequence[Study], all_studies: Sequence[Study]
) -> list[Pair]:
    """The texts of a file's pairs, each of which must be about a training study."""
    table = read_table(path, _NEEDED_COLUMNS)
    if "prompt" in table.columns and "id" not in table.columns:
        raise UserError(
            f"{path} is in TRL's format, which names no studies. "
            "Give the pairs that radwright pairs writes without --format trl."
        )
    problems = Problems(path)
    check_columns(table, _NEEDED_COLUMNS, problems)
    problems.raise_if_any()

    columns = map(table.column, (*_NEEDED_COLUMNS, "rejected_id", "sub_preferred"))
    pairs = [Pair(*cells) for cells in zip(*columns, strict=True)]
    ids = {study.id for study in training}
    held_out = {study.id for study in all_studies if study.split != "train"}
    for row, pair in zip(table.row_numbers, pairs, strict=True):
        place = f"row {row}, id {shown(pair.id)}"
        if pair.id not in ids or pair.rejected_id in held_out:
            problems.add("Not a training study of the table", "Remove the pair.", place)
        if not (pair.chosen and pair.rejected):
            problems.add("Empty chosen or rejected text", "Fill it in, or remove the pair.", place)
    problems.raise_if_any()
    return pairs
