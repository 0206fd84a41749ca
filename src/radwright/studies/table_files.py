"""Tables on disk, in the format that the suffix names. Every cell is read as text."""

import csv
import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from radwright.core.errors import UserError
from radwright.core.files import StrPath, atomic, claim_file
from radwright.studies.limits import MOST_CHARACTERS, too_long

SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
LIST_SEPARATOR = "|"

_ROWS_SEARCHED_FOR_HEADER = 20
# A spreadsheet runs such a cell as a formula unless an apostrophe comes first. Apostrophes that
# are already there count too, so that taking one off always restores the text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

_Grid = Iterable[tuple[int, Sequence[Any]]]
Record = Mapping[str, Any]


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, list[str]]
    """Stripped cells by column name, such as `patient_id` for the header "Patient ID"."""
    row_numbers: list[int]
    """As a spreadsheet shows them, for messages."""

    def column(self, name: str) -> list[str]:
        """A column's cells, all empty if there is no such column."""
        return self.columns.get(name) or [""] * len(self.row_numbers)


def column_name(header: str) -> str:
    return re.sub(r"[\s_-]+", "_", header.strip().lower())


def read_table(path: StrPath, expected: Collection[str]) -> Table:
    """Read a table whose header is the row that names most of the `expected` columns."""
    path = Path(path)
    read = _READERS[_suffix(path)]
    try:
        # Tuples of text drop out of the garbage collector's rounds, as lists would not.
        rows = [(number, tuple(map(_cell_text, cells))) for number, cells in read(path, expected)]
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8 (CSV UTF-8).") from None

    rows = [row for row in rows if any(row[1])]
    matches = [_count_expected(cells, expected) for _, cells in rows[:_ROWS_SEARCHED_FOR_HEADER]]
    if not any(matches):
        raise UserError(
            f"{path} has no header row with any of: {', '.join(expected)}. Add one, or rename its "
            "columns. Cells are parted by commas, semicolons or tabs."
        )
    (_, header), *rows = rows[matches.index(max(matches)) :]
    rows = [row for row in rows if row[1] != header]
    if not rows:
        raise UserError(f"{path} has a header but no rows.")

    width = max(place for place, name in enumerate(header) if name) + 1
    if too_wide := [str(number) for number, cells in rows if any(cells[width:])]:
        raise UserError(
            f"{path} has more cells than headers in row {', '.join(too_wide)}. "
            "Quote the cells that hold the separator, or name the extra column."
        )
    columns: dict[str, list[str]] = {}
    for place, name in enumerate(map(column_name, header)):
        if name in columns and name in expected:
            raise UserError(f"{path} has two columns named {name}. Remove or rename one.")
        columns[name] = [cells[place] if place < len(cells) else "" for _, cells in rows]
    table = Table(path, columns, [number for number, _ in rows])
    _check_lengths(table, expected)
    return table


def claim_table(path: StrPath | None, inputs: Iterable[StrPath], *, overwrite: bool) -> Path | None:
    """Check, before any work is done, that a table may be written at `path`, if there is one."""
    if path is None:
        return None
    _suffix(Path(path))
    return claim_file(path, inputs, overwrite=overwrite)


def write_table(path: Path, records: Sequence[Record]) -> None:
    """Write records that share their keys. Formats without lists get them joined with `|`."""
    write = _WRITERS[_suffix(path)]
    with atomic(path) as draft:
        write(draft, records)


def write_csv(file: TextIO, records: Sequence[Record], separator: str = ",") -> None:
    plain, quoted = (
        csv.writer(file, delimiter=separator, lineterminator="\n", quoting=quoting)
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    )
    for row in _flat_rows(records):
        cells = [f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row]
        # Minimal quoting can leave a lone carriage return bare, and readers end the row there.
        has_return = any(isinstance(cell, str) and "\r" in cell for cell in cells)
        (quoted if has_return else plain).writerow(cells)


def _suffix(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"{path} is not a table. Use one of: {' '.join(SUFFIXES)}")
    return path.suffix.lower()


def _check_lengths(table: Table, expected: Collection[str]) -> None:
    """Other columns are left alone: they may hold anything, such as an image's bytes."""
    for name in expected:
        for row, cell in zip(table.row_numbers, table.columns.get(name, []), strict=False):
            if len(cell) > MOST_CHARACTERS:
                raise too_long(f"{table.path}, row {row}, column {name}")


def _count_expected(cells: Iterable[str], expected: Collection[str]) -> int:
    return sum(column_name(cell) in expected for cell in cells)


def _cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list):
        return LIST_SEPARATOR.join(map(_cell_text, cell))
    if cell is None or cell != cell:  # NaN is how pandas saves a gap
        return ""
    # One gap also turns a whole column of ids into floats.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _read_delimited(path: Path, expected: Collection[str]) -> _Grid:
    number = 0
    with path.open(encoding="utf-8-sig", newline="") as file:
        top = [file.readline(MOST_CHARACTERS) for _ in range(_ROWS_SEARCHED_FOR_HEADER)]
        separator = max(
            "\t,;" if _suffix(path) == ".tsv" else ",;\t",
            key=lambda mark: _count_expected(
                (cell.strip().strip('"') for line in top for cell in line.split(mark)), expected
            ),
        )
        file.seek(0)
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for number, cells in enumerate(reader, 1):
                yield number, [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in cells]
        except csv.Error as error:
            place = f"{path}, row {number + 1}"
            if "field limit" in str(error):  # the reader's own, a little above ours
                raise too_long(place) from None
            raise UserError(f"{place}: {error}. Look for a stray or unclosed quote.") from None


def _read_json_lines(path: Path, expected: Collection[str]) -> _Grid:
    records = {}
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    records[number] = {**json.loads(line)}
                except (json.JSONDecodeError, TypeError):
                    raise UserError(
                        f"{path}, line {number} is not a JSON object. Write one object a line."
                    ) from None
    keys = list({key: None for record in records.values() for key in record})
    return [(0, keys), *((n, [record.get(key) for key in keys]) for n, record in records.items())]


def _read_parquet(path: Path, expected: Collection[str]) -> _Grid:
    import polars as pl

    try:
        frame = pl.read_parquet(path.read_bytes())
    except pl.exceptions.PolarsError:
        raise UserError(f"{path} is not a whole Parquet file. Export it again.") from None
    return list(enumerate([frame.columns, *frame.rows()]))


def _read_workbook(path: Path, expected: Collection[str]) -> _Grid:
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheet = book.load_sheet(0, header_row=None, skip_rows=0, dtypes="string")
    except fastexcel.FastExcelError:
        raise UserError(f"{path} is not a whole xlsx workbook. Save it again.") from None
    return list(enumerate(sheet.to_polars().rows(), 1))


def _flat_rows(records: Sequence[Record]) -> Iterable[list[Any]]:
    yield list(records[0])
    for record in records:
        yield [_cell_text(cell) if isinstance(cell, list) else cell for cell in record.values()]


def _write_delimited(path: Path, records: Sequence[Record]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, records, "\t" if _suffix(path) == ".tsv" else ",")


def _write_json_lines(path: Path, records: Sequence[Record]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _write_parquet(path: Path, records: Sequence[Record]) -> None:
    import polars as pl

    pl.DataFrame(records, infer_schema_length=None).write_parquet(path)


def _write_workbook(path: Path, records: Sequence[Record]) -> None:
    from xlsxwriter import Workbook

    with Workbook(path, {"in_memory": True}) as book:  # no report text in a shared temp folder
        sheet = book.add_worksheet()
        for row, cells in enumerate(_flat_rows(records)):
            for column, cell in enumerate(cells):
                write = sheet.write_string if isinstance(cell, str) else sheet.write
                if write(row, column, cell) != 0:
                    raise UserError(
                        f"Row {row + 1} is past xlsx's size limits. Write .csv instead."
                    )


_READERS: dict[str, Callable[[Path, Collection[str]], _Grid]] = {
    ".csv": _read_delimited,
    ".tsv": _read_delimited,
    ".jsonl": _read_json_lines,
    ".parquet": _read_parquet,
    ".xlsx": _read_workbook,
}
_WRITERS: dict[str, Callable[[Path, Sequence[Record]], None]] = {
    ".csv": _write_delimited,
    ".tsv": _write_delimited,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
