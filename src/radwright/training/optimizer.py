"""One update: clipping, Adam and the learning-rate schedule."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from radwright.core.journal import Tensors
from radwright.models.interface import ReportModel
from radwright.training.settings import LoopSettings

_WARM_UP_SHARE = 0.05
# A step that overflows is skipped. From torch's 2¹⁶, that may be every step of a short alignment.
_FIRST_LOSS_SCALE = 2.0**8


class Optimizer:
    def __init__(self, model: ReportModel[Any], settings: LoopSettings, epoch_steps: int) -> None:
        self._settings = settings
        self._epoch_steps = epoch_steps
        self.parameters = [p for p in model.parameters() if p.requires_grad]
        pretrained = set(model.pretrained_parameters())
        rate = settings.learning_rate
        self._adam = torch.optim.Adam(
            [
                {"params": [p for p in self.parameters if p not in pretrained], "lr": rate},
                {
                    "params": [p for p in self.parameters if p in pretrained],
                    "lr": rate * settings.pretrained_rate_share,
                },
            ],
            weight_decay=settings.weight_decay,
            decoupled_weight_decay=settings.optimizer == "adamw",
            amsgrad=settings.optimizer == "amsgrad",
            fused=True,
        )
        self._rates = [group["lr"] for group in self._adam.param_groups]
        in_fp16 = model.device.precision == "fp16"  # where small gradients would round to zero
        self._scaler = torch.GradScaler(model.device.place.type, _FIRST_LOSS_SCALE, enabled=in_fp16)

    def backward(self, loss: Tensor) -> None:
        self._scaler.scale(loss).backward()

    def step(self, number: int) -> None:
        for group, rate in zip(self._adam.param_groups, self._rates, strict=True):
            group["lr"] = rate * self._rate_share(number)
        self._scaler.unscale_(self._adam)
        if self._settings.clip_norm:
            nn.utils.clip_grad_norm_(self.parameters, self._settings.clip_norm)
        if self._settings.clip_value:
            nn.utils.clip_grad_value_(self.parameters, self._settings.clip_value)
        self._scaler.step(self._adam)
        self._scaler.update()
        self._adam.zero_grad()

    def state(self) -> tuple[dict[str, Any], Tensors]:
        """The loss scale, and Adam's moments."""
        by_parameter = self._adam.state_dict()["state"].items()
        moments = {f"{n}.{name}": value for n, its in by_parameter for name, value in its.items()}
        return self._scaler.state_dict(), moments

    def restore(self, scaler: dict[str, Any], moments: Tensors) -> None:
        by_parameter: dict[int, Tensors] = {}
        for key, value in moments.items():
            number, name = key.split(".")
            by_parameter.setdefault(int(number), {})[name] = value
        self._adam.load_state_dict(self._adam.state_dict() | {"state": by_parameter})
        self._scaler.load_state_dict(scaler)

    def _rate_share(self, step: int) -> float:
        if self._settings.schedule == "constant":
            return 1.0
        if self._settings.schedule == "steps":
            return 0.8 ** (step // self._epoch_steps)
        total = self._epoch_steps * self._settings.epochs
        warmth = min((step + 1) / (_WARM_UP_SHARE * total), 1)
        return warmth * (1 + math.cos(math.pi * step / total)) / 2
