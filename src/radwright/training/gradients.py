"""One batch's gradient, from any number of processes and passes."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from radwright.core import processes
from radwright.training.objectives import Objective
from radwright.training.optimizer import Optimizer


class _Pass(nn.Module):
    """DDP watches a module's `forward`, and an objective calls several methods of its model."""

    def __init__(self, objective: Objective) -> None:
        super().__init__()
        self.model = objective.model
        self._objective = objective

    def forward(self, samples: Sequence[int]) -> tuple[Tensor, dict[str, Tensor]]:
        with self.model.device.autocast():
            figures = self._objective(samples)
        return figures["loss"], {name: value.detach() for name, value in figures.items()}


class Gradients:
    """Each part of a batch counts by its samples, so the split changes only the rounding."""

    def __init__(self, objective: Objective, optimizer: Optimizer, passes: int) -> None:
        self._objective, self._optimizer, self._passes = objective, optimizer, passes
        self._pass: nn.Module = _Pass(objective)
        if processes.count() > 1:
            self._pass = DistributedDataParallel(
                self._pass, init_sync=False, forward_sync_buffers=False, find_unused_parameters=True
            )

    def accumulate(self, batch: Sequence[int], upcoming: Sequence[int]) -> dict[str, Tensor]:
        """Add the batch's gradient, and return each figure's sum over all its samples."""
        parts = self._own_parts(batch)
        following = [*parts[1:], *self._own_parts(upcoming)[:1], []]
        sums: dict[str, Tensor] = {}
        with processes.own_randomness():
            for number, part in enumerate(parts, 1):
                self._objective.prefetch(following[number - 1])
                with self._exchanging(number == len(parts)):
                    # The others wait for a process with no samples, so it runs one at no weight.
                    loss, figures = self._pass(part or batch[:1])
                    self._optimizer.backward(loss * (len(part) * processes.count() / len(batch)))
                sums = {name: sums.get(name, 0) + v * len(part) for name, v in figures.items()}
        return dict(zip(sums, processes.summed(torch.stack([*sums.values()])), strict=True))

    def _own_parts(self, batch: Sequence[int]) -> list[Sequence[int]]:
        """They are dealt in turn, as a batch is sorted by length."""
        count = processes.count()
        step = count * min(self._passes, -(-len(batch) // count))
        return [batch[start::step] for start in range(processes.rank(), step, count)]

    def _exchanging(self, now: bool) -> AbstractContextManager[None]:
        if isinstance(self._pass, DistributedDataParallel) and not now:
            return self._pass.no_sync()
        return nullcontext()
