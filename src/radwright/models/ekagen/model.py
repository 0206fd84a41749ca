"""EKAGen as a report model."""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.progress import note
from radwright.core.settings import Overrides
from radwright.models.decoding import Steps
from radwright.models.ekagen.diagnosis import Diagnosis
from radwright.models.ekagen.distillation import distillation_loss
from radwright.models.ekagen.expert import Expert
from radwright.models.ekagen.masks import pixel_brightness, token_brightness
from radwright.models.ekagen.passes import Briefing, CachedSteps, WholeTexts
from radwright.models.ekagen.pixels import PixelEncoder
from radwright.models.ekagen.settings import EKAGenSettings, plan
from radwright.models.ekagen.transformer import Decoder, PatchEncoder
from radwright.models.image_encoder import ImageEncoder
from radwright.models.interface import Lessons, Plan
from radwright.models.ridge import fold_of
from radwright.models.scaler import FeatureScaler
from radwright.models.vocabulary import Vocabulary, learn_vocabulary
from radwright.models.word_model import WordModel
from radwright.models.xray_encoder import XrayEncoder
from radwright.studies.study import Study

_DIAGNOSIS_FOLDER = "diagnosis"


class Condition(NamedTuple):
    own: Briefing
    of_teacher: Briefing | None = None


class EKAGen(WordModel[Condition]):
    training_material = "the embedded phrases of two typical reports for each finding"
    settings: EKAGenSettings
    encoder: PixelEncoder

    def __init__(
        self,
        settings: EKAGenSettings,
        encoder: PixelEncoder,
        vocabulary: Vocabulary,
        diagnosis_encoder: XrayEncoder | None,
    ) -> None:
        super().__init__(settings, encoder, vocabulary)
        self.diagnosis_encoder = diagnosis_encoder
        self.expert = Expert(self.evidence_encoder)
        self.scaler = FeatureScaler(encoder.token_count, encoder.feature_width)
        self.patch_encoder = PatchEncoder(settings, encoder.feature_width, encoder.token_count)
        self.decoder = Decoder(settings, len(vocabulary))
        self._teachers: list[EKAGen] = []  # a list keeps ours out of the parameters and the state

    @classmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
        return plan(preset, study_count, device, overrides)

    @classmethod
    def create(cls, settings: EKAGenSettings, texts: Sequence[str]) -> Self:
        vocabulary = learn_vocabulary(settings, texts)
        separate = XrayEncoder.create(settings.diagnosis) if settings.diagnosis else None
        return cls(settings, PixelEncoder.create(settings), vocabulary, separate)

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        parsed, separate = EKAGenSettings(**settings), None
        if parsed.diagnosis:
            separate = XrayEncoder.load(folder / _DIAGNOSIS_FOLDER, parsed.diagnosis)
        encoder = PixelEncoder.load(folder, parsed)
        return cls.restored(folder, parsed, encoder, diagnosis_encoder=separate)

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self.diagnosis_encoder:
            self.diagnosis_encoder.save(folder / _DIAGNOSIS_FOLDER)

    def fingerprint(self) -> str:
        separate = self.diagnosis_encoder
        return digest(super().fingerprint(), separate and separate.fingerprint(self.device))

    def input_fingerprint(self, study: Study) -> str:
        return digest(super().input_fingerprint(study), fold_of(study))

    def cache_features(self, studies: Sequence[Study]) -> None:
        if self.diagnosis_encoder:
            self.diagnosis_encoder.cache_features(studies, self.device)
        if not self.diagnosis_encoder or self.settings.masked == "never":  # else pixels are dimmed
            super().cache_features(studies)

    def prefetch(self, studies: Sequence[Study]) -> None:
        super().prefetch(studies)
        if self.training and self._teachers:
            self._teachers[0].prefetch(studies)

    def prepare(self, studies: Sequence[Study]) -> None:
        self.fit_scaler(self.scaler, studies)

    def build_aids(self, lessons: Lessons) -> None:
        self.expert.fit(lessons, self.evidence_encoder, self.device)
        if self.settings.distillation:
            note("Training EKAGen's teacher, on masked images.")
            teacher = self._new_teacher()
            lessons.teach(teacher)
            self._teachers = [teacher.eval()]

    def freeze_for_alignment(self) -> None:
        self._teachers.clear()
        super().freeze_for_alignment()

    def features(self, studies: Sequence[Study]) -> list[Tensor]:
        """Each study's tokens, and then the knowledge of them all."""
        return self._informed(studies, *self._diagnose(studies))

    def condition(self, features: Sequence[Tensor]) -> Condition:
        *tokens, knowledge = features
        return Condition(Briefing(self.patch_encoder(tokens), knowledge))

    def encode(self, studies: Sequence[Study]) -> Condition:
        if not (self.training and self._teachers):
            return super().encode(studies)
        (teacher,), diagnosed = self._teachers, self._diagnose(studies)
        with torch.no_grad():
            masked = teacher.condition(teacher._informed(studies, *diagnosed))
        return Condition(self.condition(self._informed(studies, *diagnosed)).own, masked.own)

    def loss(self, condition: Condition, texts: Sequence[str]) -> Tensor:
        if condition.of_teacher is None:
            return super().loss(condition, texts)
        inputs, targets = self._inputs_and_targets(texts)
        layout = WholeTexts(inputs, range(len(texts)), condition.own)
        log_probs = layout.predict(self.decoder, condition.own)
        with torch.no_grad():
            taught = layout.predict(self._teachers[0].decoder, condition.of_teacher)
        distillation = self.settings.distillation * distillation_loss(log_probs, taught)
        return distillation - log_probs[layout.row_of_token, targets].sum()

    def alignment_parameters(self) -> Iterator[nn.Parameter]:
        return self.decoder.parameters()

    @property
    def width(self) -> int:
        return self.settings.width

    @property
    def evidence_encoder(self) -> ImageEncoder:
        return self.diagnosis_encoder or self.encoder

    @property
    def _after_backbone(self) -> nn.Module:
        parts = "expert", "scaler", "patch_encoder", "decoder"
        return nn.ModuleDict({name: self.get_submodule(name) for name in parts})

    def _new_teacher(self) -> "EKAGen":
        """Untrained, of the same design, and sharing all that is frozen."""
        settings = self.settings.model_copy(update={"masked": "always"})
        encoder = copy.deepcopy(self.encoder) if settings.train_backbone else self.encoder
        teacher = EKAGen(settings, encoder, self.vocabulary, self.diagnosis_encoder)
        teacher.expert, teacher.scaler = self.expert, self.scaler
        return teacher.place_on(self.device)

    def _diagnose(self, studies: Sequence[Study]) -> tuple[list[Tensor], Diagnosis]:
        frozen = self.evidence_encoder(studies)
        return frozen, self.expert.diagnose(studies, frozen)

    def _informed(
        self, studies: Sequence[Study], frozen: list[Tensor], diagnosis: Diagnosis
    ) -> list[Tensor]:
        """Where the classifier's features are the model's own, tokens are dimmed, not pixels."""
        settings, encoder, features = self.settings, self.encoder, frozen
        masked = settings.masked == "always" or (settings.masked != "never" and not self.training)
        if self.diagnosis_encoder and masked:
            pixels = pixel_brightness(diagnosis.heat, encoder.backbone.size, settings)
            features = encoder.dimmed(studies, pixels)
        elif self.diagnosis_encoder:
            features = encoder(studies)
        tokens = self.scaler(torch.cat(features))
        if masked and not self.diagnosis_encoder:
            tokens *= token_brightness(diagnosis.heat, encoder.token_count, settings).view(-1, 1)
        return [*tokens.split(list(map(len, features))), self.expert.knowledge(diagnosis)]

    def _predict(
        self, condition: Condition, inputs: Sequence[Sequence[int]], owners: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        layout = WholeTexts(inputs, owners, condition.own)
        return layout.predict(self.decoder, condition.own), layout.row_of_token

    def _steps(self, condition: Condition) -> tuple[Steps, int]:
        return CachedSteps(self.decoder, condition.own), len(condition.own.knowledge)
