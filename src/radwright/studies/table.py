"""The study table, and the checks that it must pass."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from radwright.core.errors import Problems, UserError, shown
from radwright.core.files import StrPath
from radwright.studies.sections import split_sections
from radwright.studies.splits import SPLITS, link_patients, seeded_split, split_name
from radwright.studies.study import TEXT_FIELDS, Study
from radwright.studies.table_files import LIST_SEPARATOR, Table, read_table

# What R, pandas, databases and spreadsheets write for a missing value.
_GAPS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}
_GAPS |= {"#NAME?", "#VALUE!", "#REF!"}  # what is left of a report that ran as a formula
COLUMNS = (
    "id",
    "patient_id",
    "study_id",
    "split",
    "images",
    *TEXT_FIELDS,
    "text",
    "true_labels",
)


@dataclass(frozen=True)
class StudyTable:
    cells: Table
    """Every column of the file, row for row with `studies`."""
    studies: list[Study]

    @property
    def path(self) -> Path:
        return self.cells.path

    @property
    def knows_patients(self) -> bool:
        """Whether any row has a patient id or a study id. If not, each row is its own patient."""
        return any(self.cells.column("patient_id")) or any(self.cells.column("study_id"))

    def in_split(self, split: str | None) -> list[Study]:
        """The studies of a split that must exist, or all studies for `None`."""
        if split is None:
            return self.studies
        name = split_name(split)
        if studies := [study for study in self.studies if study.split == name]:
            return studies
        present = ", ".join(sorted({shown(study.split) for study in self.studies}))
        raise UserError(f"{self.path} has no rows in split {split!r}. It has: {present}.")


def read_studies(
    path: StrPath, needs: Collection[str] = (), problems: Problems | None = None
) -> StudyTable:
    """Read a study table that has the columns in `needs`.

    Its faults are raised together, or added to `problems` for a caller with more to check.
    """
    table, found = parse_studies(path), problems or Problems(Path(path))
    check_table(table, needs, found)
    if problems is None:
        found.raise_if_any()
    return table


def parse_studies(path: StrPath) -> StudyTable:
    """Unchecked, for a caller that must see the table to know which columns it needs."""
    table = read_table(path, COLUMNS)
    _clear_placeholders(table)
    _add_sections(table)
    ids = table.columns.get("id") or [str(n + 1) for n in range(len(table.row_numbers))]
    patients = link_patients(ids, table.column("patient_id"), table.column("study_id"))
    splits: Iterable[str]
    if "split" in table.columns:
        splits = map(split_name, table.columns["split"])
    elif table.columns.keys().isdisjoint(["id", "patient_id", "study_id"]):
        # Row numbers shift when the table is edited, which would move studies between splits.
        content = zip(*map(table.column, ["images", *TEXT_FIELDS]), strict=True)
        splits = (seeded_split(images or " ".join(texts)) for images, *texts in content)
    else:
        splits = map(seeded_split, patients)
    fields = zip(
        ids,
        patients,
        splits,
        (_items(cell.replace("\\", "/")) for cell in table.column("images")),
        [table.path.parent] * len(ids),
        *map(table.column, TEXT_FIELDS),
        map(_items, table.column("true_labels")),
        table.row_numbers,
        strict=True,
    )
    return StudyTable(table, [Study(*values) for values in fields])


def check_table(table: StudyTable, needs: Collection[str], problems: Problems) -> None:
    check_columns(table.cells, needs, problems)
    check_ids([study.id for study in table.studies], table.cells.row_numbers, problems)
    if "images" in needs and os.name != "nt":
        _check_drives(table.studies, problems)


def check_columns(table: Table, needs: Iterable[str], problems: Problems) -> None:
    present = ", ".join(shown(name.replace("_", " ")) for name in table.columns if name)
    for name in needs:
        if name not in table.columns:
            problems.add("Missing column", f"Add it, or rename one of: {present}.", name)


def check_ids(ids: Collection[str], row_numbers: Iterable[int], problems: Problems) -> None:
    if len(set(ids) - {""}) == len(ids):
        return
    rows_of_id = defaultdict(list)
    for row_id, row in zip(ids, row_numbers, strict=True):
        rows_of_id[row_id].append(row)
    for row in rows_of_id.pop("", []):
        problems.add("Empty id", "Give every row an id.", f"row {row}")
    for row_id, rows in rows_of_id.items():
        if len(rows) > 1:
            place = f"id {shown(row_id)}: rows {', '.join(map(str, rows))}"
            problems.add("Duplicate id", "Give every row an id of its own.", place)


def check_splits(studies: Iterable[Study], problems: Problems) -> None:
    """Find what would drop rows from training unseen, or leak a patient into the test."""
    of_patient = defaultdict(list)
    for study in studies:
        if study.split in SPLITS:
            of_patient[study.patient].append(study)
        else:
            problems.add("Empty or unknown split", "Write train, val or test.", study.place)
    for patient, theirs in of_patient.items():
        if len({study.split for study in theirs}) > 1:
            rows = ", ".join(f"{study.place} ({study.split})" for study in theirs)
            remedy = "Move all of a patient's rows to one split."
            problems.add("Patient in two splits", remedy, f"{shown(patient)}: {rows}")


def _check_drives(studies: Iterable[Study], problems: Problems) -> None:
    """Find paths such as `C:/scans/1.png` and `//server/share/1.png` that lead nowhere here."""
    for study in studies:
        for name in study.image_names:
            may_have_drive = name[1:2] in (":", "/")
            drive = PureWindowsPath(name).drive if may_have_drive else ""
            if drive and not os.access(f"{name[: len(drive)]}/", os.F_OK):
                problems.add(
                    "Path on a Windows drive or network share",
                    "Copy or mount the files, and write their paths relative to the table.",
                    f"{study.place}: {shown(drive)}",
                )


def _clear_placeholders(table: Table) -> None:
    for name in table.columns.keys() & set(COLUMNS) - {"id"}:
        table.columns[name] = ["" if cell in _GAPS else cell for cell in table.columns[name]]


def _add_sections(table: Table) -> None:
    absent = [name for name in TEXT_FIELDS if name not in table.columns]
    if absent and "text" in table.columns:
        reports = [split_sections(text) for text in table.columns["text"]]
        table.columns.update({name: [report[name] for report in reports] for name in absent})


def _items(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, cell.split(LIST_SEPARATOR)))) if cell else ()
