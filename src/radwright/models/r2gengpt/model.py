"""R2GenGPT as a report model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.sequences import thinned
from radwright.core.settings import Overrides
from radwright.labels import load_labeler, positive
from radwright.models.interface import Lessons, Plan
from radwright.models.prompted import PromptedModel
from radwright.models.r2gengpt.mapper import Mapper
from radwright.models.r2gengpt.settings import IMAGE, R2GenGptSettings, plan
from radwright.models.ridge import UNSEEN, affordable_studies, fold_of, gather_inputs
from radwright.models.text.language_model import LanguageModel
from radwright.models.vocabulary import cleaned
from radwright.models.xray_encoder import XrayEncoder
from radwright.studies.study import Study

_STUDIES_FOR_PROBE = 4096


class R2GenGPT(PromptedModel):
    settings: R2GenGptSettings
    encoder: XrayEncoder
    projector: Mapper

    def __init__(self, encoder: XrayEncoder, language: LanguageModel) -> None:
        super().__init__(encoder, language)
        before, after = self.settings.prompt.split(IMAGE)
        self.question = before, after
        if self.settings.mode == "delta":
            encoder.adapt(self.settings.backbone_rank, self.settings.dropout)

    @classmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
        return plan(preset, study_count, device, overrides)

    @property
    def alignment_plan(self) -> Mapping[str, Any]:  # type: ignore[override]
        probed = self.projector.probe and not self.language.learns
        rate = 2e-2 if probed else 5e-5
        return {"epochs": 1, "batch_size": 4, "checks_per_epoch": 1, "learning_rate": rate}

    @classmethod
    def create(cls, settings: R2GenGptSettings, texts: Sequence[str]) -> Self:
        texts = [cleaned(text, settings.cleaning) for text in texts]
        encoder, language = XrayEncoder.create(settings), LanguageModel.create(settings, texts)
        language.shortlist(texts, settings.unseen_token_step)
        model = cls(encoder, language)
        if settings.token_size:
            words = language.network.get_input_embeddings().weight.detach()
            model.projector.size.fill_(settings.token_size * words.std())
        return model

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        parsed = R2GenGptSettings(**settings)
        return cls.restored(folder, parsed, XrayEncoder.load(folder, parsed))

    def new_projector(self, width: int) -> Mapper:
        patches = self.encoder.token_count, self.encoder.feature_width
        return Mapper(*patches, width, self.settings.visual_tokens)

    def prepare(self, studies: Sequence[Study]) -> None:
        if self.settings.standardise:
            self.fit_scaler(self.projector.scaler, studies)

    @torch.no_grad()
    def build_aids(self, lessons: Lessons) -> None:
        if not (probe := self.projector.probe):
            return
        most = affordable_studies(_STUDIES_FOR_PROBE, len(probe.mean))
        studies, texts = thinned(lessons.studies, most), thinned(lessons.texts, most)
        self.eval()
        with self.device.autocast():
            each = (self.projector.patches(self.features([study])) for study in studies)
            patches = gather_inputs(each, len(studies)).flatten(1)
        findings = torch.from_numpy(positive(load_labeler().label(texts))).to(patches)
        probe.fit(patches, findings, torch.tensor(list(map(fold_of, studies))).to(patches.device))

    def input_fingerprint(self, study: Study) -> str:
        return digest(super().input_fingerprint(study), fold_of(study))

    def encode(self, studies: Sequence[Study]) -> list[Tensor]:
        return self._prompts(self.projector(self.features(studies), list(map(fold_of, studies))))

    def condition(self, features: Sequence[Tensor]) -> list[Tensor]:
        return self._prompts(self.projector(features, [UNSEEN] * len(features)))

    def _prompts(self, images: Tensor) -> list[Tensor]:
        tokens, embed = self.language.tokens, self.language.embed
        before, after = map(tokens.of, self.question)
        start = tokens.tokenizer.bos_token_id
        opening, closing = embed(before if start is None else (start, *before)), embed(after)
        return [torch.cat([opening, image, closing]) for image in images]

    def loss(self, condition: list[Tensor], texts: Sequence[str]) -> Tensor:
        return self.language.loss(condition, list(map(self._cleaned, texts)))

    def log_probs(
        self, condition: list[Tensor], texts: Sequence[str], owners: Sequence[int]
    ) -> Tensor:
        return super().log_probs(condition, list(map(self._cleaned, texts)), owners)

    def token_count(self, text: str) -> int:
        return super().token_count(self._cleaned(text))

    def _cleaned(self, text: str) -> str:
        return cleaned(text, self.settings.cleaning)
