"""R2Gen's encoder-decoder as a report model, behind any image encoder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from radwright.core.cache import digest
from radwright.core.errors import UserError
from radwright.core.progress import note
from radwright.core.weights import weights_digest
from radwright.models.decoding import Decoding, decode
from radwright.models.image_encoder import ImageEncoder, ImageReportModel
from radwright.models.r2gen.decoder import Decoder
from radwright.models.r2gen.encoder import PatchEncoder, Patches
from radwright.models.r2gen.settings import TransformerSettings
from radwright.models.r2gen.steps import CachedSteps
from radwright.models.vocabulary import BOUNDARY, Vocabulary

_VOCABULARY_FILE = "vocabulary.json"
_WEIGHTS_FILE = "model.safetensors"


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


class MemoryDrivenModel(ImageReportModel[Patches]):
    settings: TransformerSettings

    def __init__(
        self, settings: TransformerSettings, encoder: ImageEncoder, vocabulary: Vocabulary
    ) -> None:
        super().__init__()
        self.settings = settings
        self.vocabulary = vocabulary
        self.encoder = encoder
        self.transformer = Transformer(
            settings, encoder.feature_width, len(vocabulary), encoder.token_count
        )

    @classmethod
    def restored(cls, folder: Path, settings: TransformerSettings, encoder: ImageEncoder) -> Self:
        """The model that was saved in `folder`, given its encoder."""
        model = cls(settings, encoder, Vocabulary.load(folder / _VOCABULARY_FILE))
        load_model(model.transformer, folder / _WEIGHTS_FILE)
        return model

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder / _VOCABULARY_FILE)
        self.encoder.save(folder)
        save_model(self.transformer, str(folder / _WEIGHTS_FILE))

    def fingerprint(self) -> str:
        return digest(
            self.encoder.fingerprint(self.device),
            weights_digest(self.transformer),
            self.vocabulary.words,
            self.settings.model_dump(),
        )

    def condition(self, features: Sequence[Tensor]) -> Patches:
        patches: Patches = self.transformer.encoder(features)
        return patches

    def log_probs(self, condition: Patches, texts: Sequence[str], owners: Sequence[int]) -> Tensor:
        targets = [self._targets(text) for text in texts]
        inputs = [[BOUNDARY, *tokens[:-1]] for tokens in targets]
        log_probs, rows = self.transformer.decoder(condition, inputs, owners)
        of_tokens = log_probs[rows, rows.new_tensor([t for tokens in targets for t in tokens])]
        by_text = of_tokens.split([len(tokens) for tokens in targets])
        return nn.utils.rnn.pad_sequence(by_text, batch_first=True).sum(1)

    def generate(self, condition: Patches, decoding: Decoding) -> list[str]:
        tokens = decode(
            CachedSteps(self.transformer.decoder, condition),
            torch.full((len(condition.states),), BOUNDARY, device=self.device.place),
            decoding,
            end=BOUNDARY,
            max_tokens=decoding.token_limit(self.settings.max_tokens),
            # The published model writes "<unk>", and is scored against references that hold it.
            banned=[self.vocabulary.unknown] if self.settings.cleaning == "none" else [],
        )
        return [self.vocabulary.decode(text) for text in tokens]

    def token_count(self, text: str) -> int:
        return len(self._targets(text))

    def alignment_parameters(self) -> Iterator[nn.Parameter]:
        return self.transformer.decoder.parameters()

    @property
    def width(self) -> int:
        return self.settings.width

    def _targets(self, text: str) -> list[int]:
        return [*self.vocabulary.encode(text), BOUNDARY][: self.settings.max_tokens]


def learn_vocabulary(settings: TransformerSettings, texts: Sequence[str]) -> Vocabulary:
    vocabulary = Vocabulary.learn(texts, settings.cleaning, settings.min_word_count)
    if len(vocabulary.words) == 1:
        raise UserError(
            f"No word occurs {settings.min_word_count} times in the training reports. "
            "Add reports, or lower model.min_word_count."
        )
    if cut := sum(len(vocabulary.encode(text)) >= settings.max_tokens for text in texts):
        note(f"{cut:,} training reports are cut at model.max_tokens = {settings.max_tokens}.")
    return vocabulary
