"""Running any transformers encoder-decoder, on padded batches."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutput

from radwright.models.text.log_probs import padded_log_probs


def encode(network: Any, sources: Sequence[Tensor]) -> list[Tensor]:
    """The encoder's states [tokens, width] for each source's token ids."""
    ids, real = _pad(sources, network.config.pad_token_id or 0)
    states = network.get_encoder()(input_ids=ids, attention_mask=real.long()).last_hidden_state
    return [of_study[: len(source)] for of_study, source in zip(states, sources, strict=True)]


def log_probs(
    network: Any,
    states: Sequence[Tensor],
    inputs: Sequence[Tensor],
    targets: Sequence[Tensor],
    owners: Sequence[int],
) -> Tensor:
    """Of each token of each target, when the decoder is fed its input."""
    encoded, real = _pad([states[owner] for owner in owners])
    batch = {
        "encoder_outputs": BaseModelOutput(encoded),
        "attention_mask": real.long(),
        "decoder_input_ids": _pad(inputs)[0],
    }
    return padded_log_probs(network, batch, [0] * len(targets), targets)


def _pad(sequences: Sequence[Tensor], padding: int = 0) -> tuple[Tensor, Tensor]:
    real = [part.new_ones(len(part), dtype=torch.bool) for part in sequences]
    return pad_sequence(list(sequences), True, padding), pad_sequence(real, True)
