"""A diagnosis head: ridge regression from a model's evidence to the findings."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

_FOLDS = 5
_MOST_INPUTS = 2560
_PENALTIES = (0.003, 0.03, 0.3, 1.0, 3.0, 10.0)  # each times the number of inputs


@dataclass(frozen=True)
class Head:
    weights: Tensor
    """[tokens, width, findings]"""
    bias: Tensor

    def __call__(self, evidence: Tensor) -> Tensor:
        return evidence.flatten(1) @ self.weights.flatten(0, 1) + self.bias


class Reduction:
    """Standardises each token on its own, and keeps the channels' main directions."""

    def __init__(self, sample: Tensor) -> None:
        _, tokens, width = sample.shape
        std, self._mean = torch.std_mean(sample, 0, correction=0)
        self._scale = 1 / std.clamp(min=0.01 * sample.std() + 1e-9)
        channels = ((sample - self._mean) * self._scale).flatten(0, 1)
        directions = torch.linalg.eigh(channels.T @ channels).eigenvectors
        self._directions: Tensor = directions[:, -min(width, _MOST_INPUTS // tokens) :]

    def __call__(self, evidence: Tensor) -> Tensor:
        return (((evidence - self._mean) * self._scale) @ self._directions).flatten(1)

    def head(self, weights: Tensor, bias: Tensor) -> Head:
        """One that reads the evidence itself, given one that reads its reduction."""
        by_token = self._directions @ weights.unflatten(0, (len(self._mean), -1))
        by_token = by_token * self._scale[..., None]
        return Head(by_token, bias - self._mean.flatten() @ by_token.flatten(0, 1))


def fit_ridge(
    inputs: Tensor, truth: Tensor, patients: Sequence[str]
) -> tuple[Tensor, Tensor, Tensor]:
    """Weights, bias, and each study's scores by a fit that never saw its patient.

    The penalty is the one whose out-of-fold scores come nearest to the truth.
    """
    number_of = {patient: number for number, patient in enumerate(dict.fromkeys(patients))}
    folds = torch.tensor([number_of[patient] % _FOLDS for patient in patients])
    bias = truth.mean(0)
    gram, cross = inputs.T @ inputs, inputs.T @ (truth - bias)

    def solve(gram: Tensor, cross: Tensor, penalty: float) -> Tensor:
        penalised = gram.clone()
        penalised.diagonal().add_(penalty * len(gram))
        return torch.cholesky_solve(cross, torch.linalg.cholesky(penalised))

    scores = torch.empty(len(_PENALTIES), *truth.shape)
    for fold in folds.unique():
        held, held_truth = inputs[folds == fold], truth[folds == fold]
        others = gram - held.T @ held, cross - held.T @ (held_truth - bias)
        for of_penalty, penalty in zip(scores, _PENALTIES, strict=True):
            of_penalty[folds == fold] = held @ solve(*others, penalty) + bias
    best = int((scores - truth).square().sum((1, 2)).argmin())
    return solve(gram, cross, _PENALTIES[best]), bias, scores[best]
