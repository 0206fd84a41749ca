"""The training loop, for every model and every objective."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from radwright.core.errors import UserError
from radwright.core.journal import Journal, Tensors
from radwright.core.progress import note, progress
from radwright.core.weights import state_digest
from radwright.models.interface import ReportModel
from radwright.training.batches import batches_by_length
from radwright.training.gradients import Gradients
from radwright.training.objectives import Objective
from radwright.training.optimizer import Optimizer
from radwright.training.selection import Figures, idle_checks, is_better
from radwright.training.settings import LoopSettings
from radwright.training.state import TrainingState, copied_weights, parameter_values
from radwright.training.validation import LOSS, SCORE, Validation

Log = Callable[[Figures, int], None]
"""Takes figures, and the step at which they stand."""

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
    steps: int


@dataclass(frozen=True)
class _Leg:
    """The steps from one check to the next."""

    first_step: int
    batches: Sequence[Sequence[int]]
    epoch: int
    epoch_share: float
    """How much of the epoch is done at its end."""


def fit(
    model: ReportModel[Any],
    objective: Objective,
    settings: LoopSettings,
    validation: Validation | None,
    seed: int,
    *,
    refining: bool = False,
    journal: Journal | None = None,
    log: Log = lambda figures, step: None,
) -> Outcome:
    """Train, and leave the model with its best weights on validation, or else with its last.

    A model that is `refining` already writes well, and gets its starting weights back if every
    check scores below them. With a `journal`, an interrupted training goes on where it stopped.
    """
    recipe = settings.model_dump(exclude={"accumulation"})
    # Not the buffers: they are fitted anew on each try, perhaps rounded otherwise, and restored.
    entry = (journal or Journal()).entry(
        lambda: [state_digest(parameter_values(model)), objective.fingerprint(), recipe, seed]
    )
    optimizer = Optimizer(model, settings, math.ceil(len(objective.lengths) / settings.batch_size))
    state = TrainingState(model, optimizer, entry)
    state.level()
    start = copied_weights(model) if validation and refining else {}
    if state.resume():
        finished, step = state.position.finished, state.position.step
        note("This was finished earlier." if finished else f"Resuming after step {step:,}.")
    if not state.position.finished:
        _Training(objective, settings, validation, optimizer, state, log).run(seed, start)
    model.eval()
    position = state.position
    kept = position.history[-1 if position.kept is None else position.kept]
    note(f"Keeping epoch {kept['epoch']:g}.")
    return Outcome(position.history, kept, position.step)


@dataclass
class _Training:
    objective: Objective
    settings: LoopSettings
    validation: Validation | None
    optimizer: Optimizer
    state: TrainingState
    log: Log

    def run(self, seed: int, start: Tensors) -> None:
        """`start` holds the weights to beat, if any."""
        state, position = self.state, self.state.position
        history, patience = position.history, self.settings.patience
        if self.validation and start and not history:
            self._record({"epoch": 0} | self.validation())
        gradients = Gradients(self.objective, self.optimizer, self.settings.accumulation)
        for leg in islice(self._legs(seed), position.checks, None):
            figures = self._take_steps(leg, gradients)
            if not math.isfinite(figures["loss"]):
                if not state.best:
                    raise UserError(
                        "Training diverged: the loss is not finite. Lower the learning rate."
                    )
                note("Training diverged, and stops here. A lower learning rate may do better.")
                break
            self._check(leg, figures, refining=bool(start))
            kept = position.kept
            if patience and kept is not None and idle_checks(history, history[kept]) >= patience:
                note(f"Stopping early: {patience} checks in a row were no better.")
                break
            state.save_if_due()
        if start and position.kept and history[0][SCORE] > history[position.kept][SCORE]:
            position.kept, state.best = 0, start
        state.finish(state.best)

    def _legs(self, seed: int) -> Iterator[_Leg]:
        settings, rng = self.settings, np.random.default_rng(seed)
        for epoch in range(settings.epochs):
            batches = batches_by_length(self.objective.lengths, settings.batch_size, rng)
            checks = min(settings.checks_per_epoch, len(batches))
            for check in range(checks):
                start, end = (len(batches) * n // checks for n in (check, check + 1))
                first_step = epoch * len(batches) + start
                yield _Leg(first_step, batches[start:end], epoch, (check + 1) / checks)

    def _take_steps(self, leg: _Leg, gradients: Gradients) -> Figures:
        """The mean figures of the leg."""
        state, position = self.state, self.state.position
        self.objective.model.train(self.objective.stochastic)
        taken = position.step - leg.first_step
        batches = leg.batches[taken:]
        task = f"Epoch {leg.epoch + 1} of {self.settings.epochs}"
        with progress(task, len(leg.batches)) as advance:
            advance(taken)
            for batch, upcoming in zip(batches, [*batches[1:], []], strict=False):
                self.objective.model.begin_step(position.step)
                sums = gradients.accumulate(batch, upcoming)
                self.optimizer.step(position.step)
                position.step += 1
                state.sums = {name: state.sums.get(name, 0) + sums[name] for name in sums}
                advance(1)
                if position.step % _STEPS_BETWEEN_LOSS_CHECKS == 0:
                    if not state.sums["loss"].isfinite():
                        break
                    self.log({"batch/loss": sums["loss"].item() / len(batch)}, position.step)
                state.save_if_due()
        samples = sum(map(len, leg.batches))
        return {name: total.item() / samples for name, total in state.sums.items()}

    def _check(self, leg: _Leg, figures: Figures, *, refining: bool) -> None:
        state, position = self.state, self.state.position
        state.level()
        if leg.epoch_share == 1:
            self.objective.end_epoch()
        figures = {"epoch": round(leg.epoch + leg.epoch_share, 2)} | figures
        if self.validation:
            figures |= self.validation()
            kept = position.kept
            if kept is None or is_better(figures, position.history[kept], refining):
                position.kept = len(position.history)
                state.best = copied_weights(self.objective.model)
        self._record(figures)
        position.checks += 1
        state.sums = {}

    def _record(self, figures: Figures) -> None:
        self.state.position.history.append(figures)
        self.log(figures, self.state.position.step)
        note(_describe(figures, self.settings.epochs))


def _describe(figures: Mapping[str, float], epochs: int) -> str:
    shown = [f"{label} {figures[name]:.3f}" for name, label in _SHOWN.items() if name in figures]
    return f"Epoch {figures['epoch']:g}/{epochs}: {', '.join(shown)}"
