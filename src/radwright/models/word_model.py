"""What the models share that write with a vocabulary of their training reports' words."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from radwright.core.cache import digest
from radwright.core.weights import weights_digest
from radwright.models.decoding import Decoding, Steps, decode
from radwright.models.image_encoder import ImageEncoder, ImageReportModel
from radwright.models.interface import Condition
from radwright.models.vocabulary import BOUNDARY, Vocabulary, WordSettings

_VOCABULARY_FILE = "vocabulary.json"
_WEIGHTS_FILE = "model.safetensors"


class WordModel(ImageReportModel[Condition]):
    settings: WordSettings

    def __init__(
        self, settings: WordSettings, encoder: ImageEncoder, vocabulary: Vocabulary
    ) -> None:
        super().__init__()
        self.settings = settings
        self.vocabulary = vocabulary
        self.encoder = encoder

    @property
    @abstractmethod
    def _after_backbone(self) -> nn.Module: ...

    @abstractmethod
    def _predict(
        self, condition: Condition, inputs: Sequence[Sequence[int]], owners: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        """Log-probabilities [rows, V], and the row that follows each token of each input."""

    @abstractmethod
    def _steps(self, condition: Condition) -> tuple[Steps, int]:
        """The decoder word by word, and how many studies it writes for."""

    @classmethod
    def restored(
        cls, folder: Path, settings: WordSettings, encoder: ImageEncoder, **parts: Any
    ) -> Self:
        """The model that was saved in `folder`, given its encoder and any other `parts`."""
        model = cls(settings, encoder, Vocabulary.load(folder / _VOCABULARY_FILE), **parts)
        load_model(model._after_backbone, folder / _WEIGHTS_FILE)
        return model

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder / _VOCABULARY_FILE)
        self.encoder.save(folder)
        save_model(self._after_backbone, str(folder / _WEIGHTS_FILE))

    def fingerprint(self) -> str:
        return digest(
            self.encoder.fingerprint(self.device),
            weights_digest(self._after_backbone),
            self.vocabulary.words,
            self.settings.model_dump(),
        )

    def log_probs(
        self, condition: Condition, texts: Sequence[str], owners: Sequence[int]
    ) -> Tensor:
        inputs, targets = self._inputs_and_targets(texts)
        log_probs, rows = self._predict(condition, inputs, owners)
        by_text = log_probs[rows, targets].split([len(tokens) for tokens in inputs])
        return nn.utils.rnn.pad_sequence(by_text, batch_first=True).sum(1)

    def generate(self, condition: Condition, decoding: Decoding) -> list[str]:
        return self._write_with(*self._steps(condition), decoding)

    def token_count(self, text: str) -> int:
        return len(self._targets(text))

    def _write_with(self, steps: Steps, study_count: int, decoding: Decoding) -> list[str]:
        tokens = decode(
            steps,
            torch.full((study_count,), BOUNDARY, device=self.device.place),
            decoding,
            end=BOUNDARY,
            max_tokens=decoding.token_limit(self.settings.max_tokens),
            # A published model writes "<unk>", and is scored against references that hold it.
            banned=[self.vocabulary.unknown] if self.settings.cleaning == "none" else [],
        )
        return [self.vocabulary.decode(text) for text in tokens]

    def _inputs_and_targets(self, texts: Sequence[str]) -> tuple[list[list[int]], Tensor]:
        """What the decoder reads of each text, and all the tokens that it predicts, in a row."""
        targets = [self._targets(text) for text in texts]
        in_a_row = torch.tensor([t for tokens in targets for t in tokens], device=self.device.place)
        return [[BOUNDARY, *tokens[:-1]] for tokens in targets], in_a_row

    def _targets(self, text: str) -> list[int]:
        return [*self.vocabulary.encode(text), BOUNDARY][: self.settings.max_tokens]
