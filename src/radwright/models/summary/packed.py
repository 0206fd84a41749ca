"""Running BART, T5 and their kin on packed rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from radwright.models.text.rows import Rows, attention_mask, deal, same

PACKED_TYPES = ("bart", "marian", "mbart", "mt5", "pegasus", "t5")
"""These take any attention mask, and have relative positions or an `embed_positions`."""


def encode(network: Any, sources: Sequence[Tensor]) -> list[Tensor]:
    """The encoder's states [tokens, width] for each source's token ids."""
    lengths = list(map(len, sources))
    rows = Rows(lengths, deal(lengths), sources[0].device)
    with _own_positions(network.get_encoder(), rows) as encoder:
        states = encoder(
            input_ids=rows.pack(torch.cat(list(sources))),
            attention_mask=attention_mask(same(rows.sequences, rows.sequences)),
        ).last_hidden_state
    return list(rows.unpack(states).split(lengths))


def decode(
    network: Any, states: Sequence[Tensor], inputs: Sequence[Tensor], owners: Sequence[int]
) -> Tensor:
    """What the output layer gets for each token of each input, as [tokens, width].

    A study's inputs sit in one row, and so share the keys and values of its `states`.
    """
    place, lengths = states[0].device, list(map(len, inputs))
    studies, seated = np.unique(owners, return_inverse=True)
    sources = [states[study] for study in studies]
    source_lengths = list(map(len, sources))
    row_of_study = deal(np.bincount(seated, lengths), source_lengths)
    keys = Rows(source_lengths, row_of_study, place)
    rows = Rows(lengths, [row_of_study[study] for study in seated], place)
    with _own_positions(network.get_decoder(), rows) as decoder:
        outputs = decoder(
            input_ids=rows.pack(torch.cat(list(inputs))),
            attention_mask=attention_mask(same(rows.sequences, rows.sequences).tril()),
            encoder_hidden_states=keys.pack(torch.cat(sources)),
            encoder_attention_mask=attention_mask(same(rows.spread(seated), keys.sequences)),
            use_cache=False,
        ).last_hidden_state
    scaled = getattr(network.config, "scale_decoder_outputs", False)
    return rows.unpack(outputs * outputs.size(-1) ** -0.5 if scaled else outputs)


@contextmanager
def _own_positions(stack: nn.Module, rows: Rows) -> Iterator[nn.Module]:
    """Make absolute positions count from the start of each sequence, not of its row."""
    if not hasattr(stack, "embed_positions"):
        yield stack
        return

    def by_sequence(_: nn.Module, inputs: Any, by_seat: Tensor) -> Tensor:
        return by_seat.flatten(0, -2)[rows.positions]

    with stack.get_submodule("embed_positions").register_forward_hook(by_sequence):
        yield stack
