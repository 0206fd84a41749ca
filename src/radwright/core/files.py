"""Outputs that appear whole or not at all, and replace nothing unasked."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from radwright.core.errors import UserError

StrPath = str | os.PathLike[str]

UNFINISHED = ".unfinished"
"""How the name of a folder ends that keeps an interrupted command's progress."""

_DRAFT = ".radwright-draft"


def as_paths(paths: StrPath | Sequence[StrPath]) -> list[str]:
    """One path or several, as a list that is not empty."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not listed:
        raise UserError("No input was given. Name at least one file.")
    return [os.fspath(path) for path in listed]


def claim_file(path: StrPath, inputs: Iterable[StrPath] = (), *, overwrite: bool) -> Path:
    """Check, before any work is done, that a file may be written at `path`."""
    path = Path(path)
    if path.resolve() in {Path(source).resolve() for source in inputs}:
        raise UserError(f"{path} is an input. Name another file to write.")
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists. Choose another name, or pass --overwrite.")
    _check_writable(path)
    return path


def claim_folder(path: StrPath, *, overwrite: bool, marker: str) -> Path:
    """Check that a folder may be written at `path`.

    `marker` is a file that such a folder always holds. A folder without it is somebody else's,
    and is never replaced.
    """
    path = Path(path)
    if path.is_file():
        raise UserError(f"{path} is a file. Name a folder to write.")
    if path.is_dir() and any(f.name != UNFINISHED and f.suffix != _DRAFT for f in path.iterdir()):
        if not (path / marker).exists():
            raise UserError(f"{path} holds other files. Name a new or empty folder.")
        if not overwrite:
            raise UserError(f"{path} exists. Choose another name, or pass --overwrite.")
    _check_writable(path)
    return path


def _check_writable(path: Path) -> None:
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"{path} cannot be written: {folder} is not a writable folder.")


@contextmanager
def atomic(path: Path, mode: int | None = None) -> Iterator[Path]:
    """Yield a draft path for a file or folder, which takes the place of `path` on success.

    It gets the permissions `mode`, or else those of what it replaces.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_beside(path) as scratch:
        draft = Path(scratch, path.name)
        try:
            yield draft
        except Exception as error:  # libraries in Rust have their own errors for a full disk
            if not isinstance(error, UserError) and (
                code := re.search(r"\(os error (\d+)\)", str(error))
            ):
                raise OSError(int(code[1]), os.strerror(int(code[1])), str(path)) from None
            raise
        if mode is not None:
            draft.chmod(mode)
        elif path.exists():
            shutil.copymode(path, draft)  # what the user made private stays so
        for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
            with file.open("r+b") as written:
                os.fsync(written)
        replaced = Path(scratch, f"{path.name}.replaced")
        try:
            if path.is_dir():  # a rename cannot replace a folder that holds files
                path.rename(replaced)
            draft.replace(path)
        finally:
            if replaced.exists() and not path.exists():
                replaced.rename(path)


def remove_whole(path: Path) -> None:
    """A kill leaves all of a folder or none, and never half a checkpoint."""
    if path.exists():
        with _scratch_beside(path) as scratch:
            path.rename(Path(scratch, path.name))


def remove_drafts(folder: Path, name: str | None = None) -> None:
    """Those that a killed process left in a folder: of the file of this name, or of all."""
    for scratch in folder.glob(f".{escape(name) if name else '*'}.{'?' * 8}{_DRAFT}"):
        shutil.rmtree(scratch, ignore_errors=True)


def _scratch_beside(path: Path) -> TemporaryDirectory[str]:
    return TemporaryDirectory(_DRAFT, f".{path.name}.", path.parent)


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as draft:
        text = json.dumps(content, indent=2, ensure_ascii=False, default=str)
        draft.write_text(text + "\n", "utf-8")
