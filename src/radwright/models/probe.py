"""An image's standardised features, cut down to the few numbers that say most about its report."""

import torch
from torch import Tensor, nn

PROBE_WIDTH = 32

_PENALTIES = (0.1, 0.3, 1, 3, 10, 30)  # as multiples of an image's mean squared length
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
        features, findings = features - self.mean, findings - findings.mean(0)
        variances, axes = torch.linalg.eigh(features @ features.T)
        if variances[-1] <= 0:  # the images are all alike
            return
        spread = variances > 1e-5 * variances[-1]
        variances, axes = variances[spread].flip(0), axes[:, spread].flip(1)

        ridge = features.T @ _ridge(variances, axes, findings)
        ridge /= (features @ ridge).square().sum(1).mean().sqrt().clamp(min=1e-6)
        count = PROBE_WIDTH - findings.size(1)
        components = features.T @ (axes[:, :count] / variances[:count]) * len(features) ** 0.5
        weight = torch.cat([ridge, _COMPONENT_SIZE * components], 1)
        self.weight[:, : weight.size(1)] = weight

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) @ self.weight


def _ridge(variances: Tensor, axes: Tensor, targets: Tensor) -> Tensor:
    """Each study's weight in the regression whose leave-one-out error is least."""
    along_axes, count = axes.T @ targets, len(targets)

    def error(penalty: float) -> float:
        shares = variances / (variances + penalty)
        residuals = targets - axes @ (shares[:, None] * along_axes)
        leverage = axes.square() @ shares + 1 / count
        return (residuals / (1 - leverage[:, None])).square().sum().item()

    penalty = min((share * variances.sum().item() / count for share in _PENALTIES), key=error)
    return axes @ (along_axes / (variances[:, None] + penalty))
