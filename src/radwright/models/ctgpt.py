"""3D-CT-GPT (arXiv 2409.19330): pooled CT-ViT tokens in a language model's prompt."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from radwright.core.device import Device
from radwright.core.settings import Overrides
from radwright.models.ct_encoder import CtEncoder, CtSettings, default_sizes, with_backbone
from radwright.models.decoding import Decoding
from radwright.models.interface import Plan
from radwright.models.prompted import PromptedModel
from radwright.models.text.language_model import LanguageModel
from radwright.models.text.settings import LanguageSettings


class CtGptSettings(LanguageSettings, CtSettings):
    pass


PAPER = CtGptSettings(
    highest_hu=1000,
    patch_slices=15,
    patch_size=30,
    codes=8192,
    pooling=2,
    language_model="lmsys/vicuna-7b-v1.5",
)
# The projector learns at 1e-3, and the adapters at 2e-4.
_RATES = {"learning_rate": 1e-3, "pretrained_rate_share": 0.2}


class CtGpt(PromptedModel):
    reads = "ct"
    question = "", "\nReport this chest CT."
    # A report of CT-RATE's length takes about 2 GB to train on, and a pair has three.
    alignment_plan: ClassVar[Mapping[str, Any]] = {"batch_size": 2, "learning_rate": 2e-5}

    @classmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
        overrides = with_backbone(overrides)
        if preset == "paper":
            decoding = Decoding(temperature=0.7, batch_size=2)
            return Plan(PAPER.overridden(overrides), _RATES | {"batch_size": 2}, decoding)
        settings = CtGptSettings(**default_sizes(study_count, device), pooling=2, max_tokens=1024)
        return Plan(
            settings.overridden(overrides), _RATES | {"batch_size": 4}, Decoding(batch_size=16)
        )

    @classmethod
    def create(cls, settings: CtGptSettings, texts: Sequence[str]) -> Self:
        return cls(CtEncoder.create(settings), LanguageModel.create(settings, texts))

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        parsed = CtGptSettings(**settings)
        return cls.restored(folder, parsed, CtEncoder.load(folder, parsed))

    def new_projector(self, width: int) -> nn.Module:
        return nn.Linear(self.encoder.feature_width, width)

    def condition(self, features: Sequence[Tensor]) -> list[Tensor]:
        projected = self.projector(torch.cat(list(features))).split(list(map(len, features)))
        before, after = self.question
        return self.language.prompts(before, projected, after)
