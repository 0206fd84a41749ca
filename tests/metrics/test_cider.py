import math

import pytest

from radwright.metrics.cider import Cider


def test_identical_reports_score_ten(scores_of):
    reports = ["a b c d", "e f g h i"]
    assert scores_of(Cider(), reports, reports) == pytest.approx({"cider": 10})


def test_rarity_clipping_and_length_by_hand(counts_of):
    counts = counts_of(Cider(), ["a b b x", "", ""], ["a b", "a c", "d"])
    # "a" is in two references. Every other n-gram is in one or none, which weigh the same.
    common, rare = math.log(3 / 2), math.log(3)
    wanted = common**2 + rare**2
    words = wanted / math.sqrt(wanted * (common**2 + (2 * rare) ** 2 + rare**2))
    bigrams = 1 / math.sqrt(3)
    penalty = math.exp(-(2**2) / (2 * 6**2))
    assert counts[:, 0] == pytest.approx([10 * (words + bigrams) / 4 * penalty, 0, 0])


@pytest.mark.parametrize("copies", [1, 700])
def test_what_every_reference_says_earns_nothing(scores_of, copies):
    reports = ["The lungs are clear."] * copies
    assert scores_of(Cider(), reports, reports) == {"cider": 0}


def test_the_order_of_the_reports_does_not_matter(counts_of):
    references = [f"a b{n % 7} c{n % 300} d" for n in range(700)]
    predictions = [f"a b{n % 5} c{n % 300}" for n in range(700)]
    backwards = counts_of(Cider(), predictions[::-1], references[::-1])
    assert backwards[::-1] == pytest.approx(counts_of(Cider(), predictions, references))


def test_other_references_bring_their_own_rarity(scores_of):
    cider, reports = Cider(), ["a b c d", "e f g h"]
    assert scores_of(cider, reports[:1] * 2, reports[:1] * 2) == {"cider": 0}
    assert scores_of(cider, reports, reports) == pytest.approx({"cider": 10})
