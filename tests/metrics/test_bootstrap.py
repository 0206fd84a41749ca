import numpy as np
import pytest
from scipy.stats import wilcoxon

from radwright.metrics import bootstrap
from radwright.metrics.bootstrap import ROUNDS, Estimate, resampled_totals
from radwright.metrics.metric import Scale
from radwright.metrics.significance import paired_difference, wilcoxon_p

VALUES = np.random.default_rng(1).normal(size=(400, 1))
PATIENTS = [f"p{n}" for n in range(400)]


def totals_of(counts, patients):
    return resampled_totals({"only": counts}, patients)["only"][:, 0]


def test_the_interval_of_a_mean_is_two_standard_errors_each_way():
    estimate = Estimate.from_rounds(totals_of(VALUES, PATIENTS) / 400)
    assert estimate.value == pytest.approx(VALUES.mean())
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * VALUES.std() / 20, rel=0.1)


def test_copies_of_a_patients_report_do_not_narrow_the_interval():
    copied = totals_of(np.tile(VALUES, (4, 1)), PATIENTS * 4)
    assert copied / 4 == pytest.approx(totals_of(VALUES, PATIENTS))


def test_rounds_depend_on_neither_row_order_nor_memory_limit(monkeypatch):
    rounds = totals_of(VALUES, PATIENTS)
    monkeypatch.setattr(bootstrap, "_DRAWS_AT_ONCE", 400 * 7)
    assert len(rounds) == 1 + ROUNDS
    assert totals_of(VALUES[::-1], PATIENTS[::-1]) == pytest.approx(rounds)


@pytest.mark.parametrize(("better", "wins"), [("higher", True), ("lower", False)])
def test_pairing_reveals_a_small_steady_gain(better, wins):
    totals = resampled_totals({"ours": VALUES + 0.001, "theirs": VALUES}, PATIENTS)
    gap = paired_difference(totals["ours"][:, 0], totals["theirs"][:, 0], Scale(better))
    assert (gap.low, gap.high) == pytest.approx((0.4, 0.4))
    assert (gap.beats, gap.loses) == (wins, not wins)


@pytest.mark.parametrize("gaps", [np.linspace(0.9, -0.1, 101), np.full(101, 1e-16)])
def test_neither_noise_nor_rounding_is_a_win(gaps):
    gap = paired_difference(gaps, np.zeros(101), Scale())
    assert (gap.beats, gap.loses) == (False, False)


@pytest.mark.parametrize(("against", "p"), [(0, 2 / 1001), (49, 100 / 1001), (500, 1)])
def test_the_bootstrap_p_value_is_twice_the_smaller_tail(against, p):
    gaps = np.array([1, *[-1] * against, *[1] * (1000 - against)])
    assert paired_difference(gaps, np.zeros(1001), Scale()).p_bootstrap == pytest.approx(p)


def test_wilcoxon_leaves_out_equal_scores():
    # Six gains of distinct sizes: 2 of the 64 ways to sign them are as extreme.
    gains = np.array([0, 1e-16, 1, 2, 3, 4, 5, 6])
    assert wilcoxon_p(gains, np.zeros(8)) == pytest.approx(2 / 64)
    assert wilcoxon_p(gains, gains) == 1


@pytest.mark.parametrize("gaps", [[1], [1, -1], [1, 1, -1, 2, 2, 3], [-2, -1, -1, -1, 1], [1] * 14])
def test_wilcoxon_with_tied_gaps_is_scipys(gaps):
    assert wilcoxon_p(np.array(gaps), np.zeros(len(gaps))) == pytest.approx(wilcoxon(gaps).pvalue)
