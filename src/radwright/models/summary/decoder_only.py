"""A causal language model as a summariser, trained through LoRA."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.errors import UserError
from radwright.core.settings import Overrides
from radwright.models.decoding import Decoding
from radwright.models.interface import Plan
from radwright.models.summary.settings import LORA_ALIGNMENT, DecoderOnlySettings, plan_decoder_only
from radwright.models.summary.summariser import Summariser
from radwright.models.text.language_model import LanguageModel
from radwright.models.text.layers import freeze_last_layers
from radwright.studies.study import Study

BEFORE, AFTER = "Findings:\n", "\nWrite the impression."


class DecoderOnly(Summariser):
    alignment_plan = LORA_ALIGNMENT
    settings: DecoderOnlySettings

    def __init__(self, settings: DecoderOnlySettings, language: LanguageModel) -> None:
        super().__init__()
        self.settings = settings
        self.language = language
        positions = getattr(language.network.config, "max_position_embeddings", None)
        self._opening, closing = map(len, language.frame(BEFORE, AFTER))
        others = self._opening + closing + settings.max_tokens
        room = positions - others if positions else settings.max_source_tokens
        if room < 1:
            raise UserError(f"The model has only {positions} positions. Lower model.max_tokens.")
        self._source_limit = min(settings.max_source_tokens, room)

    @classmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
        return plan_decoder_only(preset, study_count, overrides)

    @classmethod
    def create(cls, settings: DecoderOnlySettings, texts: Sequence[str]) -> Self:
        if not settings.lora_rank:
            raise UserError("With model.lora_rank = 0 a summariser has nothing to train. Raise it.")
        return cls(settings, LanguageModel.create(settings, texts))

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        stored = DecoderOnlySettings(**settings)
        return cls(stored, LanguageModel.load(folder, stored))

    def save(self, folder: Path) -> None:
        self.language.save(folder)

    def fingerprint(self) -> str:
        settings = self.settings.model_dump()
        return digest(self.language.fingerprint(), settings, self.device.arithmetic)

    def is_cut(self, study: Study) -> bool:
        return len(self.language.tokens.of(self.source(study))) > self._source_limit

    def cache_features(self, studies: Sequence[Study]) -> None:
        """The adapters read the findings too, so nothing is frozen."""

    def begin_stage(self, freeze_last: int) -> None:
        self.language.unfreeze()
        freeze_last_layers(self.language.network, freeze_last)

    def features(self, studies: Sequence[Study]) -> list[Tensor]:
        ids = (self.language.tokens.of(self.source(study)) for study in studies)
        return [torch.tensor(of_study[: self._source_limit], dtype=torch.long) for of_study in ids]

    def condition(self, features: Sequence[Tensor]) -> list[Tensor]:
        embedded = self.language.embed(torch.cat(list(features)))
        return self.language.prompts(BEFORE, embedded.split(list(map(len, features))), AFTER)

    def log_probs(
        self, condition: Sequence[Tensor], texts: Sequence[str], owners: Sequence[int]
    ) -> Tensor:
        return self.language.log_probs(condition, texts, owners, self._opening)

    def generate(self, condition: Sequence[Tensor], decoding: Decoding) -> list[str]:
        return self.language.generate(condition, decoding)

    def token_count(self, text: str) -> int:
        return self.language.token_count(text)

    def language_layers(self) -> Sequence[nn.Module]:
        return self.language.layers

    def alignment_parameters(self) -> Iterator[nn.Parameter]:
        return self.language.trained_parameters()

    @property
    def width(self) -> int:
        return self.language.width
