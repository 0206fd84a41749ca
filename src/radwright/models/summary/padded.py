"""Running any transformers encoder-decoder, on padded batches."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutput


def encode(network: Any, sources: Sequence[Tensor]) -> list[Tensor]:
    """The encoder's states [tokens, width] for each source's token ids."""
    ids, real = _pad(sources, network.config.pad_token_id or 0)
    states = network.get_encoder()(input_ids=ids, attention_mask=real.long()).last_hidden_state
    return [of_study[: len(source)] for of_study, source in zip(states, sources, strict=True)]


def logits(
    network: Any, states: Sequence[Tensor], inputs: Sequence[Tensor], owners: Sequence[int]
) -> Tensor:
    """[tokens, vocabulary], for each token of each input."""
    encoded, real_sources = _pad([states[owner] for owner in owners])
    ids, real = _pad(inputs)
    output = network(
        encoder_outputs=BaseModelOutput(encoded),
        attention_mask=real_sources.long(),
        decoder_input_ids=ids,
        use_cache=False,
    )
    of_tokens: Tensor = output.logits[real]
    return of_tokens


def _pad(sequences: Sequence[Tensor], padding: int = 0) -> tuple[Tensor, Tensor]:
    real = [part.new_ones(len(part), dtype=torch.bool) for part in sequences]
    return pad_sequence(list(sequences), True, padding), pad_sequence(real, True)
