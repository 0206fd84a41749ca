"""R2Gen's encoder-decoder as a report model, behind any image encoder."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from radwright.core.cache import digest
from radwright.core.shaped_cache import ShapedCache
from radwright.core.weights import weights_digest
from radwright.models.decoding import Decoding, Steps
from radwright.models.image_encoder import ImageEncoder
from radwright.models.onednn import has_onednn
from radwright.models.r2gen.decoder import Decoder
from radwright.models.r2gen.encoder import PatchEncoder, Patches
from radwright.models.r2gen.int8 import quantised
from radwright.models.r2gen.settings import TransformerSettings
from radwright.models.r2gen.steps import CachedSteps
from radwright.models.vocabulary import Vocabulary
from radwright.models.word_model import WordModel
from radwright.studies.study import Study

_PATCHES_AT_ONCE = 1024


class Transformer(nn.Module):
    """All of R2Gen after the backbone."""

    def __init__(
        self,
        settings: TransformerSettings,
        feature_width: int,
        vocabulary_size: int,
        token_count: int = 1,
    ) -> None:
        super().__init__()
        self.encoder = PatchEncoder(settings, feature_width, token_count)
        self.decoder = Decoder(settings, vocabulary_size)


class MemoryDrivenModel(WordModel[Patches]):
    settings: TransformerSettings

    def __init__(
        self, settings: TransformerSettings, encoder: ImageEncoder, vocabulary: Vocabulary
    ) -> None:
        super().__init__(settings, encoder, vocabulary)
        self.transformer = Transformer(
            settings, encoder.feature_width, len(vocabulary), encoder.token_count
        )
        self._patches: ShapedCache[Study] | None = None

    def cache_features(self, studies: Sequence[Study]) -> None:
        """A frozen transformer's states over the patches too, so that epochs share them."""
        super().cache_features(studies)
        self._patches = None
        # Without layers, or on a GPU, encoding is hardly slower than reading.
        slow = self.settings.encoder_layers and self.device.place.type == "cpu"
        if not (studies and slow and self._encoding_is_fixed):
            return

        def encode(some: Sequence[Study]) -> NDArray[Any]:
            with torch.no_grad(), self.device.autocast():
                return self.condition(self.features(some)).states.numpy()

        weights = self.encoder.fingerprint(self.device), weights_digest(self.transformer.encoder)
        fingerprint, patches = digest(weights, self.settings.heads), self.encoder.token_count
        cache = ShapedCache("patches", fingerprint, self.input_fingerprint, _view_count)
        if cache.fill(
            studies,
            encode,
            unit_bytes=patches * self.width * torch.float.itemsize,
            batch_size=lambda views: max(_PATCHES_AT_ONCE // (views * patches), 1),
            what="patches",
        ):
            self._patches = cache

    def prefetch(self, studies: Sequence[Study]) -> None:
        if not self._patches:
            super().prefetch(studies)

    def encode(self, studies: Sequence[Study]) -> Patches:
        if not self._encoding_is_fixed:
            self._patches = None
        rows = self._patches.rows(studies) if self._patches else None
        return (
            Patches.padded(list(map(torch.from_numpy, rows))) if rows else super().encode(studies)
        )

    def condition(self, features: Sequence[Tensor]) -> Patches:
        patches: Patches = self.transformer.encoder(features)
        return patches

    def generate(self, condition: Patches, decoding: Decoding) -> list[str]:
        if not (decoding.quantise and has_onednn(self.device.place)):
            return super().generate(condition, decoding)
        steps = CachedSteps(quantised(self.transformer.decoder), condition)
        return self._write_with(steps, len(condition.states), decoding)

    def alignment_parameters(self) -> Iterator[nn.Parameter]:
        return self.transformer.decoder.parameters()

    @property
    def width(self) -> int:
        return self.settings.width

    @property
    def _encoding_is_fixed(self) -> bool:
        learning = any(weights.requires_grad for weights in self.transformer.encoder.parameters())
        return not (learning or self.training) and self.encoder.frozen

    @property
    def _after_backbone(self) -> nn.Module:
        return self.transformer

    def _predict(
        self, condition: Patches, inputs: Sequence[Sequence[int]], owners: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        predicted: tuple[Tensor, Tensor] = self.transformer.decoder(condition, inputs, owners)
        return predicted

    def _steps(self, condition: Patches) -> tuple[Steps, int]:
        return CachedSteps(self.transformer.decoder, condition), len(condition.states)


def _view_count(study: Study) -> int:
    return len(study.image_names)
