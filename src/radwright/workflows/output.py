"""The output of a command that can be interrupted, and the progress that is kept for it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout

from radwright.core import processes
from radwright.core.cache import code_digest, digest
from radwright.core.errors import UserError
from radwright.core.files import UNFINISHED, StrPath, atomic, remove_drafts
from radwright.core.journal import Journal
from radwright.core.progress import note


class Claim(Protocol):
    def __call__(self, path: StrPath, /, *, overwrite: bool) -> object:
        """Refuse a path that may not be written."""


class Output:
    """Each command's journal has a folder of its own, so a mistyped one destroys no progress.

    All of them go once a command finishes.
    """

    def __init__(
        self, path: StrPath, claim: Claim, *, overwrite: bool, holds_progress: bool = False
    ) -> None:
        """`holds_progress` is for a folder that is filled bit by bit, and not replaced whole."""
        self.path, self._claim, self._overwrite = Path(path), claim, overwrite
        place = self.path.resolve()
        beside = place.parent / f".{place.name}{UNFINISHED}"
        self._progress = place / UNFINISHED if holds_progress else beside
        self._writer = self._progress / "writer"
        """Names the command that has begun to write the output."""
        self._command = ""
        processes.from_first(lambda: claim(path, overwrite=overwrite or self._writer.exists()))

    @contextmanager
    def journal(self, *command: Any) -> Iterator[Journal]:
        """`command` is all that the output depends on."""
        self._command = digest(code_digest(), command)
        if len(set(processes.from_each(self._command))) > 1:
            raise UserError(
                "The processes differ in their command, data or model. Start all of them alike."
            )
        with ExitStack() as stack:
            processes.from_first(lambda: stack.enter_context(self._keeping_progress()))
            yield Journal(self._progress / self._command)

    def begin(self, clear: Callable[[], object] = lambda: None) -> None:
        """From here on, what stands at the output is this command's. `clear` makes that so."""

        def take() -> None:
            if not self._is_ours():
                self._writer.unlink(missing_ok=True)
                clear()
                with atomic(self._writer) as draft:
                    draft.write_text(self._command)

        processes.from_first(take)

    def write(self, writer: Callable[[Path], object]) -> None:
        self.begin()
        processes.from_first(lambda: writer(self.path))

    def _is_ours(self) -> bool:
        return self._writer.exists() and self._writer.read_text() == self._command

    @contextmanager
    def _keeping_progress(self) -> Iterator[None]:
        made = [folder for folder in self._progress.parents if not folder.exists()]
        self._progress.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(self._progress / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"Another command is writing {self.path}. Wait for it, or choose another name."
            ) from None
        keeps = True
        try:
            self._take_stock()
            yield
            self._writer.unlink(missing_ok=True)
            keeps = False
        except BaseException as error:
            keeps = self._writer.exists() or any(self._progress.glob("*/*.safetensors"))
            if keeps and isinstance(error, KeyboardInterrupt | OSError):
                note(f"The same command will continue from {self._progress}.")
            raise
        finally:
            lock.release()
            if not keeps:
                shutil.rmtree(self._progress, ignore_errors=True)
                with suppress(OSError):  # one that holds the output stays
                    for folder in made:
                        folder.rmdir()

    def _take_stock(self) -> None:
        if (self._progress / self._command).exists():
            note(f"Continuing from {self._progress}.")
        elif any(self._progress.glob("*/*.safetensors")):
            note(
                f"{self._progress} holds progress with another table, image, model, setting or "
                "release, which is not used."
            )
        self._claim(self.path, overwrite=self._overwrite or self._is_ours())
        place = self.path.resolve()
        remove_drafts(place.parent, place.name)
        remove_drafts(self._progress / self._command)
