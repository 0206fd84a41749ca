"""The frozen classifier whose findings choose the knowledge, and whose maps mask the input."""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from radwright.models.ridge import FOLDS, fit_ridge, gather_inputs
from radwright.models.scaler import FeatureScaler


class Diagnosis(NamedTuple):
    findings: Tensor
    """[studies, findings]: whether each is predicted."""
    folds: Tensor
    """[studies]"""
    heat: Tensor
    """[views, side, side]: the highest of the predicted findings' maps, each with a peak of 1."""


class Classifier(nn.Module):
    """Ridge regression on all of a view's tokens, averaged over a study's views.

    A classifier is too right about the studies that it was fitted on, and a decoder would learn
    to trust it too much. So each fold has one fitted on the other folds, and an unseen study gets
    their mean. Until it is fitted, it finds nothing.
    """

    centre: Tensor
    weights: Tensor
    thresholds: Tensor

    def __init__(self, token_count: int, width: int, finding_count: int) -> None:
        super().__init__()
        self.scaler = FeatureScaler(token_count, width)
        self.register_buffer("centre", torch.zeros(token_count, width))
        self.register_buffer("weights", torch.zeros(FOLDS + 1, token_count, width, finding_count))
        self.register_buffer("thresholds", torch.full((finding_count,), torch.inf))

    def fit(self, features: Sequence[Tensor], labels: Tensor, folds: Tensor) -> None:
        self.scaler.fit(features)
        means = (self._views(tokens).mean(0, keepdim=True) for tokens in features)
        inputs = gather_inputs(means, len(features))
        self.centre.copy_(inputs.mean(0))
        ridge = fit_ridge(inputs.sub_(self.centre).flatten(1), labels.float(), folds)
        self.weights.copy_(ridge.weights_by_fold().view_as(self.weights))
        # Each finding is predicted as often as it is reported.
        ranked = functional.pad(ridge.scores.sort(0).values, (0, 0, 1, 1), value=torch.inf)
        ranked[0] = -torch.inf
        negatives = (~labels).sum(0, keepdim=True)
        self.thresholds.copy_(ranked.gather(0, torch.cat([negatives, negatives + 1])).mean(0))

    def forward(self, features: Sequence[Tensor], folds: Tensor) -> Diagnosis:
        token_count = len(self.centre)
        counts = [len(tokens) // token_count for tokens in features]
        owners = torch.repeat_interleave(folds.new_tensor(counts), output_size=sum(counts))
        with torch.autocast(folds.device.type, enabled=False):
            views = self._views(torch.cat(list(features))) - self.centre
            by_fold = torch.einsum("vtw,ktwf->vktf", views, self.weights)
        # What each token adds to a score is the finding's class activation map.
        evidence = by_fold[torch.arange(len(views), device=views.device), folds[owners]]
        scores = torch.stack([study.mean(0) for study in evidence.sum(1).split(counts)])
        findings = scores > self.thresholds
        side = isqrt(token_count)
        maps = evidence[:, -(side**2) :].relu() * findings[owners, None]
        heat = functional.normalize(maps, torch.inf, dim=1).amax(2)
        return Diagnosis(findings, folds, heat.unflatten(1, (side, side)))

    def _views(self, tokens: Tensor) -> Tensor:
        scaled: Tensor = self.scaler(tokens)
        return scaled.view(-1, *self.centre.shape)
