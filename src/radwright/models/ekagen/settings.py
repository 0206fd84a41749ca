"""EKAGen's sizes, and the choices of each preset."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from radwright.core.device import Device
from radwright.core.settings import Overrides
from radwright.models.decoding import Decoding
from radwright.models.interface import Plan
from radwright.models.vocabulary import WordSettings
from radwright.models.xray_encoder import XraySettings, backbone_defaults

_FINEST_MAP = 7


class EKAGenSettings(WordSettings, XraySettings):
    detr_resnet: bool = False
    """Dilate a ResNet's last stage, and freeze its stem, first stage and batch norms."""
    diagnosis_backbone: str | None = None
    """The frozen image model that the classifier reads. By default, `backbone` untrained."""
    width: PositiveInt = 256
    feed_forward_width: PositiveInt = 2048
    head_layers: NonNegativeInt = 2
    """Hidden layers, of twice the width, between the decoder and the vocabulary."""
    heads: PositiveInt = 8
    encoder_layers: NonNegativeInt = 6
    decoder_layers: PositiveInt = 6
    dropout: float = Field(0.1, ge=0, lt=1)
    patch_dropout: float = Field(0, ge=0, lt=1)
    masked: Literal["never", "evaluation", "always"] = "never"
    """When the model's own input is dimmed outside the maps. Its teacher's always is."""
    map_cut: float = Field(0.25, ge=0, lt=1)
    """A map covers what is above this share of its peak."""
    min_cover: float = Field(0, ge=0, lt=1)
    """A view is dimmed only where the maps cover more than this share of it."""
    distillation: NonNegativeFloat = 0.5
    """The weight of T² · KL from the teacher, for each token. At 0 no teacher is trained."""

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        if self.width % self.heads or self.width % 4:
            raise ValueError("width must be a multiple of 4 and of the heads")
        return self

    @property
    def diagnosis(self) -> XraySettings | None:
        """Of the classifier's own backbone, or None where it can share the model's features."""
        if not (self.train_backbone or self.augment or self.diagnosis_backbone):
            return None
        grid = min(self.grid or _FINEST_MAP, _FINEST_MAP)
        if self.diagnosis_backbone:
            return XraySettings(backbone=self.diagnosis_backbone, grid=grid)
        return XraySettings(
            backbone=self.backbone,
            backbone_layers=self.backbone_layers,
            image_size=self.image_size,
            grid=grid,
        )


PAPER = EKAGenSettings(
    backbone="microsoft/resnet-101",
    train_backbone=True,
    detr_resnet=True,
    image_size=300,
    augment=True,
    diagnosis_backbone="microsoft/swin-tiny-patch4-window7-224",
    masked="evaluation",
    min_cover=0.4,
    distillation=1.28,  # the published 0.01 weighs a sum over 128 positions against their mean
    cleaning="mimic",
    min_word_count=10,
    max_tokens=127,
)
PAPER_TRAINING = {
    "epochs": 50,
    "batch_size": 32,
    "learning_rate": 1e-4,
    "pretrained_rate_share": 0.1,
    "weight_decay": 1e-4,
    "clip_norm": 0.1,
}


def plan(preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
    if preset == "paper":
        return Plan(PAPER.overridden(overrides), PAPER_TRAINING, Decoding(beams=1))
    sizes: dict[str, Any]
    if study_count < 20_000:
        sizes = {"width": 128, "heads": 4, "encoder_layers": 0, "decoder_layers": 2, "grid": 4}
    elif study_count < 100_000 or device.place.type == "cpu":
        sizes = {"width": 256, "heads": 4, "encoder_layers": 2, "decoder_layers": 3, "grid": 4}
    else:
        sizes = {"width": 256, "grid": 7}
    backbone = backbone_defaults(overrides)
    settings = EKAGenSettings(
        **sizes,
        **backbone,
        feed_forward_width=2 * sizes["width"],
        head_layers=0,
        dropout=0.15,
        patch_dropout=0.1 if backbone["train_backbone"] else 0.7,
        min_word_count=3 if study_count < 20_000 else 5,
    ).overridden(overrides)
    training = {"learning_rate": 4e-3 * min(128 / settings.width, 1), "weight_decay": 0.1}
    return Plan(settings, training, Decoding())
