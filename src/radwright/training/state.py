"""Where a training stands: all that it needs to go on after an interruption."""

import time
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from radwright.core import processes
from radwright.core.journal import Entry, Tensors
from radwright.models.interface import ReportModel
from radwright.training.optimizer import Optimizer
from radwright.training.selection import Figures

_LEAST_SECONDS_BETWEEN_SAVES = 10.0
_WORK_PER_SAVE = 50  # so saving takes about 2% of the time, whatever the model and the disk


@dataclass
class Position:
    step: int = 0
    checks: int = 0
    """How many have been made, not counting one before the first step."""
    history: list[Figures] = field(default_factory=list)
    kept: int | None = None
    """The best check's place in the history."""
    finished: bool = False


class TrainingState:
    def __init__(self, model: ReportModel[Any], optimizer: Optimizer, entry: Entry) -> None:
        self._model, self._optimizer, self._entry = model, optimizer, entry
        self._next_save = time.monotonic() + _LEAST_SECONDS_BETWEEN_SAVES
        self.position = Position()
        self.best: Tensors = {}
        """The weights at the kept check."""
        self.sums: Tensors = {}
        """Of each figure since the last check. On the device, so that few steps wait for it."""

    def resume(self) -> bool:
        if not (saved := self._entry.resume()):
            return False
        record, groups = saved
        self.position = Position(**record["position"])
        self._model.load_state_dict(groups["weights"], strict=False)
        if not self.position.finished:
            self._optimizer.restore(record["scaler"], groups["moments"])
            self.best = groups["best"]
            place = self._model.device.place
            self.sums = {name: torch.tensor(v, device=place) for name, v in record["sums"].items()}
        return True

    def save_if_due(self) -> None:
        start = time.monotonic()
        if start < self._next_save:
            return
        scaler, moments = self._optimizer.state()
        sums = {name: total.item() for name, total in self.sums.items()}
        self._entry.write(
            {"position": vars(self.position), "scaler": scaler, "sums": sums},
            weights=trained_tensors(self._model),
            moments=moments,
            best=self.best,
        )
        end = time.monotonic()
        self._next_save = end + max(_WORK_PER_SAVE * (end - start), _LEAST_SECONDS_BETWEEN_SAVES)

    def finish(self, weights: Tensors) -> None:
        self._model.load_state_dict(weights, strict=False)
        self.position.finished = True
        self._entry.write({"position": vars(self.position)}, weights=trained_tensors(self._model))

    def level(self) -> None:
        """Give every process the first one's tensors, as batch norms drift apart."""
        processes.copy_from_first(trained_tensors(self._model).values())


def trained_tensors(model: ReportModel[Any]) -> dict[str, Tensor]:
    """The weights that training changes, each under one name, and the buffers."""
    trained = {name for name, weights in model.named_parameters() if weights.requires_grad}
    others = {name for name, _ in model.named_parameters(remove_duplicate=False)} - trained
    return {name: tensor for name, tensor in model.state_dict().items() if name not in others}


def parameter_values(model: ReportModel[Any]) -> Tensors:
    """Whole, even where the model is sharded."""
    state = model.state_dict()
    return {name: state[name] for name, _ in model.named_parameters()}


def copied_weights(model: ReportModel[Any]) -> Tensors:
    return {name: tensor.to("cpu", copy=True) for name, tensor in trained_tensors(model).items()}
