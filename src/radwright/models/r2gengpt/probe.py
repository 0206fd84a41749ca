"""An image's standardised features, cut down to the few numbers that say most about its report."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from radwright.models.ridge import FOLDS, fit_ridge

PROBE_WIDTH = 32

_COMPONENT_SIZE = 0.05


class Probe(nn.Module):
    """A fixed linear map: ridge estimates of the findings, then principal components.

    Gradients that come back through a language model are mostly about wording, and take many
    epochs to find a weak signal among thousands of features. Regression finds it in seconds. The
    components carry what the labeler has no name for. A training study is read by the estimates
    that never saw its fold, or its prompt would hold its own report's findings.
    """

    weight: Tensor
    mean: Tensor

    def __init__(self, feature_count: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(FOLDS + 1, feature_count, PROBE_WIDTH))
        self.register_buffer("mean", torch.zeros(feature_count))

    def fit(self, features: Tensor, findings: Tensor, folds: Tensor) -> None:
        """From [studies, features], and [studies, findings] of 0 and 1."""
        self.mean.copy_(features.mean(0))
        features = features - self.mean
        variances, axes = (
            part.to(features) for part in torch.linalg.eigh((features @ features.T).double())
        )
        if variances[-1] <= 0:  # the images are all alike
            return
        spread = variances > 1e-5 * variances[-1]
        variances, axes = variances[spread].flip(0), axes[:, spread].flip(1)

        size = features.square().mean().sqrt()
        fit = fit_ridge(features / size, findings, folds)
        ridge = fit.weights_by_fold()
        ridge /= size * fit.scores.square().sum(1).mean().sqrt().clamp(min=1e-6)
        count = PROBE_WIDTH - findings.size(1)
        components = features.T @ (axes[:, :count] / variances[:count]) * len(features) ** 0.5
        weight = torch.cat([ridge, _COMPONENT_SIZE * components.expand(len(ridge), -1, -1)], 2)
        self.weight[..., : weight.size(2)] = weight

    def forward(self, features: Tensor, folds: Sequence[int]) -> Tensor:
        return ((features - self.mean) @ self.weight)[list(folds), range(len(features))]
