"""Settings of supervised training and alignment, and defaults that follow the corpus's size."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from radwright.core.errors import UserError
from radwright.core.registry import Registry
from radwright.core.settings import Overrides, Settings

_TUNED_STUDIES = 2_000
_TUNED_PAIRS = 1_200
_TUNED_WIDTH = 128
_ALIGNMENT = {
    "epochs": 3,
    "batch_size": 16,
    "checks_per_epoch": 2,
    "beta": 0.1,
    "chosen_weight": 0.3,
}
_EACH_ROUND = {"epochs": 1}


class LoopSettings(Settings):
    epochs: PositiveInt
    learning_rate: PositiveFloat
    batch_size: PositiveInt = 32
    """Of all processes together."""
    accumulation: PositiveInt = 1
    """Each process takes its share of a batch in this many passes, to spare memory."""
    optimizer: Literal["adamw", "amsgrad"] = "adamw"
    """`amsgrad` is R2Gen's: Adam with AMSGrad, and its weight decay added to the gradient."""
    weight_decay: NonNegativeFloat = 0.01
    schedule: Literal["cosine", "constant", "steps"] = "cosine"
    """`cosine` warms up first. `steps` is R2Gen's: × 0.8 after each epoch."""
    pretrained_rate_share: PositiveFloat = 0.1
    """The share of the learning rate that a pretrained backbone gets, if it is trained."""
    clip_norm: PositiveFloat | None = 1.0
    clip_value: PositiveFloat | None = None
    checks_per_epoch: PositiveInt = 1
    """How often the model writes the validation reports and may be kept."""
    patience: PositiveInt | None = None
    """Stop once this many checks in a row have bettered neither the score nor the loss."""


class TrainSettings(LoopSettings):
    section = "train"

    freeze_last: NonNegativeInt = 0
    """Leave this many of a summariser's last encoder and decoder layers as they are."""


class AlignSettings(LoopSettings):
    section = "align"

    pretrained_rate_share: PositiveFloat = 1
    beta: PositiveFloat = 0.3
    chosen_weight: float = Field(1.0, ge=0)
    """The paper's λ: the penalty on making the chosen text less likely."""
    sub_preferred_weight: float = Field(0.1, ge=0)
    """The paper's γ: the penalty on making the sub-preferred text less likely."""


ON_POLICY = "on-policy"
METHODS: Registry[tuple[str, ...]] = Registry(
    "method",
    {
        "rrg-dpo": (),
        "dpop": ("sub_preferred_weight",),
        "dpo": ("chosen_weight", "sub_preferred_weight"),
        ON_POLICY: (),
    },
)
"""The weights that each method fixes at 0."""


def train_settings(
    planned: dict[str, Any], study_count: int, overrides: Overrides
) -> TrainSettings:
    """A family's planned values, with fewer epochs for a larger corpus unless it fixes them."""
    epochs = min(max(round(20 * (_TUNED_STUDIES / study_count) ** 0.25), 5), 40)
    return TrainSettings(**{"epochs": epochs} | planned).overridden(overrides)


def stage_overrides(overrides: Overrides, number: int) -> Overrides:
    """With those for one stage, such as `stage2.epochs`, in place of `train`'s."""
    prefix = f"stage{number}."
    own = {name: value for name, value in overrides.items() if name.startswith(prefix)}
    return {**overrides, **{f"train.{name.removeprefix(prefix)}": own[name] for name in own}}


def align_settings(
    method: str,
    preset: str,
    pair_count: int,
    width: int,
    overrides: Overrides,
    planned: Mapping[str, Any] | None = None,
) -> AlignSettings:
    """`planned` holds a family's own values. Its rate too falls as the pairs grow many."""
    if preset == "paper":
        settings = AlignSettings(
            epochs=3,
            batch_size=16,
            learning_rate=1e-7,
            weight_decay=1e-7,
            schedule="constant",
            clip_norm=None,
        )
    else:
        # Adam moves a model by about rate × steps × width, so that product is held constant.
        values = {
            "learning_rate": 3e-4 * min(_TUNED_WIDTH / width, 1),
            **_ALIGNMENT,
            **(planned or {}),
            **(_EACH_ROUND if method == ON_POLICY else {}),
        }
        values["learning_rate"] *= min(_TUNED_PAIRS / pair_count, 1)
        settings = AlignSettings(**values)
    zeros = {f"align.{name}": 0 for name in METHODS[method]}
    settings = settings.overridden({**zeros, **overrides})
    for name in METHODS[method]:
        if getattr(settings, name):
            raise UserError(f"{method} has no align.{name}. Use --method rrg-dpo to set it.")
    return settings
