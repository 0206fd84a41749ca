"""The training loop, for every model and every objective."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from radwright.core.errors import UserError
from radwright.core.progress import note, progress
from radwright.models.interface import ReportModel
from radwright.training.batches import batches_by_length
from radwright.training.objectives import Objective
from radwright.training.optimizer import Optimizer
from radwright.training.settings import LoopSettings
from radwright.training.validation import LOSS, SCORE, Validation

Figures = dict[str, float]

_FAR_HIGHER_LOSS = 1.5
_STEPS_BETWEEN_LOSS_CHECKS = 100
_SHOWN = {
    "loss": "loss",
    "rewards/chosen": "reward chosen",
    "rewards/rejected": "rejected",
    "drift/chosen": "drift chosen",
    "drift/sub_preferred": "sub-preferred",
    LOSS: "val loss",
    "val/rouge_l_stemmed": "ROUGE-L",
    "val/abnormal_f1": "abnormal F1",
    "val/clinical_errors": "errors",
    "val/unfaithful_rate": "flagged",
}


@dataclass(frozen=True)
class Outcome:
    history: list[Figures]
    """Mean training figures between checks, with each check's validation scores."""
    kept: Figures
    """The entry of the history whose weights the model now has."""


def fit(
    model: ReportModel[Any],
    objective: Objective,
    settings: LoopSettings,
    validation: Validation | None,
    seed: int,
    *,
    refining: bool = False,
) -> Outcome:
    """Train, and leave the model with its best weights on validation, or else with its last.

    A model that is `refining` already writes well, and gets its starting weights back if every
    check scores below them.
    """
    history: list[Figures] = []
    kept: Figures = {}
    best_state: dict[str, Tensor] = {}
    if validation and refining:
        history.append({"epoch": 0} | validation())
        first_state = _trained_state(model)
        note(_describe(history[0], settings.epochs))

    for figures in _train(model, objective, settings, seed):
        if not math.isfinite(figures["loss"]):
            if not best_state:
                raise UserError(
                    "Training diverged: the loss is not finite. Lower the learning rate."
                )
            note("Training diverged, and stops here. A lower learning rate may do better.")
            break
        if validation is None:
            kept = figures
        else:
            figures |= validation()
            if not kept or _is_better(figures, kept, refining):
                kept, best_state = figures, _trained_state(model)
        history.append(figures)
        note(_describe(figures, settings.epochs))
        if validation and settings.patience and _idle_checks(history, kept) >= settings.patience:
            note(f"Stopping early: {settings.patience} checks in a row were no better.")
            break

    if validation and refining and history[0][SCORE] > kept[SCORE]:
        kept, best_state = history[0], first_state
    model.load_state_dict(best_state, strict=False)
    model.eval()
    note(f"Keeping epoch {kept['epoch']:g}.")
    return Outcome(history, kept)


def _train(
    model: ReportModel[Any], objective: Objective, settings: LoopSettings, seed: int
) -> Iterator[Figures]:
    """Pause at each check, with the mean figures since the one before."""
    rng = np.random.default_rng(seed)
    epoch_steps = math.ceil(len(objective.lengths) / settings.batch_size)
    checks = min(settings.checks_per_epoch, epoch_steps)
    optimizer = Optimizer(model, settings, epoch_steps)
    for epoch in range(settings.epochs):
        batches = batches_by_length(objective.lengths, settings.batch_size, rng)
        for check in range(checks):
            start, end = (epoch_steps * n // checks for n in (check, check + 1))
            task = f"Epoch {epoch + 1} of {settings.epochs}"
            figures = _take_steps(model, objective, optimizer, batches[start:end], task)
            if end == epoch_steps:
                objective.end_epoch()
            yield {"epoch": round(epoch + (check + 1) / checks, 2)} | figures


def _take_steps(
    model: ReportModel[Any],
    objective: Objective,
    optimizer: Optimizer,
    batches: Sequence[Sequence[int]],
    task: str,
) -> Figures:
    model.train(objective.stochastic)
    sums: dict[str, Tensor] = {}  # left on the device, so that few steps wait for it
    with progress(task, len(batches)) as advance:
        for step, batch in enumerate(batches, 1):
            with model.device.autocast():
                figures = objective(batch)
            optimizer.step(figures["loss"])
            for name, value in figures.items():
                sums[name] = sums.get(name, 0) + value.detach() * len(batch)
            advance(1)
            if step % _STEPS_BETWEEN_LOSS_CHECKS == 0 and not sums["loss"].isfinite():
                break
    return {name: total.item() / sum(map(len, batches)) for name, total in sums.items()}


def _is_better(new: Figures, kept: Figures, refining: bool) -> bool:
    # Early babble can name findings by luck, which must not outlast learning to write.
    if not refining and kept[LOSS] > _FAR_HIGHER_LOSS * new[LOSS]:
        return True
    # Normal reports all score 0, so the loss breaks ties.
    return (new[SCORE], -new[LOSS]) > (kept[SCORE], -kept[LOSS])


def _idle_checks(history: Sequence[Figures], kept: Figures) -> int:
    """How many checks have passed since the kept one, or since the lowest loss if that is later."""
    lowest = min(history, key=lambda figures: figures[LOSS])
    return len(history) - 1 - max(history.index(kept), history.index(lowest))


def _trained_state(model: ReportModel[Any]) -> dict[str, Tensor]:
    parameters = model.named_parameters(remove_duplicate=False)
    frozen = {name for name, weights in parameters if not weights.requires_grad}
    return {
        name: tensor.to("cpu", copy=True)
        for name, tensor in model.state_dict().items()
        if name not in frozen
    }


def _describe(figures: Mapping[str, float], epochs: int) -> str:
    shown = [f"{label} {figures[name]:.3f}" for name, label in _SHOWN.items() if name in figures]
    return f"Epoch {figures['epoch']:g}/{epochs}: {', '.join(shown)}"
