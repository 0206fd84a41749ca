"""EKAGen as a report model."""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.progress import note
from radwright.core.settings import Overrides
from radwright.core.weights import weights_digest
from radwright.models.decoding import Decoding, decode
from radwright.models.ekagen.diagnosis import Diagnosis, fold_of
from radwright.models.ekagen.distillation import distillation_loss
from radwright.models.ekagen.expert import Expert
from radwright.models.ekagen.masks import pixel_brightness, token_brightness
from radwright.models.ekagen.passes import Briefing, CachedSteps, WholeTexts
from radwright.models.ekagen.pixels import PixelEncoder
from radwright.models.ekagen.settings import EKAGenSettings, plan
from radwright.models.ekagen.transformer import Decoder, PatchEncoder
from radwright.models.image_encoder import ImageReportModel
from radwright.models.interface import Lessons, Plan
from radwright.models.r2gen.settings import TransformerSettings
from radwright.models.r2gen.transformer import learn_vocabulary
from radwright.models.scaler import FeatureScaler
from radwright.models.vocabulary import BOUNDARY, Vocabulary
from radwright.models.xray_encoder import XrayEncoder
from radwright.studies.study import Study

_DIAGNOSIS_FOLDER = "diagnosis"
_VOCABULARY_FILE = "vocabulary.json"
_WEIGHTS_FILE = "model.safetensors"


class Condition(NamedTuple):
    own: Briefing
    of_teacher: Briefing | None = None


class EKAGen(ImageReportModel[Condition]):
    training_material = "the embedded phrases of two typical reports for each finding"
    settings: EKAGenSettings
    encoder: PixelEncoder

    def __init__(
        self,
        settings: EKAGenSettings,
        encoder: PixelEncoder,
        diagnosis_encoder: XrayEncoder | None,
        vocabulary: Vocabulary,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.vocabulary = vocabulary
        self.encoder = encoder
        self.diagnosis_encoder = diagnosis_encoder
        self.expert = Expert(diagnosis_encoder or encoder)
        self.scaler = FeatureScaler(encoder.token_count, encoder.feature_width)
        self.patch_encoder = PatchEncoder(settings, encoder.feature_width, encoder.token_count)
        self.decoder = Decoder(settings, len(vocabulary))
        self._teachers: list[EKAGen] = []  # a list keeps ours out of the parameters and the state

    @classmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
        return plan(preset, study_count, device, overrides)

    @classmethod
    def create(cls, settings: EKAGenSettings, texts: Sequence[str]) -> Self:
        of_words = settings.model_dump(include={"cleaning", "min_word_count", "max_tokens"})
        vocabulary = learn_vocabulary(TransformerSettings(**of_words), texts)
        separate = XrayEncoder.create(settings.diagnosis) if settings.diagnosis else None
        return cls(settings, PixelEncoder.create(settings), separate, vocabulary)

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        parsed, separate = EKAGenSettings(**settings), None
        if parsed.diagnosis:
            separate = XrayEncoder.load(folder / _DIAGNOSIS_FOLDER, parsed.diagnosis)
        vocabulary = Vocabulary.load(folder / _VOCABULARY_FILE)
        model = cls(parsed, PixelEncoder.load(folder, parsed), separate, vocabulary)
        load_model(model._after_backbones, folder / _WEIGHTS_FILE)
        return model

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder / _VOCABULARY_FILE)
        self.encoder.save(folder)
        if self.diagnosis_encoder:
            self.diagnosis_encoder.save(folder / _DIAGNOSIS_FOLDER)
        save_model(self._after_backbones, str(folder / _WEIGHTS_FILE))

    def fingerprint(self) -> str:
        return digest(
            [
                each.fingerprint(self.device)
                for each in (self.encoder, self.diagnosis_encoder)
                if each
            ],
            weights_digest(self._after_backbones),
            self.vocabulary.words,
            self.settings.model_dump(),
        )

    def input_fingerprint(self, study: Study) -> str:
        return digest(super().input_fingerprint(study), fold_of(study))

    def cache_features(self, studies: Sequence[Study]) -> None:
        if self.diagnosis_encoder:
            self.diagnosis_encoder.cache_features(studies, self.device)
        if not self.diagnosis_encoder or self.settings.masked == "never":  # else pixels are dimmed
            super().cache_features(studies)

    def prepare(self, studies: Sequence[Study]) -> None:
        self.fit_scaler(self.scaler, studies)

    def build_aids(self, lessons: Lessons) -> None:
        self.expert.fit(lessons, self.diagnosis_encoder or self.encoder, self.device)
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

    def log_probs(
        self, condition: Condition, texts: Sequence[str], owners: Sequence[int]
    ) -> Tensor:
        layout, targets = self._lay_out(condition, texts, owners)
        log_probs = layout.predict(self.decoder, condition.own)[layout.row_of_token, targets]
        return nn.utils.rnn.pad_sequence(log_probs.split(layout.lengths), batch_first=True).sum(1)

    def loss(self, condition: Condition, texts: Sequence[str]) -> Tensor:
        if condition.of_teacher is None:
            return super().loss(condition, texts)
        layout, targets = self._lay_out(condition, texts, range(len(texts)))
        log_probs = layout.predict(self.decoder, condition.own)
        with torch.no_grad():
            taught = layout.predict(self._teachers[0].decoder, condition.of_teacher)
        distillation = self.settings.distillation * distillation_loss(log_probs, taught)
        return distillation - log_probs[layout.row_of_token, targets].sum()

    def generate(self, condition: Condition, decoding: Decoding) -> list[str]:
        tokens = decode(
            CachedSteps(self.decoder, condition.own),
            torch.full((len(condition.own.knowledge),), BOUNDARY, device=self.device.place),
            decoding,
            end=BOUNDARY,
            max_tokens=decoding.token_limit(self.settings.max_tokens),
            banned=[self.vocabulary.unknown] if self.settings.cleaning == "none" else [],
        )
        return [self.vocabulary.decode(text) for text in tokens]

    def token_count(self, text: str) -> int:
        return len(self._targets(text))

    def alignment_parameters(self) -> Iterator[nn.Parameter]:
        return self.decoder.parameters()

    @property
    def width(self) -> int:
        return self.settings.width

    @property
    def _after_backbones(self) -> nn.Module:
        parts = "expert", "scaler", "patch_encoder", "decoder"
        return nn.ModuleDict({name: self.get_submodule(name) for name in parts})

    def _new_teacher(self) -> "EKAGen":
        """Untrained, of the same design, and sharing all that is frozen."""
        settings = self.settings.model_copy(update={"masked": "always"})
        encoder = copy.deepcopy(self.encoder) if settings.train_backbone else self.encoder
        teacher = EKAGen(settings, encoder, self.diagnosis_encoder, self.vocabulary)
        teacher.expert, teacher.scaler = self.expert, self.scaler
        return teacher.place_on(self.device)

    def _diagnose(self, studies: Sequence[Study]) -> tuple[list[Tensor], Diagnosis]:
        frozen = (self.diagnosis_encoder or self.encoder)(studies)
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

    def _lay_out(
        self, condition: Condition, texts: Sequence[str], owners: Sequence[int]
    ) -> tuple[WholeTexts, Tensor]:
        """The texts as the decoder takes them, and all their tokens in a row."""
        targets = [self._targets(text) for text in texts]
        layout = WholeTexts([[BOUNDARY, *tokens[:-1]] for tokens in targets], owners, condition.own)
        return layout, layout.row_of_token.new_tensor([t for tokens in targets for t in tokens])

    def _targets(self, text: str) -> list[int]:
        return [*self.vocabulary.encode(text), BOUNDARY][: self.settings.max_tokens]
