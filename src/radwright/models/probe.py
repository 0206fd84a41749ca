"""An image's standardised features, cut down to the few numbers that say most about its report."""

import torch
from torch import Tensor, nn

from radwright.models.ridge import fit_ridge

PROBE_WIDTH = 32

_COMPONENT_SIZE = 0.05


class Probe(nn.Module):
    """A fixed linear map: ridge estimates of the findings, then principal components.

    Gradients that come back through a language model are mostly about wording, and take many
    epochs to find a weak signal among thousands of features. Regression finds it in seconds. The
    components carry what the labeler has no name for.
    """

    weight: Tensor
    mean: Tensor

    def __init__(self, feature_count: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(feature_count, PROBE_WIDTH))
        self.register_buffer("mean", torch.zeros(feature_count))

    def fit(self, features: Tensor, findings: Tensor) -> None:
        """From [studies, features], and [studies, findings] of 0 and 1."""
        self.mean.copy_(features.mean(0))
        features = features - self.mean
        variances, axes = torch.linalg.eigh(features @ features.T)
        if variances[-1] <= 0:  # the images are all alike
            return
        spread = variances > 1e-5 * variances[-1]
        variances, axes = variances[spread].flip(0), axes[:, spread].flip(1)

        each_alone = torch.arange(len(features), device=features.device)
        ridge = fit_ridge(features / features.square().mean().sqrt(), findings, each_alone).weights
        ridge /= (features @ ridge).square().sum(1).mean().sqrt().clamp(min=1e-6)
        count = PROBE_WIDTH - findings.size(1)
        components = features.T @ (axes[:, :count] / variances[:count]) * len(features) ** 0.5
        weight = torch.cat([ridge, _COMPONENT_SIZE * components], 1)
        self.weight[:, : weight.size(1)] = weight

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) @ self.weight
