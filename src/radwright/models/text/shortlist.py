"""A sampled softmax. Reports use a twentieth of a web vocabulary, whose rest is costly to score."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from radwright.models.text.log_probs import OutputLayer


class Shortlist:
    """Every token that was `seen`, and one in `step` of the others, which then counts for all."""

    def __init__(self, seen: Iterable[int], vocabulary_size: int, step: int) -> None:
        self._is_seen = torch.zeros(vocabulary_size, dtype=torch.bool)
        self._is_seen[list(seen)] = True
        self._step = step
        self.turn = 0
        """The training step. The others take turns by it, so all processes score the same ones."""

    def loss(self, states: Tensor, layer: OutputLayer, tokens: Tensor) -> Tensor:
        """An estimate of the summed cross-entropy of `tokens`."""
        exact = self._is_seen.to(tokens.device).index_fill(0, tokens, True)
        listed = exact.nonzero()[:, 0]
        sampled = (~exact).nonzero()[self.turn % self._step :: self._step, 0]
        scored = torch.cat([listed, sampled])
        bias = math.log(self._step) * ~exact[scored]
        if layer.bias is not None:
            bias = bias + layer.bias[scored]
        shortened = OutputLayer(layer.weight[scored], bias)
        return -shortened.log_probs(states, torch.searchsorted(listed, tokens)).sum()
