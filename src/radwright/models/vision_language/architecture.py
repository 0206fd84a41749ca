"""What differs between a model that is prompted with images and one that cross-attends to them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from radwright.models.decoding import Steps
from radwright.models.text.tokens import Tokens

Sight = dict[str, Tensor]
"""All that the frozen parts make of one study's pictures."""

_PLACEHOLDERS = ("image_token_id", "video_token_id", "audio_token_id")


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
    def logits(self, sights: Sequence[Sight], targets: Sequence[Tensor]) -> Tensor:
        """[tokens, vocabulary]: the prediction of each token of each target, given its sight."""

    @abstractmethod
    def steps(self, sights: Sequence[Sight]) -> tuple[Steps, Tensor]:
        """For `decode`: the steps, and each study's first token."""

    def _target_logits(
        self, writer: Any, sights: Sequence[Sight], targets: Sequence[Tensor], **inputs: Any
    ) -> Tensor:
        """Of rows that are padded on the right. The output layer sees no prompt and no padding."""
        rows = [
            torch.arange(before + len(target), device=target.device) >= before
            for before, target in zip(
                [self.prompt_length(s) - 1 for s in sights], targets, strict=True
            )
        ]
        wanted = pad_sequence(rows, batch_first=True)
        head = writer.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, states: states[0][wanted][None]):
            logits: Tensor = writer(**inputs, use_cache=False).logits[0]
        return logits
