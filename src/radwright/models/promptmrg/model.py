"""PromptMRG as a report model."""

from collections.abc import Iterator, Sequence
from itertools import chain
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from safetensors.torch import load_file, load_model, save_file, save_model
from torch import Tensor, nn

from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.sequences import in_batches
from radwright.core.settings import Overrides
from radwright.core.weights import weights_digest
from radwright.models.decoding import Decoding
from radwright.models.image_encoder import ImageEncoder, ImageReportModel
from radwright.models.interface import Lessons, Plan
from radwright.models.promptmrg.bank import ReportBank, Retrieved
from radwright.models.promptmrg.decoder import Decoder
from radwright.models.promptmrg.diagnosis import Diagnosis
from radwright.models.promptmrg.settings import PromptSettings, plan
from radwright.models.promptmrg.states import read_states
from radwright.models.ridge import gather_inputs
from radwright.models.scaler import FeatureScaler
from radwright.models.xray_encoder import XrayEncoder, XraySettings
from radwright.studies.study import Study

_BANK_FILE = "bank.safetensors"
_WEIGHTS_FILE = "model.safetensors"
_DECODER_FOLDER = "decoder"
_RETRIEVER_FOLDER = "retriever"
_STUDIES_AT_ONCE = 32
_MOST_RETRIEVAL_INPUTS = 2**15


class Diagnosed(NamedTuple):
    patches: list[Tensor]
    logits: Tensor


class Reader(nn.Module):
    """All between the backbone and the decoder."""

    mean_tokens: Tensor
    """Of a training report. The loop divides by it, so the diagnosis loss is multiplied by it."""

    def __init__(self, settings: PromptSettings, encoder: XrayEncoder) -> None:
        super().__init__()
        self.scaler = FeatureScaler(encoder.token_count, encoder.feature_width)
        self.dropout = nn.Dropout(settings.patch_dropout)
        self._image_dropout = settings.image_dropout
        self.diagnosis = Diagnosis(settings, encoder.feature_width)
        self.register_buffer("mean_tokens", torch.tensor(1.0))

    def forward(self, features: Sequence[Tensor], retrieved: Retrieved) -> Diagnosed:
        patches = [self.scaler(tokens) for tokens in features]
        with _in_fp32(retrieved.probe):
            logits = self.diagnosis(torch.stack([tokens.mean(0) for tokens in patches]), retrieved)
        return Diagnosed([self._blurred(tokens) for tokens in patches], logits)

    def _blurred(self, patches: Tensor) -> Tensor:
        """A decoder that can tell training images apart recites, and neglects its prompt."""
        if self.training and torch.rand(()) < self._image_dropout:
            return torch.zeros_like(patches)
        blurred: Tensor = self.dropout(patches)
        return blurred


class PromptMRG(ImageReportModel[Diagnosed]):
    training_material = (
        "a retrieval bank, with the findings and a vector of the wording of training reports, "
        "and checksums of the training images, grouped by patient and linked to those reports"
    )
    settings: PromptSettings

    def __init__(
        self,
        settings: PromptSettings,
        encoder: XrayEncoder,
        decoder: Decoder,
        retrieval_encoder: XrayEncoder | None,
    ) -> None:
        """A retriever needs features that stay put: a trained backbone comes with a frozen copy."""
        super().__init__()
        self.settings = settings
        self.encoder = encoder
        self.retrieval_encoder = retrieval_encoder
        self.bank: ReportBank | None = None
        self.reader = Reader(settings, encoder)
        self.decoder = decoder

    @classmethod
    def plan(cls, preset: str, study_count: int, device: Device, overrides: Overrides) -> Plan:
        return plan(preset, study_count, device, overrides)

    @classmethod
    def create(cls, settings: PromptSettings, texts: Sequence[str]) -> Self:
        encoder = XrayEncoder.create(settings)
        copy = XrayEncoder.create(_frozen(settings)) if settings.train_backbone else None
        return cls(settings, encoder, Decoder.create(settings, encoder.feature_width, texts), copy)

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> Self:
        parsed, copy = PromptSettings(**settings), None
        if parsed.train_backbone:
            copy = XrayEncoder.load(folder / _RETRIEVER_FOLDER, _frozen(parsed))
        decoder = Decoder.load(folder / _DECODER_FOLDER, parsed)
        model = cls(parsed, XrayEncoder.load(folder, parsed), decoder, copy)
        load_model(model.reader, folder / _WEIGHTS_FILE)
        if tensors := load_file(folder / _BANK_FILE):
            model.bank = ReportBank(tensors)
        return model

    def save(self, folder: Path) -> None:
        self.encoder.save(folder)
        if self.retrieval_encoder:
            self.retrieval_encoder.save(folder / _RETRIEVER_FOLDER)
        self.decoder.save(folder / _DECODER_FOLDER)
        save_model(self.reader, str(folder / _WEIGHTS_FILE))
        save_file(self.bank.state_dict() if self.bank else {}, folder / _BANK_FILE)

    def fingerprint(self) -> str:
        return digest(
            self.encoder.fingerprint(self.device),
            weights_digest(self),
            self.decoder.tokens.fingerprint(),
            self.settings.model_dump(),
        )

    def cache_features(self, studies: Sequence[Study]) -> None:
        super().cache_features(studies)
        if self.retrieval_encoder:
            self.retrieval_encoder.cache_features(studies, self.device)

    def prepare(self, studies: Sequence[Study]) -> None:
        if self.settings.standardise:
            self.fit_scaler(self.reader.scaler, studies)

    @torch.no_grad()
    def build_aids(self, lessons: Lessons) -> None:
        count = len(lessons.studies)
        sample = list(range(0, count, ceil(count / self.settings.bank_size)))
        batches = in_batches([lessons.studies[number] for number in sample], _STUDIES_AT_ONCE)
        self.eval()
        with self.device.autocast():
            images = gather_inputs((self._retrieval_inputs(b).cpu() for b in batches), len(sample))
        bank = ReportBank.build(lessons.studies, lessons.texts, sample, images)
        self.bank = bank.to(self.device.place)
        texts = [lessons.texts[number] for number in sample]
        self.reader.diagnosis.start(read_states(texts))
        self.reader.mean_tokens.fill_(sum(map(self.token_count, texts)) / len(texts))

    def end_epoch(self, studies: Sequence[Study], texts: Sequence[str]) -> None:
        if studies:
            batches = in_batches(studies, _STUDIES_AT_ONCE)
            logits = torch.cat([self.encode(batch).logits for batch in batches])
            self.reader.diagnosis.adapt(logits, read_states(texts).to(logits.device))

    def features(self, studies: Sequence[Study]) -> list[Tensor]:
        """Each study's patches, and then the two tensors of what they retrieve."""
        patches = super().features(studies)
        images = self._retrieval_inputs(studies, patches)
        if self.bank is None:
            return [*patches, *Retrieved.nothing(images, self.settings.neighbours)]
        with _in_fp32(images):
            return [*patches, *self.bank(studies, images, self.settings.neighbours)]

    def condition(self, features: Sequence[Tensor]) -> Diagnosed:
        *patches, reports, probe = features
        diagnosed: Diagnosed = self.reader(patches, Retrieved(reports, probe))
        return diagnosed

    def loss(self, condition: Diagnosed, texts: Sequence[str]) -> Tensor:
        """Only here is the decoder prompted with the states that the report itself gives."""
        settings, states = self.settings, read_states(texts).to(self.device.place)
        writing = self.decoder.losses(condition.patches, states, texts, settings.label_smoothing)
        if not self.training:  # a large, flat term would hide whether it has learnt to write
            return writing.sum()
        diagnosing = self.reader.diagnosis.loss(condition.logits, states)
        return writing.sum() + settings.diagnosis_weight * self.reader.mean_tokens * diagnosing

    def log_probs(
        self, condition: Diagnosed, texts: Sequence[str], owners: Sequence[int]
    ) -> Tensor:
        states = self.reader.diagnosis.predict(condition.logits)[list(owners)]
        return -self.decoder.losses([condition.patches[n] for n in owners], states, texts)

    def generate(self, condition: Diagnosed, decoding: Decoding) -> list[str]:
        states = self.reader.diagnosis.predict(condition.logits)
        return self.decoder.generate(condition.patches, states, decoding)

    def token_count(self, text: str) -> int:
        return len(self.decoder.target(text))

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        return chain(super().pretrained_parameters(), self.decoder.pretrained_parameters())

    def alignment_parameters(self) -> Iterator[nn.Parameter]:
        return self.decoder.used_parameters()

    @property
    def width(self) -> int:
        return int(self.decoder.network.config.hidden_size)

    @property
    def evidence_encoder(self) -> ImageEncoder:
        return self.retrieval_encoder or self.encoder

    def _retrieval_inputs(
        self, studies: Sequence[Study], patches: Sequence[Tensor] | None = None
    ) -> Tensor:
        """`patches` are the main encoder's, if they are at hand."""
        encoder = self.evidence_encoder
        features = patches if patches and encoder is self.encoder else encoder(studies)
        most_tokens = max(_MOST_RETRIEVAL_INPUTS // encoder.feature_width, 1)
        return encoder.pooled(features, most_tokens).mT.flatten(1)


def _frozen(settings: PromptSettings) -> XraySettings:
    """The coarse grid keeps a large corpus's features small enough to cache."""
    return settings.model_copy(update={"train_backbone": False, "augment": False, "grid": 2})


def _in_fp32(like: Tensor) -> torch.autocast:
    """Neighbours and states are discrete choices, which bf16's rounding would flip."""
    return torch.autocast(like.device.type, enabled=False)
