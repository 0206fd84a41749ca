"""R2Gen's encoder-decoder as a report model, behind any image encoder."""

from collections.abc import Iterator, Sequence

from torch import Tensor, nn

from radwright.models.decoding import Steps
from radwright.models.image_encoder import ImageEncoder
from radwright.models.r2gen.decoder import Decoder
from radwright.models.r2gen.encoder import PatchEncoder, Patches
from radwright.models.r2gen.settings import TransformerSettings
from radwright.models.r2gen.steps import CachedSteps
from radwright.models.vocabulary import Vocabulary
from radwright.models.word_model import WordModel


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

    def condition(self, features: Sequence[Tensor]) -> Patches:
        patches: Patches = self.transformer.encoder(features)
        return patches

    def alignment_parameters(self) -> Iterator[nn.Parameter]:
        return self.transformer.decoder.parameters()

    @property
    def width(self) -> int:
        return self.settings.width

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
