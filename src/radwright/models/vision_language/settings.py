"""A vision-language model's settings."""

import json
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveInt

from radwright.models.text.settings import TextSettings
from radwright.studies.study import section_columns

_Options = Annotated[
    dict[str, Any], BeforeValidator(lambda v: json.loads(v) if isinstance(v, str) else v)
]


def instruction_for(section: str) -> str:
    parts = " and ".join(section_columns(section))
    request = "Describe the findings in" if section == "findings" else f"Write the {parts} of"
    return f"{request} this X-ray study, as in a radiology report."


class VisionLanguageSettings(TextSettings):
    language_model: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    """An image-text-to-text or vision-encoder-decoder model, by hub name or folder."""
    instruction: str = instruction_for("findings")
    """The user's turn, which by default asks for the section. A captioner reads none."""
    image_size: int = Field(1024, ge=32, le=4096)
    """A picture's longer side is brought down to this before the model's processor sees it."""
    image_options: _Options = Field(default_factory=dict)
    """For the model's image processor, as JSON: `{"do_image_splitting": false}`."""
    lora_rank: PositiveInt = 16
    dropout: float = Field(0.05, ge=0, lt=1)
    """On the adapters' inputs."""
    gradient_checkpointing: bool | None = None
    """Compute each layer again in the backward pass. By default, from a billion parameters."""
