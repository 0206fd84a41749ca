"""PromptMRG's sizes, and the choices of each preset."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from radwright.core.device import Device
from radwright.core.settings import Overrides
from radwright.models.backbone import SCRATCH
from radwright.models.decoding import Decoding
from radwright.models.interface import Plan
from radwright.models.vocabulary import Cleaning
from radwright.models.xray_encoder import XraySettings, backbone_defaults


class PromptSettings(XraySettings):
    standardise: bool = True
    """Scale a frozen backbone's features by their mean and deviation at each place."""
    language_model: str = SCRATCH
    """A BERT, by hub name or folder. `scratch` is one of the next five sizes."""
    width: PositiveInt = 128
    feed_forward_width: PositiveInt = 256
    heads: PositiveInt = 4
    decoder_layers: PositiveInt = 2
    vocabulary_size: int = Field(2048, ge=258)
    dropout: float = Field(0.1, ge=0, lt=1)
    patch_dropout: float = Field(0.7, ge=0, lt=1)
    image_dropout: float = Field(0.5, ge=0, lt=1)
    """The share of training reports that the decoder must write from the prompt alone."""
    cleaning: Cleaning = "none"
    max_tokens: int = Field(498, ge=2)
    """Longer training texts are counted and cut. With the prompt, the default fills a BERT."""
    label_smoothing: float = Field(0, ge=0, lt=1)

    bank_size: PositiveInt = 8192
    """The most training studies that the bank and its retriever are built from."""
    neighbours: PositiveInt = 21
    memory_width: PositiveInt = 32
    memory_heads: PositiveInt = 2
    memory_layers: PositiveInt = 1
    """In the memory transformer's encoder, and again in its decoder."""

    diagnose_from: Literal["patches", "probe", "both"] = "probe"
    """What is read beside the retrieved reports: the mean patch, or the retriever's findings."""
    diagnosis_dropout: float = Field(0.5, ge=0, lt=1)
    """On the mean patch and on what the memory transformer returns."""
    diagnosis_weight: PositiveFloat = 4
    positive_threshold: float = Field(0.2, gt=0, le=1)
    """A finding this likely is prompted as positive, even if another state is likelier."""

    @model_validator(mode="after")
    def _check_widths(self) -> Self:
        if self.width % self.heads or self.memory_width % self.memory_heads:
            raise ValueError("width and memory_width must be multiples of heads and memory_heads")
        return self


PAPER = PromptSettings(
    backbone="microsoft/resnet-101",
    train_backbone=True,
    image_size=224,
    standardise=False,
    language_model="google-bert/bert-base-uncased",
    patch_dropout=0,
    image_dropout=0,
    cleaning="mimic",
    max_tokens=150,
    label_smoothing=0.1,
    memory_width=512,
    memory_heads=8,
    memory_layers=2,
    diagnose_from="patches",
    diagnosis_dropout=0,
    positive_threshold=1,
)
PAPER_TRAINING = {
    "epochs": 6,
    "batch_size": 16,
    "learning_rate": 5e-5,
    "pretrained_rate_share": 1,
    "weight_decay": 0.05,
    "clip_norm": None,
    "clip_value": 0.1,
}
PAPER_DECODING = Decoding(min_tokens=81)  # the published 100 counts a prompt of 19


def plan(preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
    if preset == "paper":
        return Plan(PAPER.overridden(overrides), PAPER_TRAINING, PAPER_DECODING)
    values: dict[str, Any] = {"grid": 4, **backbone_defaults(overrides)}
    if study_count >= 20_000:
        values |= {"width": 256, "feed_forward_width": 512, "decoder_layers": 3}
        values |= {"vocabulary_size": 4096, "memory_width": 128, "memory_heads": 4}
        values |= {"diagnose_from": "both", "patch_dropout": 0.3, "image_dropout": 0.1}
    if study_count >= 100_000 and device.place.type != "cpu":
        values |= {"width": 512, "feed_forward_width": 1024, "heads": 8, "grid": 7}
    if PromptSettings(**values).overridden(overrides).train_backbone:
        # Only the patches carry the diagnosis loss back to the backbone.
        values |= {"diagnose_from": "both", "diagnosis_dropout": 0.1}
        values |= {"patch_dropout": 0.1, "image_dropout": 0.1}
    settings = PromptSettings(**values).overridden(overrides)
    rate = 2e-3 * min(128 / settings.width, 1) if settings.language_model == SCRATCH else 3e-4
    training = {"learning_rate": rate, "weight_decay": 0.1, "batch_size": 16}
    # Beam search favours short reports, which leave out findings that the prompt names.
    return Plan(settings, training, Decoding(beams=1))
