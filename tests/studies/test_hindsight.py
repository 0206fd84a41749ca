import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.hindsight import measure
from radwright.studies.hindsight import mentions_communication, refers_to_prior, without_hindsight
from radwright.studies.hindsight.patterns import Pattern
from radwright.studies.table import read_studies

COMPARISONS = {
    "Stable cardiomegaly.": "Cardiomegaly.",
    "STABLE RIGHT EFFUSION.": "RIGHT EFFUSION.",
    "stable cardiomegaly . no change . no effusion .": "cardiomegaly . no effusion .",
    "Left effusion has increased since the prior study.": "Left effusion.",
    "Left effusion has increased\n since ___.": "Left effusion.",
    "The right effusion is slightly larger.": "Right effusion.",
    "Increased left effusion compared to prior.": "Left effusion.",
    "Pulmonary edema is worse than before.": "Pulmonary edema.",
    "There is stable mild scarring.": "There is mild scarring.",
    "There is an unchanged nodule and a new opacity.": "There is a nodule and an opacity.",
    "There is a stable, enlarged heart.": "There is an enlarged heart.",
    "Small but increasing effusion.": "Small effusion.",
    "A hernia, which is unchanged from the CT of March 3, 2020.": "A hernia.",
    "Compared with the previous chest radiograph, the lungs are clear.": "The lungs are clear.",
    "There has been interval increase in the size of the mass.": "Mass.",
    "No change in the pneumothorax or effusion.": "Pneumothorax and effusion.",
    "Cardiomegaly without significant change in the edema.": "Cardiomegaly with edema.",
    "Redemonstration without interval change of atelectasis.": "Atelectasis.",
    "Again seen is a granuloma.": "There is a granuloma.",
    "The left hemidiaphragm remains elevated.": "The left hemidiaphragm is elevated.",
    "Heart size is stable and within normal limits.": "Heart size is within normal limits.",
    "The heart is enlarged but unchanged.": "The heart is enlarged.",
    "Normal and stable mediastinal contours.": "Normal mediastinal contours.",
    "Lungs are clear and effusions persist.": "Lungs are clear and effusions are present.",
    "The nodule has grown from 5 mm to 8 mm.": "Nodule measuring 8 mm.",
    "The nodule measures 8 mm, previously 5 mm.": "The nodule measures 8 mm.",
    "The tube has been advanced and now ends in the stomach.": "The tube ends in the stomach.",
    "Stable nodule, recommend CT to document stability.": "Nodule, recommend CT to document "
    "stability.",
    # What has gone is no finding, but what has nearly gone is.
    "Interval resolution of the pneumothorax.": "",
    "The previously seen opacity is no longer visible.": "",
    "The ET tube, NG tube, and chest tube have been removed.": "",
    "Removal of the ET tube, NG tube, and line, with small pneumothorax.": "Small pneumothorax.",
    "The pneumothorax has resolved, but a small effusion persists.": "A small effusion.",
    "Small effusion, pneumothorax has resolved.": "Small effusion.",
    "Small pneumothorax following removal of the chest tube.": "Small pneumothorax.",
    "Status post removal of the chest tube with no pneumothorax.": "No pneumothorax.",
    "Near complete resolution of the left effusion.": "Left effusion.",
    "The effusion is no longer loculated.": "The effusion is not loculated.",
    # "Stable" does not mean normal, and "no new" does not mean none.
    "No interval change.": "",
    "The heart, mediastinum, and hila are stable.": "",
    "Stable mediastinal and hilar contours with mild edema.": "Mild edema.",
    "Stable chest without consolidation.": "No consolidation.",
    "No new nodules, masses or effusions.": "",
    "No pneumothorax or new consolidation.": "No pneumothorax.",
    "Comparison is made with the prior study from 3/4/2020.": "",
    "No prior films are available for comparison; there is a mass.": "There is a mass.",
}
CALLS = {
    "Discussed with Dr. X at 3 pm.": "",
    "Findings were discussed with Dr. J. Doe by telephone at 3:15 p.m. on 3/4/2020.": "",
    "These findings were communicated to the ICU team.": "",
    "At 10:30, Dr. ___ was paged.": "",
    "Large right pneumothorax, discussed with Dr. Doe at 3 pm.": "Large right pneumothorax.",
    "Right pneumothorax (Dr. Doe was notified).": "Right pneumothorax.",
}
FINDINGS = [
    "Prior granulomatous disease.",
    "Status post prior CABG.",
    "Increased opacity at the left base may reflect atelectasis.",
    "Increased interstitial markings suggest edema.",
    "Degenerative changes of the spine, without degenerative change of the shoulder.",
    "No acute cardiopulmonary changes.",
    "The heart is increased in size.",
    "The liver has increased echogenicity compared to the kidney.",
    "The left lung is larger than the right.",
    "With contrast, the mass has a rim.",
    "Persistent left SVC.",
    "Periosteal new bone formation.",
    "The atlantodental interval is normal.",
    "The remaining bones are intact.",
    "Unstable C2 fracture.",
    "The gallbladder has been removed.",
    "Scarring from resolved pneumonia.",
    "Pneumonia remains a possibility.",
    "Recommend short-interval follow-up to ensure resolution.",
    "Comparison with prior films, if available, would be helpful.",
    "The cyst communicates with the bronchus.",
    "As discussed above, the findings are consistent with a so-called Tarlov cyst.",
    "A cell phone projects over the chest.",
]


@pytest.mark.parametrize(("text", "expected"), COMPARISONS.items())
def test_a_comparison_goes_and_its_finding_stays(text, expected):
    assert without_hindsight(text) == expected
    assert refers_to_prior(text)
    assert not refers_to_prior(expected)
    assert not mentions_communication(text)


@pytest.mark.parametrize(("text", "expected"), CALLS.items())
def test_a_call_goes_and_its_finding_stays(text, expected):
    assert without_hindsight(text) == expected
    assert mentions_communication(text)
    assert not refers_to_prior(text)


@pytest.mark.parametrize("text", FINDINGS)
def test_findings_that_sound_like_hindsight_stay(text):
    assert without_hindsight(text) == text
    assert not refers_to_prior(text)
    assert not mentions_communication(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No  mass.  No change.  Mild\n edema.", "No  mass.  Mild\n edema."),
        ("No change. Clear.\n\nUnchanged. No mass.", "Clear.\n\nNo mass."),
        ("1. No change. Edema. 2. Stable hernia.", "1. Edema. 2. Hernia."),
        ("- Stable hernia\n- No change\n- Edema", "- Hernia\n- Edema"),
        ("Lungs: Unchanged. No mass.\nHeart: Stable\nBones: Fine", "Lungs: No mass.\nBones: Fine"),
    ],
)
def test_other_sentences_and_the_layout_stay(text, expected):
    assert without_hindsight(text) == expected


def test_a_mention_that_cannot_be_cut_out_is_still_counted():
    text = "On a previous outside scan, the right upper lobe was consolidated."
    assert without_hindsight(text) == text
    assert refers_to_prior(text)


def test_a_run_of_comparisons_that_is_no_prose_is_left_alone():
    text = "no change in " * 50 + "effusion"
    assert without_hindsight(text) == text


@given(st.lists(st.sampled_from(" ".join([*COMPARISONS, *CALLS, "\n : , ( 1."]).split(" "))))
def test_rewriting_twice_changes_nothing_more(words):
    once = without_hindsight(" ".join(words))
    assert without_hindsight(once) == once


def test_real_reports_keep_their_positive_labels(shared_data):
    studies = read_studies(shared_data / "openi/studies.csv").in_split("train")[:1000]
    counts = measure([study.text("both") for study in studies])
    assert counts["lost"] + counts["gained"] < 0.005 * counts["positive labels"]
    assert counts["still do"] < 0.05 * counts["refer to a prior"]


def test_a_pattern_is_compiled_only_for_a_text_with_its_cue():
    assert Pattern("since (prior|then)", cue="since").sub("", "Worse SINCE then") == "Worse "
    unbalanced = Pattern("since (", cue="since")
    assert (unbalanced.search("Clear."), unbalanced.sub("", "Clear.")) == (None, "Clear.")
    with pytest.raises(re.error):
        unbalanced.search("Since then.")
