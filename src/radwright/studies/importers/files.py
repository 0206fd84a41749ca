"""Reading the kinds of file that data sets come in."""

import json
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from radwright.core.errors import UserError
from radwright.studies.table_files import column_name, read_table

_MOST_MEMBER_BYTES = 20_000_000  # Open-i's images, the largest that are read, have under 1 MB
_DAMAGE = (OSError, EOFError, zlib.error, tarfile.TarError, zipfile.BadZipFile)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a file's faults into messages."""
    try:
        yield
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Use the file as it was downloaded.") from None
    except _DAMAGE as error:
        if cause := getattr(error, "strerror", None):
            raise UserError(f"{path} cannot be read: {cause}. Check the path.") from None
        raise _damaged(path) from None


def read_json(path: Path) -> Any:
    with reading(path):
        text = path.read_text("utf-8-sig")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path}, line {error.lineno} is not JSON. Check the format, or download it again."
        ) from None


def read_lines(path: Path) -> list[str]:
    """Stripped lines, blank ones too. Only a line feed ends one, as `wc -l` counts them."""
    with reading(path), path.open(encoding="utf-8-sig", newline="\n") as file:
        return [line.strip() for line in file]


def read_rows(path: Path, *headers: str) -> Iterator[tuple[str, ...]]:
    """Each row's cells under these headers, all of which the table must have."""
    names = [column_name(header) for header in headers]
    if path.suffix in (".gz", ".json"):
        columns = _read_columns(path, names)
    else:
        columns = read_table(path, names).columns
    if absent := [header for header in headers if column_name(header) not in columns]:
        raise UserError(
            f"{path} has no column {', '.join(absent)}. Use the file as it was downloaded."
        )
    return zip(*(columns[name] for name in names), strict=True)


def read_members(path: Path, pattern: str) -> Iterator[tuple[PurePosixPath, bytes]]:
    """The files of a folder, zip or tar archive whose paths end in a glob pattern.

    In a folder the pattern starts at the top.
    """
    read = _folder_members if path.is_dir() else _zip if path.suffix.lower() == ".zip" else _tar
    with reading(path):
        yield from read(path, pattern)


def _folder_members(path: Path, pattern: str) -> Iterator[tuple[PurePosixPath, bytes]]:
    for file in path.glob(pattern):
        with reading(file):
            _check_size(file, file.stat().st_size)
            yield PurePosixPath(file.as_posix()), file.read_bytes()


def _zip(path: Path, pattern: str) -> Iterator[tuple[PurePosixPath, bytes]]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if (name := PurePosixPath(member.filename)).match(pattern):
                _check_size(f"{path}: {name}", member.file_size)
                yield name, archive.read(member)


def _tar(path: Path, pattern: str) -> Iterator[tuple[PurePosixPath, bytes]]:
    with tarfile.open(path) as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            if not (member.isfile() or member.isdir()) or _leaves_archive(member.name):
                raise UserError(
                    f"{path} holds a link, or a path that leaves the archive: {member.name!r}. "
                    "Delete it, and download it from a source that you trust."
                )
            _check_size(f"{path}: {name}", member.size)
            if name.match(pattern) and (file := archive.extractfile(member)):
                yield name, file.read()
        # gzip's checksum lies past the last member.
        while archive.fileobj and archive.fileobj.read(1 << 20):
            pass


def _leaves_archive(name: str) -> bool:
    """On any system: Windows also has drives, and takes a backslash for a slash."""
    paths = [PureWindowsPath(part) for part in (name, PurePosixPath(name).name)]
    return any(path.anchor or ".." in path.parts for path in paths)


def _read_columns(path: Path, names: Sequence[str]) -> dict[str, list[str]]:
    """Of gzipped CSV, or of JSON Lines that go by the suffix .json."""
    import polars as pl

    try:
        with reading(path):
            if path.suffix == ".gz":
                frame = pl.read_csv(path.read_bytes(), infer_schema=False)
            else:
                frame = pl.read_ndjson(path.read_bytes(), infer_schema_length=None).cast(pl.String)
    except pl.exceptions.PolarsError:
        raise _damaged(path) from None
    columns = {column_name(column.name): column for column in frame.iter_columns()}
    return {name: columns[name].fill_null("").to_list() for name in names if name in columns}


def _check_size(place: object, size: int) -> None:
    if size > _MOST_MEMBER_BYTES:
        raise UserError(
            f"{place} has {size:,} bytes, and the limit is {_MOST_MEMBER_BYTES:,}. "
            "Use the data set as it was published."
        )


def _damaged(path: Path) -> UserError:
    return UserError(
        f"{path} is damaged, cut short or of another kind. Delete it and download it again."
    )
