"""What differs between a model that is prompted with images and one that cross-attends to them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL.Image import Image
from torch import Tensor

from radwright.models.decoding import Steps
from radwright.models.text.continuations import is_plain
from radwright.models.text.log_probs import padded_log_probs
from radwright.models.text.tokens import Tokens

Sight = dict[str, Tensor]
"""All that the frozen parts make of one study's pictures."""

_PLACEHOLDERS = ("image_token_id", "video_token_id", "audio_token_id")
# Decoders with a forward pass of their own, which use a ready-made mask as the plain ones do.
_ANY_MASK_TYPES = ("gemma", "qwen2_vl_text", "qwen2_5_vl_text", "qwen3_vl_text", "trocr")


class ReportTokens(Tokens):
    """Spells out, too, the marks of turns and images that a tokenizer does not call special."""

    def __init__(self, tokenizer: Any, config: Any, end: int, lead: str = "") -> None:
        super().__init__(tokenizer)
        self.end = end
        self._lead = lead
        added = tokenizer.added_tokens_decoder
        marks = {token for token in added if added[token].special} - {tokenizer.unk_token_id}
        marks |= {getattr(config, name, None) for name in _PLACEHOLDERS} & added.keys()
        self._special |= {*marks, end}
        self.banned = sorted(self._special - {end})

    def target(self, text: str, limit: int) -> tuple[int, ...]:
        return super().target(self._lead + text, limit)


class Architecture(ABC):
    network: Any
    image_processor: Any
    tokens: ReportTokens

    @abstractmethod
    def save(self, folder: Path) -> None:
        """The processor."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A name for all that a sight depends on, besides the pictures and the weights."""

    @abstractmethod
    def see(self, pictures: Sequence[Image]) -> Sight: ...

    @abstractmethod
    def prompt_length(self, sight: Sight) -> int:
        """How many of the decoder's positions come before the report."""

    @abstractmethod
    def log_probs(self, sights: Sequence[Sight], targets: Sequence[Tensor]) -> Tensor:
        """Of each token of each target, given its sight."""

    @abstractmethod
    def steps(self, sights: Sequence[Sight]) -> tuple[Steps, Tensor]:
        """For `decode`: the steps, and each study's first token."""

    @property
    def _takes_any_mask(self) -> bool:
        """A sliding window drops old keys, so its mask is left to transformers."""
        decoder = self.network.get_decoder()
        slides = getattr(decoder.config, "sliding_window", None)
        return is_plain(decoder) or (decoder.config.model_type in _ANY_MASK_TYPES and not slides)

    def _target_log_probs(
        self, writer: Any, sights: Sequence[Sight], targets: Sequence[Tensor], **inputs: Any
    ) -> Tensor:
        """Of rows that are padded on the right."""
        starts = [self.prompt_length(sight) - 1 for sight in sights]
        return padded_log_probs(writer, inputs, starts, targets)
