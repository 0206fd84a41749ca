"""Visual tokens, projected into a question that a language model answers with the report."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.weights import weights_digest
from radwright.models.backbone import SCRATCH
from radwright.models.decoding import Decoding
from radwright.models.image_encoder import ImageEncoder, ImageReportModel
from radwright.models.text.language_model import LanguageModel
from radwright.models.text.layers import hold_in_half
from radwright.models.text.settings import LanguageSettings

_LANGUAGE_FOLDER = "language_model"
_PROJECTOR_FILE = "projector.safetensors"


class PromptedModel(ImageReportModel[list[Tensor]]):
    """Its condition is each study's embedded prompt."""

    question: tuple[str, str]
    """The words before the visual tokens, and after them."""
    settings: LanguageSettings

    def __init__(self, encoder: ImageEncoder, language: LanguageModel) -> None:
        super().__init__()
        self.settings = language.settings
        self.encoder = encoder
        self.projector = self.new_projector(language.width)
        self.language = language

    @abstractmethod
    def new_projector(self, width: int) -> nn.Module:
        """From the encoder's features to embeddings of this width."""

    @classmethod
    def restored(cls, folder: Path, settings: LanguageSettings, encoder: ImageEncoder) -> Self:
        """The model that was saved in `folder`, given its encoder."""
        model = cls(encoder, LanguageModel.load(folder / _LANGUAGE_FOLDER, settings))
        load_model(model.projector, folder / _PROJECTOR_FILE)
        return model

    def save(self, folder: Path) -> None:
        self.encoder.save(folder)
        save_model(self.projector, str(folder / _PROJECTOR_FILE))
        self.language.save(folder / _LANGUAGE_FOLDER)

    def fingerprint(self) -> str:
        return digest(
            self.encoder.fingerprint(self.device),
            weights_digest(self.projector),
            self.language.fingerprint(),
            self.question,
            self.settings.model_dump(),
        )

    def place_on(self, device: Device) -> Self:
        if device.half and not self.language.learns:
            network = self.language.network
            hold_in_half(network, network.get_input_embeddings(), device.half)
        return super().place_on(device)

    def begin_step(self, number: int) -> None:
        self.language.begin_step(number)

    def language_layers(self) -> Sequence[nn.Module]:
        return self.language.layers

    def log_probs(
        self, condition: list[Tensor], texts: Sequence[str], owners: Sequence[int]
    ) -> Tensor:
        return self.language.log_probs(condition, texts, owners)

    def generate(self, condition: list[Tensor], decoding: Decoding) -> list[str]:
        return self.language.generate(condition, decoding)

    def token_count(self, text: str) -> int:
        return self.language.token_count(text)

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        yield from super().pretrained_parameters()
        if self.settings.language_model != SCRATCH:
            yield from self.language.parameters()

    def alignment_parameters(self) -> Iterator[nn.Parameter]:
        """A language model without adapters stays frozen, which leaves only the projector."""
        return iter([*self.language.trained_parameters()] or self.projector.parameters())

    @property
    def width(self) -> int:
        return self.language.width
