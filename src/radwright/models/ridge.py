"""Ridge regression, cross-fitted so that a study can be scored by a fit that never saw it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from radwright.core.cache import digest
from radwright.studies.study import Study

FOLDS = 5
UNSEEN = FOLDS
"""The fold of a study outside the training split."""

_PENALTIES = (0.003, 0.03, 0.3, 1, 3, 10, 30)  # each times the number of inputs
_LEAST_PENALTY = 1e-5  # of the inputs' sum of squares: enough to outweigh rounding
_MOST_NUMBERS = 2**29  # 2 GB of inputs


class Ridge(NamedTuple):
    """Its estimates are of how far the targets lie from their mean."""

    weights: Tensor
    """[inputs, outputs], fitted on all studies."""
    fold_weights: Tensor
    """[folds, inputs, outputs], each fitted without its fold."""
    scores: Tensor
    """[studies, outputs], each by the weights that never saw its fold."""

    def weights_by_fold(self) -> Tensor:
        """`fold_weights`, and for `UNSEEN` their mean."""
        return torch.cat([self.fold_weights, self.fold_weights.mean(0, keepdim=True)])


def fold_of(study: Study) -> int:
    """Worked out from the patient alone, so that a checkpoint keeps no list of its studies."""
    if study.split != "train":
        return UNSEEN
    return int(digest(study.patient or study.id), 16) % FOLDS


def affordable_studies(wanted: int, input_count: int) -> int:
    """How many studies to fit on: fewer than `wanted` only if their features are very many."""
    return min(wanted, _MOST_NUMBERS // input_count)


def gather_inputs(batches: Iterable[Tensor], study_count: int) -> Tensor:
    """What `torch.cat` gives, without holding it all twice."""
    inputs, filled = torch.empty(0), 0
    for batch in batches:
        if not filled:
            inputs = batch.new_empty(study_count, *batch.shape[1:])
        inputs[filled : filled + len(batch)] = batch
        filled += len(batch)
    return inputs


def fit_ridge(inputs: Tensor, targets: Tensor, groups: Tensor) -> Ridge:
    """With the penalty whose out-of-fold scores come nearest to the targets.

    `inputs` are centred, and of about unit variance. A study's fold is its group modulo `FOLDS`.
    """
    targets = targets - targets.mean(0)
    wide = inputs.size(1) > len(inputs)  # then the smaller system has one unknown for each study
    products = inputs @ inputs.T if wide else inputs.T @ inputs

    def fit_without(held: Tensor, penalties: Sequence[float]) -> list[Tensor]:
        seen = targets.masked_fill(held[:, None], 0)
        if wide:
            duals = _solve(products[~held][:, ~held], targets[~held], penalties)
            return [inputs.T @ seen.masked_scatter(~held[:, None], dual) for dual in duals]
        left_out = inputs[held]
        return list(_solve(products - left_out.T @ left_out, inputs.T @ seen, penalties))

    least = _LEAST_PENALTY * products.trace().item()
    penalties = sorted({max(share * inputs.size(1), least) for share in _PENALTIES})
    scores, by_fold = targets.new_empty(len(penalties), *targets.shape), []
    for fold in range(FOLDS):
        held = groups % FOLDS == fold
        by_fold.append(fit_without(held, penalties))
        scores[:, held] = inputs[held] @ torch.stack(by_fold[-1])
    best = int((scores - targets).square().sum((1, 2)).argmin())
    (weights,) = fit_without(torch.zeros_like(groups, dtype=torch.bool), [penalties[best]])
    return Ridge(weights, torch.stack([fits[best] for fits in by_fold]), scores[best])


def _solve(products: Tensor, right_side: Tensor, penalties: Sequence[float]) -> Iterator[Tensor]:
    # New matrices for each penalty would fragment the heap, by most of a gigabyte in all.
    penalised, lower = products.clone(), torch.empty_like(products).mT
    for penalty in penalties:
        penalised.diagonal().copy_(products.diagonal() + penalty)
        torch.linalg.cholesky(penalised, out=lower)
        halfway = torch.linalg.solve_triangular(lower, right_side, upper=False)
        yield torch.linalg.solve_triangular(lower.mT, halfway, upper=True)
