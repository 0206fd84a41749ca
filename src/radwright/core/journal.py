"""What a command has done so far, kept so that the same command can continue.

A command resumes by running again from its start. Each slow step first looks for its entry, which
is named after all that the step depends on.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from radwright.core import processes
from radwright.core.cache import digest
from radwright.core.errors import UserError
from radwright.core.files import atomic
from radwright.core.progress import progress

Item = TypeVar("Item")
Tensors = dict[str, Tensor]
Saved = tuple[Any, dict[str, Tensors]]

_RANDOM = "random"


@dataclass(frozen=True)
class Entry:
    """A JSON record and groups of tensors, with the state of the random generators."""

    path: Path | None = None

    def write(self, record: Any, **groups: Mapping[str, Tensor]) -> None:
        if self.path is None or processes.rank():
            return
        groups[_RANDOM] = {"cpu": torch.get_rng_state()}
        if torch.cuda.is_initialized():
            groups[_RANDOM] = {**groups[_RANDOM], "cuda": torch.cuda.get_rng_state()}
        tensors = {
            f"{group}/{name}": tensor.contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        with atomic(self.path) as draft:
            save_file(tensors, draft, {"record": json.dumps(record), "groups": " ".join(groups)})

    def resume(self) -> Saved | None:
        """What was written, if anything. Random numbers then go on as they would have."""
        saved = processes.from_first(self._read) if self.path else None
        if saved:
            states = saved[1].pop(_RANDOM)
            torch.set_rng_state(states["cpu"])
            if "cuda" in states and torch.cuda.is_initialized():
                torch.cuda.set_rng_state(states["cuda"])
        return saved

    def record(self) -> Any:
        """Only that, or None, as this process finds it."""
        return saved[0] if (saved := self._read()) else None

    def _read(self) -> Saved | None:
        if self.path is None or not self.path.exists():
            return None
        try:
            with safe_open(self.path, "pt") as file:
                header = file.metadata()
                groups: dict[str, Tensors] = {group: {} for group in header["groups"].split()}
                for key in file.keys():  # noqa: SIM118
                    group, _, name = key.partition("/")
                    groups[group][name] = file.get_tensor(key).clone()  # the file will be replaced
        except SafetensorError:
            raise UserError(f"{self.path} is damaged. Delete it to redo that step.") from None
        return json.loads(header["record"]), groups


@dataclass(frozen=True)
class Journal:
    folder: Path | None = None
    """Without one, nothing is kept."""

    def entry(self, depends_on: Callable[[], Any]) -> Entry:
        return Entry(self.folder and self.folder / f"{digest(depends_on())}.safetensors")

    def in_parts(
        self,
        items: Sequence[Item],
        work: Callable[[Sequence[Item]], list[Any]],
        depends_on: Callable[[], Any],
        *,
        size: int,
        task: str,
    ) -> list[Any]:
        """A JSON-like result for each item, worked out and kept `size` at a time."""
        name = self.folder and digest(depends_on())
        results: list[Any] = []
        with progress(task, len(items)) as advance:
            while (done := len(results)) < len(items):
                entry = self.entry(lambda: [name, done])
                if saved := entry.resume():
                    results += saved[0]
                else:
                    results += work(items[done : done + size])
                    entry.write(results[done:])
                advance(len(results) - done)
        return results
