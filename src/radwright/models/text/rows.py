"""Sequences laid end to end in a few rows, so that a network computes almost no padding."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

# Attention costs the square of a row's length. Up to here that is small beside the other layers.
_ROW_TOKENS = 448
_HIDDEN = -3e4  # fp16 holds it, even with an attention score added


def deal(*lengths: ArrayLike) -> list[int]:
    """A row for each item, so that rows fill evenly. An item may have several kinds of length."""
    sizes = np.column_stack(lengths)
    totals = sizes.sum(axis=0)
    row_tokens = np.maximum(sizes.max(axis=0), _ROW_TOKENS)
    loads = np.zeros((min(math.ceil((totals / row_tokens).max()), len(sizes)), len(totals)))
    shares = sizes / totals
    rows = [0] * len(sizes)
    for item in np.argsort(-shares.max(axis=1), kind="stable").tolist():
        rows[item] = int(np.argmin(loads @ shares[item]))
        loads[rows[item]] += shares[item]
    return rows


class Rows:
    """Where each token of each sequence sits."""

    def __init__(self, lengths: Sequence[int], rows: Sequence[int], place: torch.device) -> None:
        self._lengths = list(lengths)
        filled = [0] * (max(rows) + 1)
        starts = []
        for length, row in zip(lengths, rows, strict=True):
            starts.append(filled[row])
            filled[row] += length
        self.shape = len(filled), max(filled)
        positions = np.concatenate([np.arange(length) for length in lengths])
        seats = np.repeat(np.multiply(rows, max(filled)) + starts, lengths) + positions
        self._seats = torch.from_numpy(seats).to(place)
        self.positions = self.pack(torch.from_numpy(positions).to(place))
        """Each token's place in its own sequence."""
        self.sequences = self.spread(range(len(lengths)))

    def pack(self, tokens: Tensor, padding: int = 0) -> Tensor:
        """[tokens, ...], sequence after sequence, to [rows, seats, ...]."""
        rows = tokens.new_full((math.prod(self.shape), *tokens.shape[1:]), padding)
        return rows.index_copy_(0, self._seats, tokens).view(*self.shape, *tokens.shape[1:])

    def unpack(self, rows: Tensor) -> Tensor:
        return rows.flatten(0, 1).index_select(0, self._seats)

    def spread(self, numbers: ArrayLike) -> Tensor:
        """Each sequence's number in all its seats, and -1 in empty ones."""
        return self.pack(self._seats.new_tensor(np.repeat(numbers, self._lengths)), padding=-1)


def same(queries: Tensor, keys: Tensor) -> Tensor:
    """[rows, queries, keys]: where two seats hold one number."""
    return queries[:, :, None] == keys[:, None, :]


def attention_mask(visible: Tensor) -> Tensor:
    """The four-dimensional, additive form, which transformers passes on unchanged."""
    return torch.where(visible, 0.0, _HIDDEN)[:, None]
