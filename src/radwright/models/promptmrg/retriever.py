"""From an image to where its report should lie: ridge regression, cross-fitted by patient."""

from torch import Tensor, nn

from radwright.models.ridge import fit_ridge
from radwright.models.scaler import Spread


def fit_retriever(images: Tensor, reports: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
    """The mean image, and weights [folds, outputs, inputs], each fitted without one fold's groups.

    A regression that had seen a study would lead it to reports with its own findings. The model
    would learn to trust its neighbours, and new studies would get no such help.
    """
    spread = Spread.of(images)
    scale = spread.scale(floor=0.01 * spread.std.mean() + 1e-6)
    ridge = fit_ridge((images - spread.mean).mul_(scale), reports, groups)
    return spread.mean, ridge.fold_weights.mT * scale


def predict_reports(images: Tensor, mean: Tensor, weights: Tensor, groups: Tensor) -> Tensor:
    """By the fold that never saw the study's group, or by all folds for a group of -1."""
    by_fold = nn.functional.linear(images - mean, weights.flatten(0, 1))
    by_fold = by_fold.view(len(images), len(weights), -1)
    unseen = by_fold[range(len(images)), groups % len(weights)]
    return unseen.where(groups[:, None] >= 0, by_fold.mean(1))
