import pytest
import torch

from radwright.models.ridge import FOLDS, affordable_studies, fit_ridge, gather_inputs

TALL, WIDE = (200, 20), (60, 100)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def centred(*shape):
    values = torch.randn(shape)
    return values - values.mean(0)


def penalty_behind(weights, inputs, targets):
    """At a ridge solution, the squared error's gradient is the weights times the penalty."""
    gradient = inputs.T @ (targets - inputs @ weights)
    penalty = (gradient * weights).sum() / weights.square().sum()
    assert gradient.dist(penalty * weights) < 0.01 * gradient.norm()
    return penalty.item()


@pytest.mark.parametrize("shape", [TALL, WIDE])
def test_each_fit_is_the_ridge_solution_for_its_studies(shape):
    inputs, groups = centred(*shape), torch.randint(30, shape[:1])
    targets = inputs[:, :2] + centred(len(inputs), 2)
    ridge = fit_ridge(inputs, 3 + targets, groups)
    penalty = penalty_behind(ridge.weights, inputs, targets)
    assert penalty > 0
    assert len(ridge.fold_weights) == FOLDS
    for fold, weights in enumerate(ridge.fold_weights):
        held = groups % FOLDS == fold
        of_fold = penalty_behind(weights, inputs[~held], targets[~held])
        assert of_fold == pytest.approx(penalty, rel=0.01)
        assert ridge.scores[held].allclose(inputs[held] @ weights, atol=1e-5)


@pytest.mark.parametrize("shape", [TALL, WIDE])
def test_a_clear_signal_is_followed_and_noise_is_not(shape):
    inputs, groups = centred(shape[0], 5) @ torch.randn(5, shape[1]) / 2, torch.arange(shape[0])
    signal, noise = inputs[:, :10], torch.randn(len(inputs), 10)
    assert fit_ridge(inputs, signal, groups).scores.dist(signal) < 0.02 * signal.norm()
    assert fit_ridge(inputs, noise, groups).scores.norm() < 0.2 * noise.norm()


@pytest.mark.parametrize("width", [2, 50])
@pytest.mark.parametrize("groups", [[7], [7] * 6, [0, 0, 0, 1, 1, 2]])
def test_fewer_patients_than_folds(groups, width):
    count = len(groups)
    ridge = fit_ridge(centred(count, width), torch.randn(count, 3), torch.tensor(groups))
    assert all(part.isfinite().all() for part in ridge)
    assert ridge.scores.any() == (len(set(groups)) > 1)  # one patient has no others to learn from


@pytest.mark.parametrize("shape", [TALL, WIDE])
def test_constant_inputs_tell_nothing(shape):
    ridge = fit_ridge(torch.zeros(shape), torch.randn(shape[0], 2), torch.arange(shape[0]))
    assert not any(part.any() for part in ridge)


@pytest.mark.parametrize("shape", [TALL, WIDE])
def test_rounding_does_not_break_inputs_that_are_all_copies_of_one(shape):
    signal = centred(shape[0], 1)
    ridge = fit_ridge(1000 * signal.expand(shape), signal, torch.arange(shape[0]))
    assert ridge.scores.dist(signal) < 0.05 * signal.norm()


def test_gathered_inputs_are_the_batches_joined():
    inputs = torch.randn(7, 2, 3)
    assert gather_inputs(iter(inputs.split(3)), 7).equal(inputs)


def test_only_very_large_features_cost_studies():
    assert affordable_studies(8192, 7 * 7 * 768) == 8192  # EKAGen's, as published
    assert 500 < affordable_studies(8192, 19 * 19 * 2048) < 1000
