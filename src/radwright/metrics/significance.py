"""Whether two systems differ, on the same studies."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from radwright.metrics.bootstrap import Estimate
from radwright.metrics.metric import Floats, Scale

_EXACT_DECIMALS = 10
_MOST_ENUMERATED = 13  # up to here SciPy tries every signing of tied gaps too, but one at a time


@dataclass(frozen=True)
class Difference(Estimate):
    """One system's score minus another's. It beats or loses only if the interval excludes 0."""

    beats: bool
    loses: bool
    p_bootstrap: float
    mean_per_report: float | None
    """Of each report's own difference. Where a score is pooled, even its sign may be another.

    None against a control, and for a score that a single report does not have.
    """
    p_wilcoxon: float | None
    """Of those same differences, so it says nothing about a pooled `value`."""


def paired_difference(
    ours: Floats, theirs: Floats, scale: Scale, each: tuple[Floats, Floats] | None = None
) -> Difference:
    """From two scores as observed and then over the same rounds, and both for `each` report."""
    gaps = _gaps(ours, theirs)
    gap = Estimate.from_rounds(gaps)
    above, below = gap.low > 0, gap.high < 0
    beats, loses = (above, below) if scale.better == "higher" else (below, above)
    # Twice the smaller tail, as the interval is made. The added 1 keeps finite rounds from p = 0.
    tail = min(np.count_nonzero(gaps[1:] <= 0), np.count_nonzero(gaps[1:] >= 0))
    p_bootstrap = min(1.0, 2 * (int(tail) + 1) / len(gaps))
    mean, p_wilcoxon = (float(_gaps(*each).mean()), wilcoxon_p(*each)) if each else (None, None)
    return Difference(gap.value, gap.low, gap.high, beats, loses, p_bootstrap, mean, p_wilcoxon)


def wilcoxon_p(ours: Floats, theirs: Floats) -> float:
    """The two-sided signed-rank test on each report's scores. Equal scores are left out."""
    from scipy.stats import rankdata, wilcoxon

    gaps = _gaps(ours, theirs)
    gaps = gaps[gaps != 0]
    if len(gaps) > _MOST_ENUMERATED:
        return float(wilcoxon(gaps).pvalue)
    ranks = rankdata(abs(gaps))
    signings = np.array(list(product([-1, 1], repeat=len(gaps))))
    return float(np.mean(abs(signings @ ranks) >= abs(np.sign(gaps) @ ranks)))


def _gaps(ours: Floats, theirs: Floats) -> Floats:
    # Equal scores that were summed in another order differ in the last bits, which is no win.
    return np.round(ours - theirs, _EXACT_DECIMALS) + 0.0
