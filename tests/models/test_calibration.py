import numpy as np
import pytest
from scipy.special import expit

from radwright.models.clinical.calibration import calibrate


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    scores = rng.random((4000, 3))
    chances = expit(scores * [6, 4, 0] + [-4, -4, -2])
    return calibrate(scores, rng.random(scores.shape) < chances), scores, chances


def test_it_recovers_each_findings_probability(fitted):
    calibration, scores, chances = fitted
    assert calibration.probabilities(scores) == pytest.approx(chances, abs=0.04)


def test_the_curve_is_what_each_threshold_gives(fitted):
    calibration, scores, chances = fitted
    point = calibration.operating_point(1)
    stated = calibration.probabilities(scores) >= point.threshold
    assert point.precision == pytest.approx(chances[stated].mean(), abs=0.03)
    assert point.recall == pytest.approx(chances[stated].sum() / chances.sum(), abs=0.03)


def test_weighing_recall_trades_precision_for_it(fitted):
    careful, even, eager = map(fitted[0].operating_point, [0.5, 1, 3])
    assert careful.precision > even.precision > eager.precision
    assert careful.recall < even.recall < eager.recall


def test_scores_that_part_the_cases_perfectly_lose_none():
    truth = np.arange(40).reshape(20, 2) % 3 == 0
    calibration = calibrate(truth * 1.0, truth)
    stated = calibration.probabilities(truth * 1.0) >= calibration.operating_point(1).threshold
    assert (stated == truth).all()
