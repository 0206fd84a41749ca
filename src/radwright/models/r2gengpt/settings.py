"""R2GenGPT's settings, and the choices of each preset."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from radwright.core.device import Device
from radwright.core.settings import Overrides
from radwright.models.backbone import SCRATCH
from radwright.models.decoding import Decoding
from radwright.models.interface import Plan
from radwright.models.text.settings import LanguageSettings
from radwright.models.vocabulary import Cleaning
from radwright.models.xray_encoder import XraySettings, backbone_defaults

IMAGE = "{image}"

# With more studies than this, gradients alone teach a mapper what to look for.
_PROBED_STUDIES = 20_000


class R2GenGptSettings(LanguageSettings, XraySettings):
    mode: Literal["shallow", "delta", "deep"] = "shallow"
    """Train the mapper alone, with adapters on the backbone, or with the whole backbone."""
    prompt: str = IMAGE
    """What precedes the report, with `{image}` where the visual tokens go."""
    visual_tokens: PositiveInt | None = None
    """Make this many from a linear probe of a frozen backbone. Unset, each patch gives one."""
    token_size: PositiveFloat | None = None
    """How many times larger than word embeddings the visual tokens start. Unset, of size 1."""
    standardise: bool = False
    """Scale a frozen backbone's features by their mean and deviation at each place."""
    backbone_rank: PositiveInt = 16
    """Of the backbone's adapters in delta mode."""
    lora_rank: NonNegativeInt = 0
    """0 adds no adapters, and leaves a pretrained language model frozen."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """On the adapters' inputs."""
    cleaning: Cleaning = "none"
    unseen_token_step: PositiveInt = 1
    """Training scores one in this many of the tokens that no training report uses."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.prompt.count(IMAGE) != 1:
            raise ValueError(f"prompt must hold {IMAGE} once")
        if self.train_backbone != (self.mode == "deep"):
            raise ValueError("train_backbone follows from the mode. Set model.mode instead")
        if self.visual_tokens and self.mode != "shallow":
            raise ValueError("visual_tokens needs a frozen backbone. Unset it, or use mode shallow")
        return self


PAPER = R2GenGptSettings(
    backbone="microsoft/swin-base-patch4-window7-224",
    language_model="meta-llama/Llama-2-7b-chat-hf",
    prompt=f"Human: <Img>{IMAGE}</Img> Generate a comprehensive and detailed diagnosis report for "
    "this chest xray image. \nAssistant:",
    cleaning="mimic",
    max_tokens=100,
    gradient_checkpointing=True,
)
PAPER_DECODING = Decoding(min_tokens=80, max_tokens=120, length_penalty=2, batch_size=8)
_PAPER_TRAINING = {"epochs": 5, "batch_size": 6, "learning_rate": 1e-4, "pretrained_rate_share": 1}


def in_mode(mode: str) -> Overrides:
    return {"model.mode": mode, "model.train_backbone": mode == "deep"}


def plan(preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
    backbone = backbone_defaults(overrides)
    deep = preset == "paper" or backbone["train_backbone"]
    mode = overrides.get("model.mode", "deep" if deep else "shallow")
    overrides = {**in_mode(mode), **overrides}
    if preset == "paper":
        return Plan(PAPER.overridden(overrides), _PAPER_TRAINING, PAPER_DECODING)
    settings = R2GenGptSettings(
        backbone_layers=backbone["backbone_layers"],
        grid=4,
        standardise=True,
        visual_tokens=16 if mode == "shallow" and study_count < _PROBED_STUDIES else None,
        # Large tokens reach the deep layers unchanged, and so steer a frozen model far sooner.
        token_size=100,
        max_tokens=256,
        unseen_token_step=16,
    ).overridden(overrides)
    rate = 0.2 if settings.visual_tokens and settings.language_model != SCRATCH else 1e-3
    training = {
        "epochs": 2 if device.place.type == "cpu" else 5,
        "batch_size": 4 if study_count < _PROBED_STUDIES else 16,
        "learning_rate": rate,
        "pretrained_rate_share": (3e-5 if mode == "deep" else 2e-4) / rate,
    }
    return Plan(settings, training, Decoding(beams=1, no_repeat_ngram=4, max_tokens=128))
