"""R2Gen's sizes, and the choices of each preset."""

from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from radwright.core.device import Device
from radwright.core.settings import Overrides
from radwright.models.decoding import Decoding
from radwright.models.interface import Plan
from radwright.models.vocabulary import WordSettings
from radwright.models.xray_encoder import XraySettings, backbone_defaults


class TransformerSettings(WordSettings):
    """Of the encoder-decoder and its words, whatever kind of image it reads."""

    width: PositiveInt = 512
    feed_forward_width: PositiveInt = 512
    heads: PositiveInt = 8
    encoder_layers: NonNegativeInt = 3
    decoder_layers: PositiveInt = 3
    memory_slots: PositiveInt = 3
    dropout: float = Field(0.1, ge=0, lt=1)
    patch_dropout: float = Field(0.5, ge=0, lt=1)

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        if self.width % (2 * self.heads):
            raise ValueError("width must be a multiple of twice the heads")
        return self


class R2GenSettings(TransformerSettings, XraySettings):
    standardise: bool = False
    """Scale a frozen backbone's features by their mean and deviation at each place."""


PAPER = R2GenSettings(
    backbone="microsoft/resnet-101",
    train_backbone=True,
    image_size=224,
    augment=True,
    cleaning="mimic",
    min_word_count=10,
    max_tokens=99,  # the published 100 counts the opening token
)
PAPER_TRAINING = {
    "optimizer": "amsgrad",
    "epochs": 30,
    "batch_size": 16,
    "learning_rate": 1e-4,
    "pretrained_rate_share": 0.5,
    "weight_decay": 5e-5,
    "schedule": "steps",
    "clip_norm": None,
    "clip_value": 0.1,
}


def plan(preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
    if preset == "paper":
        return Plan(PAPER.overridden(overrides), PAPER_TRAINING, Decoding())
    sizes: dict[str, Any]
    if study_count < 20_000:
        sizes = {"width": 128, "heads": 4, "encoder_layers": 0, "decoder_layers": 2, "grid": 4}
    elif study_count < 100_000 or device.place.type == "cpu":
        sizes = {"width": 256, "heads": 4, "encoder_layers": 2, "grid": 4, "min_word_count": 5}
    else:
        sizes = {"width": 512, "grid": 7, "min_word_count": 10}
    backbone = backbone_defaults(overrides)
    settings = R2GenSettings(
        **sizes,
        **backbone,
        feed_forward_width=2 * sizes["width"],
        dropout=0.15,
        patch_dropout=0.1 if backbone["train_backbone"] else 0.7,
        standardise=True,
    ).overridden(overrides)
    training = {"learning_rate": 2e-3 * min(128 / settings.width, 1), "weight_decay": 0.1}
    return Plan(settings, training, Decoding())
