"""The summarisers' settings, and the choices of each preset."""

from typing import Any, Literal

from pydantic import Field, PositiveInt

from radwright.core.hub import model_type
from radwright.core.settings import Overrides
from radwright.models.decoding import Decoding
from radwright.models.interface import Plan
from radwright.models.text.settings import LanguageSettings, TextSettings

_TUNED_STUDIES = 2_000


class SourceSettings(TextSettings):
    indication: bool = False
    """Read the indication after the findings."""
    max_source_tokens: int = Field(1024, ge=8)
    """Longer findings are counted and cut. The model's own limit applies too."""
    max_tokens: int = Field(256, ge=2)


class EncoderDecoderSettings(SourceSettings):
    language_model: str = "facebook/bart-base"
    trained: Literal["all", "layers", "decoder"] = "all"
    """`layers` freezes the embeddings. `decoder` freezes the encoder too, and so runs it once."""
    dropout: float | None = Field(None, ge=0, lt=1)
    """On each layer's output. By default the model drops what it was published to."""
    unseen_token_step: PositiveInt = 1
    """Supervised steps score only one in this many of the tokens that no training report has."""


class DecoderOnlySettings(SourceSettings, LanguageSettings):
    pass


ALIGNMENT = {"learning_rate": 8e-6, "epochs": 1, "checks_per_epoch": 1, "chosen_weight": 5}
LORA_ALIGNMENT = ALIGNMENT | {"learning_rate": 5e-5}

_DECODING = Decoding(beams=5, recall_weight=0.5)  # an impression names only what matters
_PAPER_TRAINING = {"learning_rate": 2e-5, "epochs": 20, "batch_size": 16, "patience": 3}
_PAPER_DECODING = Decoding(beams=5, no_repeat_ngram=2, length_penalty=1)
_PAPER_LENGTH = {"max_tokens": 128}


def plan_encoder_decoder(preset: str, study_count: int, overrides: Overrides) -> Plan:
    if preset == "paper":
        settings = EncoderDecoderSettings.model_validate(_PAPER_LENGTH).overridden(overrides)
        return Plan(settings, _PAPER_TRAINING, _PAPER_DECODING)
    settings = EncoderDecoderSettings(
        trained="layers", dropout=0.1, unseen_token_step=32
    ).overridden(overrides)
    # T5's weights are far larger than BART's, and need steps to match.
    rate = 5e-4 if "t5" in model_type(settings.language_model) else 8e-5
    return Plan(settings, _training(study_count, rate), _DECODING)


def plan_decoder_only(preset: str, study_count: int, overrides: Overrides) -> Plan:
    if preset == "paper":
        settings = DecoderOnlySettings.model_validate(_PAPER_LENGTH).overridden(overrides)
        return Plan(settings, _PAPER_TRAINING, _PAPER_DECODING)
    settings = DecoderOnlySettings().overridden(overrides)
    return Plan(
        settings, _training(study_count, 5e-4), _DECODING.model_copy(update={"batch_size": 16})
    )


def _training(study_count: int, rate: float) -> dict[str, Any]:
    epochs = min(max(round(4 * (_TUNED_STUDIES / study_count) ** 0.25), 2), 12)
    return {"learning_rate": rate, "epochs": epochs, "batch_size": 16, "patience": 3}
