"""What holds for a metric because it is registered."""

import pytest

from radwright.core.errors import Unavailable
from radwright.metrics import METRICS

REFERENCES = [
    "The heart is enlarged. There is a small left pleural effusion.",
    "The lungs are clear. No pneumothorax.",
    "A 1.5 cm nodule in the right upper lobe.",
]
OTHERS = ["The heart is enlarged.", "There is a right pneumothorax.", "The lungs are clear."]
FAULTY = [
    "Small right pleural effusion, unchanged from the prior study.",
    "There is pulmonary edema. Discussed with the referring physician by telephone.",
    "A 4 cm nodule in the right upper lobe. A 4 cm nodule in the right upper lobe.",
    "Normal chest.",
]
EMPTY = ["", " \n", ""]


# These are tested on tiny networks, in neural/ and test_chexbert_scores.py.
DOWNLOADED = {
    "chexbert",
    "chexbert_ce",
    "bertscore",
    "radgraph",
    "radcliq_2022",
    "radcliq",
    "ratescore",
}


@pytest.fixture(scope="module", params=[name for name in METRICS if name not in DOWNLOADED])
def metric(request):
    try:
        return METRICS[request.param]()
    except Unavailable as error:
        pytest.skip(str(error))


def test_identical_text_scores_best(metric, scores_of):
    references = [*REFERENCES, "There is a large left pneumothorax."]
    same, other = (scores_of(metric, texts, references) for texts in (references, FAULTY))
    assert list(same) == list(metric.scales)
    for name, scale in metric.scales.items():
        if scale.better:
            assert (same[name] > other[name]) == (scale.better == "higher")
            assert same[name] != pytest.approx(other[name])


def test_a_report_that_equals_its_reference_scores_best(metric, counts_of):
    for name, values in metric.score_each(counts_of(metric, REFERENCES, REFERENCES)).items():
        scale = metric.scales[name]
        if scale.better:
            assert values[0] == pytest.approx(
                scale.most if scale.better == "higher" else scale.least
            )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("references", [REFERENCES, EMPTY])
@pytest.mark.parametrize("predictions", [OTHERS, EMPTY, ["|||", ".", "é\n漢"]])
def test_scores_stay_in_range(metric, scores_of, predictions, references):
    for name, value in scores_of(metric, predictions, references).items():
        assert metric.scales[name].least <= value <= metric.scales[name].most


def test_empty_text_scores_least(metric, scores_of):
    least = {name: scale.least for name, scale in metric.scales.items()}
    if "clinical_errors" in least:
        least["clinical_errors"] = 1  # it misses three findings in three reports
    assert scores_of(metric, EMPTY, REFERENCES) == pytest.approx(least)


def test_counts_do_not_depend_on_other_predictions_or_on_the_order(metric, counts_of):
    counts = counts_of(metric, OTHERS, REFERENCES)
    assert counts_of(metric, [OTHERS[0], "", ""], REFERENCES)[0] == pytest.approx(counts[0])
    assert counts_of(metric, OTHERS[::-1], REFERENCES[::-1])[::-1] == pytest.approx(counts)


def test_many_totals_are_scored_at_once(metric, counts_of):
    counts = counts_of(metric, OTHERS, REFERENCES)
    for name, values in metric.score(counts).items():
        assert values == pytest.approx([metric.score(row)[name] for row in counts])


def test_case_and_spacing_do_not_matter(metric, scores_of):
    retyped = [text.upper().replace(".", " .\n") for text in OTHERS]
    assert scores_of(metric, retyped, REFERENCES) == scores_of(metric, OTHERS, REFERENCES)


def test_score_names_are_unique():
    names = [score for metric in METRICS for score in METRICS[metric].scales]
    assert len(names) == len(set(names))
