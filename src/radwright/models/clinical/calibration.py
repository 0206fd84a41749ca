"""From scores to probabilities, and from probabilities to decisions."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import expit

from radwright.metrics.metric import Floats, ratio

_THRESHOLDS = np.arange(1, 100) / 100
# Scores run from about 0 to 1. A rare finding borrows its slope and offset from the others.
_OWN_SLOPE_PENALTY, _OWN_OFFSET_PENALTY, _SHARED_PENALTY = 0.1, 0.1, 0.005
_AS_GOOD = 0.99


class OperatingPoint(BaseModel):
    threshold: float
    precision: float
    recall: float

    def f_score(self, recall_weight: float) -> float:
        weight = recall_weight**2
        both = (1 + weight) * self.precision * self.recall
        return both and both / (weight * self.precision + self.recall)


class Calibration(BaseModel):
    slopes: list[float]
    offsets: list[float]
    curve: list[OperatingPoint]
    """On the studies that it was fitted to."""

    def probabilities(self, scores: Floats) -> Floats:
        return np.asarray(expit(scores * self.slopes + self.offsets))

    def operating_point(self, recall_weight: float) -> OperatingPoint:
        """The F-score's top is flat, and of the points on it this one invents the least."""
        best = max(point.f_score(recall_weight) for point in self.curve)
        return [p for p in self.curve if p.f_score(recall_weight) >= _AS_GOOD * best][-1]


def calibrate(scores: Floats, truth: NDArray[np.bool_]) -> Calibration:
    """Platt scaling of each finding's held-out scores, which are [studies, findings]."""
    from scipy.optimize import minimize  # slow to import, and writing reports never needs it

    inputs = np.stack([scores, np.ones_like(scores)])
    penalties = np.array([[_OWN_SLOPE_PENALTY], [_OWN_OFFSET_PENALTY]]).repeat(truth.shape[1], 1)
    penalties = np.column_stack([[_SHARED_PENALTY] * 2, penalties])

    def line_of(flat: Floats) -> Floats:
        parts = flat.reshape(2, -1)
        return parts[:, :1] + parts[:, 1:]

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        logits = (inputs * line_of(flat)[:, None]).sum(0)
        own = (inputs * (expit(logits) - truth)).sum(1)
        pull = penalties.ravel() * flat
        loss = np.logaddexp(0, np.where(truth, -logits, logits)).sum() + pull @ flat / 2
        return loss, np.column_stack([own.sum(1), own]).ravel() + pull

    # At the usual tolerance, rounding in the scores moves the slopes, and with them the threshold.
    start, exactly = np.zeros(penalties.size), {"ftol": 1e-14}
    fitted = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=exactly)
    slopes, offsets = line_of(fitted.x).tolist()
    calibration = Calibration(slopes=slopes, offsets=offsets, curve=[])
    probabilities = calibration.probabilities(scores)
    stated, found = (
        np.array([np.count_nonzero(some >= threshold) for threshold in _THRESHOLDS], float)
        for some in (probabilities, probabilities[truth])
    )
    curve = zip(_THRESHOLDS, ratio(found, stated), found / truth.sum(), strict=True)
    calibration.curve = [OperatingPoint(threshold=t, precision=p, recall=r) for t, p, r in curve]
    return calibration
