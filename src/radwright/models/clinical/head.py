"""A diagnosis head: ridge regression from a model's evidence to the findings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from radwright.models.scaler import Spread

_MOST_INPUTS = 2560


@dataclass(frozen=True)
class Head:
    weights: Tensor
    """[tokens, width, findings]"""
    bias: Tensor

    def __call__(self, evidence: Tensor) -> Tensor:
        return evidence.flatten(1) @ self.weights.flatten(0, 1) + self.bias


class Reduction:
    """Standardises each token on its own, and keeps the channels' main directions."""

    def __init__(self, sample: Callable[[], Iterable[Tensor]]) -> None:
        """The sample's batches are asked for twice, as together they can take a gigabyte."""
        spread = Spread.of_batches(sample())
        tokens, width = spread.mean.shape
        self._mean, self._scale = spread.mean, spread.scale(floor=0.01 * spread.overall_std + 1e-9)
        products = torch.zeros(width, width, dtype=torch.double)
        for batch in sample():
            channels = self._standardised(batch).flatten(0, 1)
            products += channels.T @ channels
        # In fp32 this may not converge where few channels vary.
        directions = torch.linalg.eigh(products).eigenvectors.float()
        self._directions: Tensor = directions[:, -min(width, _MOST_INPUTS // tokens) :]

    def __call__(self, evidence: Tensor) -> Tensor:
        return (self._standardised(evidence) @ self._directions).flatten(1)

    def head(self, weights: Tensor, bias: Tensor) -> Head:
        """One that reads the evidence itself, given one that reads its reduction."""
        by_token = self._directions @ weights.unflatten(0, (len(self._mean), -1))
        by_token = by_token * self._scale[..., None]
        return Head(by_token, bias - self._mean.flatten() @ by_token.flatten(0, 1))

    def _standardised(self, evidence: Tensor) -> Tensor:
        return (evidence - self._mean).mul_(self._scale)
