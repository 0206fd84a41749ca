"""Transformers networks, stepped one token at a time for `decode`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutput

from radwright.models.text.rows import attention_mask


def real_tokens(rows: Sequence[Tensor], side: str = "right") -> Tensor:
    """The attention mask of these rows, once padded."""
    ones = [row.new_ones(len(row), dtype=torch.long) for row in rows]
    return pad_sequence(ones, batch_first=True, padding_side=side)


class _CachedSteps:
    """The network sees each beam as a row of its batch. `_mask` says which inputs are real.

    One that takes `any_mask` is given it ready-made. Otherwise transformers looks for padding in it
    at each token, and so waits for a GPU.
    """

    def __init__(
        self, network: Any, inputs: Sequence[Tensor], padding_side: str, any_mask: bool
    ) -> None:
        self._network = network
        self._any_mask = any_mask
        self._inputs = pad_sequence(list(inputs), True, padding_side=padding_side)
        self._mask = real_tokens(inputs, padding_side)
        self._cache: Any = None
        self._beams = 1

    def _run(self, tokens: Tensor, **inputs: Any) -> Tensor:
        mask = self._mask
        if self._any_mask and self._cache is not None:
            mask = attention_mask(mask[:, None].bool())
        output = self._network(attention_mask=mask, cache=self._cache, use_cache=True, **inputs)
        self._cache, self._beams = output.cache, tokens.size(1)
        log_probs: Tensor = output.logits[:, -1].float().log_softmax(-1)
        return log_probs.view(*tokens.shape, -1)

    def keep(self, studies: Tensor, beams: Tensor) -> None:
        if self._beams == beams.size(1) == 1 and len(studies) == len(self._mask):
            return  # nothing moves, which shapes tell without waiting for a GPU
        self._keep_rows((studies[:, None] * self._beams + beams).flatten())

    def _keep_rows(self, rows: Tensor) -> None:
        self._cache.reorder_cache(rows)
        self._mask = self._mask[rows]


class PromptedSteps(_CachedSteps):
    """A causal model that continues embedded prompts. The first step's tokens are not read."""

    def __init__(self, network: Any, prompts: Sequence[Tensor], *, any_mask: bool = False) -> None:
        super().__init__(network, prompts, "left", any_mask)

    def step(self, tokens: Tensor) -> Tensor:
        embedded = self._inputs
        if self._cache is not None:
            embedded = self._network.get_input_embeddings()(tokens.view(-1, 1))
            self._mask = torch.cat([self._mask, self._mask[:, -1:]], dim=1)
        positions = (self._mask.cumsum(1) - 1).clamp(min=0)[:, -embedded.size(1) :]
        return self._run(tokens, inputs_embeds=embedded, position_ids=positions, logits_to_keep=1)


class EncodedSteps(_CachedSteps):
    """The decoder of an encoder-decoder, given the encoder's states."""

    def __init__(self, network: Any, states: Sequence[Tensor], *, any_mask: bool = False) -> None:
        super().__init__(network, states, "right", any_mask)

    def step(self, tokens: Tensor) -> Tensor:
        ids = tokens.view(-1, 1)
        inputs = {"encoder_outputs": BaseModelOutput(self._inputs), "decoder_input_ids": ids}
        if self._any_mask and self._cache is not None:
            written = ids.new_ones(
                (len(ids), 1, self._cache.get_seq_length() + 1), dtype=torch.bool
            )
            inputs["decoder_attention_mask"] = attention_mask(written)
        return self._run(tokens, **inputs)

    def _keep_rows(self, rows: Tensor) -> None:
        super()._keep_rows(rows)
        self._inputs = self._inputs[rows]
