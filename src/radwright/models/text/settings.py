"""Settings of a pretrained text model."""

from pydantic import Field, NonNegativeInt

from radwright.core.settings import Settings


class TextSettings(Settings):
    section = "model"

    language_model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    """By hub name or folder. For a causal model, `scratch` is a tiny one that is trained whole."""
    max_tokens: int = Field(512, ge=2)
    """Longer training texts are counted and cut."""


class LanguageSettings(TextSettings):
    lora_rank: NonNegativeInt = 16
    """0 adds no adapters, and leaves a pretrained model frozen."""
    dropout: float = Field(0.05, ge=0, lt=1)
    """On the adapters' inputs."""
    gradient_checkpointing: bool = False
    """Compute each layer again in the backward pass, which takes far less memory and more time."""
