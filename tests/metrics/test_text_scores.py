import math

import pytest

from radwright.metrics.bleu import Bleu
from radwright.metrics.length import Length
from radwright.metrics.reports import tokenize
from radwright.metrics.rouge import RougeL
from radwright.studies.table import read_studies


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("No effusion.", "no effusion ."),
        ("no effusion .", "no effusion ."),
        ("A 1.5 cm, left-sided mass.Stable", "a 1.5 cm , left-sided mass . stable"),
        ("Nai\N{COMBINING DIAERESIS}ve", "naïve"),
        ("T11.\nNo change", "t11 . no change"),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


def test_bleu_pools_clipped_counts_over_the_corpus(scores_of):
    scores = scores_of(Bleu(), ["a b c d e", "a a a"], ["a b c d x y z", "a b c"])
    precisions = [(4 + 1) / 8, 3 / 6, 2 / 4, 1 / 2]
    brevity = math.exp(1 - 10 / 8)
    expected = [brevity * math.prod(precisions[:n]) ** (1 / n) for n in (1, 2, 3, 4)]
    assert list(scores.values()) == pytest.approx(expected)


def test_bleu_has_no_penalty_for_length(scores_of):
    assert scores_of(Bleu(), ["a b c d"], ["a b"])["bleu1"] == pytest.approx(1 / 2)


def test_bleu_matches_nothing_across_reports(counts_of):
    matched = counts_of(Bleu(), ["a", "b", "c"] * 1000, ["a b", "b", "a"] * 1000)[:, :2]
    assert matched.tolist() == [[1, 0], [1, 0], [0, 0]] * 1000


def test_rouge_l_is_a_mean_that_favours_recall(scores_of):
    precision, recall = 2 / 3, 2 / 4
    first = (1 + 1.44) * precision * recall / (recall + 1.44 * precision)
    scores = scores_of(RougeL(), ["a x c", "y"], ["a b c d", "z"])
    assert scores == pytest.approx({"rouge_l": first / 2})


def test_length_counts_words_only(scores_of):
    assert scores_of(Length(), ["A 1.5 cm mass, stable.", ""], ["a", "b"]) == {"mean_length": 2.5}


def test_bleu_and_rouge_equal_pycocoevalcap(shared_data, scores_of):
    coco_bleu = pytest.importorskip("pycocoevalcap.bleu.bleu").Bleu()
    coco_rouge = pytest.importorskip("pycocoevalcap.rouge.rouge").Rouge()
    studies = read_studies(shared_data / "openi" / "studies.csv").in_split("val")
    references = [study.findings for study in studies if study.findings]
    predictions = ["", *references[:-1]]
    for_coco = [
        {n: [" ".join(tokenize(text))] for n, text in enumerate(texts)}
        for texts in (references, predictions)
    ]
    ours = scores_of(Bleu(), predictions, references) | scores_of(RougeL(), predictions, references)
    theirs = [*coco_bleu.compute_score(*for_coco)[0], coco_rouge.compute_score(*for_coco)[0]]
    assert list(ours.values()) == pytest.approx(theirs, abs=1e-12)
