"""Why a file cannot be read, told for one file or for a whole table at once."""

import errno
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from radwright.core.errors import Problems, UserError, shown
from radwright.core.progress import progress
from radwright.imaging.threads import in_threads
from radwright.studies.study import Study

_MISSING = "Missing image"
_SUFFIXES = (".png", ".jpg", ".jpeg", ".dcm", ".nii", ".nii.gz", ".json")


class Fault(Exception):
    """Files with the same cause and remedy are listed together, each with its detail.

    A detail may hold counts and sizes, but never text from a header, which may name a patient.
    """

    def __init__(self, cause: str, remedy: str, detail: str = "") -> None:
        self.cause, self.remedy, self.detail = cause, remedy, detail

    def at(self, place: str) -> str:
        return f"{place} ({self.detail})" if self.detail else place


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Tell the user what is wrong with `path`, if anything is."""
    try:
        with _access():
            yield
    except Fault as fault:
        raise UserError(f"{fault.at(str(path))}: {fault.cause}. {fault.remedy}") from None


@contextmanager
def decoding(cause: str, remedy: str, detail: str = "") -> Iterator[None]:
    """Decoders raise all kinds of errors on a damaged file, and their words may quote it."""
    try:
        with _access():
            yield
    except (Fault, MemoryError, ImportError):
        raise
    except Exception:
        raise Fault(cause, remedy, detail) from None


def check_files(
    studies: Sequence[Study], problems: Problems, check: Callable[[Path], object], task: str
) -> None:
    """Run `check` once on each path, and add its fault for every row that names the path."""

    def fault_of(name: str) -> Fault | None:
        try:
            with _access():
                check(Path(name))
        except Fault as fault:
            return Fault(fault.cause, fault.remedy, fault.detail)  # its traceback holds pixels
        return None

    files = distinct_files(studies)
    faults = {}
    with progress(task, len(files)) as advance:
        for file, found in zip(files, in_threads(fault_of, files), strict=True):
            if found:
                faults[file] = found
            advance(1)

    for study in studies:
        if not study.image_names:
            problems.add("No image", "Name one, or remove the row.", study.place)
        for name, path in zip(study.image_names, study.images, strict=True):
            if found := faults.get(str(path)):
                is_a_path = found.cause != _MISSING or name.lower().endswith(_SUFFIXES)
                place = f"{study.place}: {name if is_a_path else shown(name)}"
                problems.add(found.cause, found.remedy, found.at(place if study.row else name))


def distinct_files(studies: Sequence[Study]) -> list[str]:
    """The paths as text, which takes a third of the memory."""
    return list(dict.fromkeys(str(path) for study in studies for path in study.images))


def missing(detail: str = "") -> Fault:
    remedy = (
        "Check the path. In a table it is relative to the table, and | joins views. "
        "In ReXrank's JSON it is relative to --image-root."
    )
    return Fault(_MISSING, remedy, detail)


@contextmanager
def _access() -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise Fault("Unreadable image", "Check its permissions.") from None
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP):
            raise missing() from None
        raise
