import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radwright.labels import load_labeler
from radwright.preferences.candidates import ReportPool
from radwright.preferences.curation import PairSettings, curate
from radwright.studies.sentences import split_sentences
from radwright.studies.study import Study

LABELER = load_labeler()
# What each sentence states and denies, written out so that the labeler is not its own judge.
SENTENCES = {
    "Small left effusion.": ({"Pleural Effusion"}, set()),
    "Possible pneumonia.": ({"Pneumonia"}, set()),
    "The heart is enlarged.": ({"Cardiomegaly"}, set()),
    "Basal atelectasis but no effusion.": ({"Atelectasis"}, {"Pleural Effusion"}),
    "No pneumothorax or effusion.": (set(), {"Pneumothorax", "Pleural Effusion"}),
    "Heart size is normal.": (set(), {"Cardiomegaly"}),
    "The lungs are clear.": (set(), {"Pneumonia", "Atelectasis"}),
    "The trachea is midline.": (set(), set()),
}
reports = st.lists(st.sampled_from(list(SENTENCES)), max_size=4, unique=True).map(" ".join)
rows = st.tuples(
    st.sampled_from("abcdef"), st.sampled_from(["train"] * 4 + ["val", "test"]), reports
)
tables = st.lists(rows, min_size=4, max_size=30).map(
    lambda table: [
        Study(str(n), p, split, findings=text) for n, (p, split, text) in enumerate(table)
    ]
)
selections = st.sampled_from(["random", "retrieved", "abnormality-aware"])


def curation(studies, seed=0, **settings):
    settings = PairSettings(**{"normal_share": 1} | settings)
    return curate(studies, "findings", LABELER, settings, seed, {})


def training(*texts):
    return [Study(str(n), str(n), "train", findings=text) for n, text in enumerate(texts)]


def stated(text):
    return {finding for sentence in split_sentences(text) for finding in SENTENCES[sentence][0]}


@given(tables, selections, st.integers(1, 5))
def test_both_reports_are_from_training_and_from_different_patients(studies, selection, count):
    result = curation(studies, selection=selection, candidates=count)
    for pair in result.pairs:
        own, other = studies[int(pair.id)], studies[int(pair.rejected_id)]
        assert own.split == other.split == "train"
        assert own.patient != other.patient
        assert own.findings == pair.chosen != pair.rejected == other.findings
    usable = sum(study.split == "train" and bool(study.findings) for study in studies)
    assert len(result.pairs) + sum(result.left_out.values()) == usable


@given(tables, selections)
def test_other_splits_have_no_influence(studies, selection):
    only_training = [study for study in studies if study.split == "train"]
    assert curation(studies, selection=selection) == curation(only_training, selection=selection)


@given(tables)
def test_abnormality_aware_pairs_really_conflict(studies):
    for pair in curation(studies).pairs:
        assert set(pair.missed) == stated(pair.chosen) - stated(pair.rejected)
        assert set(pair.invented) == stated(pair.rejected) - stated(pair.chosen)
        assert pair.missed or pair.invented


@given(tables, selections)
def test_the_sub_preferred_text_is_the_conflict_free_subsequence(studies, selection):
    for pair in curation(studies, selection=selection).pairs:
        truth, sentences = stated(pair.chosen), split_sentences(pair.rejected)
        harmless = [
            s for s in sentences if SENTENCES[s][0] <= truth and not SENTENCES[s][1] & truth
        ]
        assert split_sentences(pair.sub_preferred) == harmless
        assert pair.removed_sentences == [s for s in sentences if s not in harmless]


def test_the_largest_distance_wins_and_then_the_nearer_text():
    own = "Small left effusion. The heart is enlarged. The trachea is midline."
    close = "Small left effusion. The trachea is midline."
    far_and_near = "Heart size is normal. The trachea is midline."
    pair = curation(training(own, close, "The lungs are clear.", far_and_near)).pairs[0]
    assert (pair.rejected, pair.jaccard_distance) == (far_and_near, 1)
    pair = curation(training(own, close, far_and_near), candidates=1).pairs[0]
    assert (pair.rejected, pair.jaccard_distance) == (close, 0.5)


def test_the_literal_rule_removes_every_sentence_with_other_findings():
    studies = training("Small left effusion.", "The heart is enlarged. The trachea is midline.")
    assert curation(studies).pairs[0].sub_preferred == "The trachea is midline."
    assert curation(studies, conflict_rule="literal").pairs[0].sub_preferred == ""


def test_a_study_with_no_conflicting_candidate_is_counted():
    result = curation(training("The lungs are clear.", "Heart size is normal."))
    assert (result.pairs, result.left_out) == ([], {"no candidate with other findings": 2})


@pytest.mark.parametrize(("share", "normal_pairs"), [(0, 0), (0.2, 1), (0.5, 4), (1, 9)])
def test_the_share_of_normal_pairs_is_capped(share, normal_pairs):
    studies = training(*["The lungs are clear."] * 9, *["Possible pneumonia."] * 4)
    pairs = curation(studies, normal_share=share).pairs
    assert (sum(bool(pair.invented) for pair in pairs), len(pairs)) == (
        normal_pairs,
        normal_pairs + 4,
    )


def test_a_repeated_text_fills_one_place():
    pool = ReportPool(training("A b.", "a  B", "A c.", "A c.", "A d."), "findings")
    vectors = np.array([[1, 0], [0.8, 0.6], [0, 1]], np.float32)
    assert pool.nearest(vectors, 2)[:2].tolist() == [[2, 4], [2, 4]]


def test_a_patients_own_reports_never_crowd_out_the_candidates():
    own = [
        Study(str(n), "one", "train", findings=f"Small left effusion, day {n}.") for n in range(30)
    ]
    other = Study("other", "two", "train", findings="The lungs are clear.")
    pairs = curation([*own, other], candidates=2).pairs
    assert [pair.rejected_id for pair in pairs[:30]] == ["other"] * 30
