import pytest
from hypothesis import given
from hypothesis import strategies as st

from radwright.labels import NO_FINDING, load_labeler
from radwright.labels.revision import read_sentences, revise, stated_findings, stated_in
from radwright.labels.statements import NORMAL, statement

LABELER = load_labeler()
FINDINGS = [name for name in LABELER.findings if name != NO_FINDING]
SENTENCES = [
    "The lungs are clear.",
    "Heart size is normal.",
    "No pneumothorax or pleural effusion.",
    "Small left pleural effusion.",
    "Cardiomegaly with pulmonary edema.",
    "Possible right lower lobe pneumonia.",
    "The spine is intact.",
    "Normal chest.",
]


def revised(draft, findings):
    sentences, *stock = read_sentences([draft, NORMAL, *map(statement, FINDINGS)], LABELER)
    return revise(sentences, set(findings), [sentence for (sentence,) in stock])


@pytest.mark.parametrize("labels", ["chexpert", "ct-rate"])
def test_each_statement_states_its_finding_and_no_other(labels):
    labeler = load_labeler(labels=labels)
    names = [name for name in labeler.findings if name != NO_FINDING]
    assert stated_findings([*map(statement, names), NORMAL], labeler) == [
        *({name} for name in names),
        set(),
    ]


def test_a_finding_takes_the_place_of_its_denial_and_the_rest_stays():
    draft = "The lungs are clear. Heart size is normal. The spine is intact."
    assert revised(draft, ["Cardiomegaly"]) == (
        "The lungs are clear. Cardiomegaly. The spine is intact."
    )


def test_the_drafts_own_words_are_kept_where_they_agree():
    draft = "Small left pleural effusion. Cardiomegaly with pulmonary edema."
    assert revised(draft, ["Pleural Effusion"]) == "Small left pleural effusion."
    assert revised(draft, []) == NORMAL


def test_an_unfinished_denial_does_not_reach_into_what_follows():
    assert revised("No pneumothorax or\n\nHeart size is normal.", ["Cardiomegaly"]) == (
        "No pneumothorax or. Cardiomegaly."
    )


@pytest.mark.parametrize(
    ("draft", "findings", "expected"),
    [
        (
            "A lung mass. It measures 4 cm. Recommend biopsy. Intact ribs.",
            [],
            f"Intact ribs. {NORMAL}",
        ),
        (
            "Both lungs are clear and expanded. Intact ribs.",
            ["Pneumothorax"],
            "Pneumothorax. Intact ribs.",
        ),
        ("Normal chest. No acute osseous injury.", ["Fracture"], "Fracture."),
        ("A lung mass. It measures 4 cm", ["Lung Lesion"], "A lung mass. It measures 4 cm"),
        ("1. Small effusion. 2. Cardiomegaly.", ["Cardiomegaly"], "Cardiomegaly."),
        (
            "Clear lungs. Specifically, no pneumothorax.",
            ["Atelectasis"],
            "Atelectasis. No pneumothorax.",
        ),
        ("No focal airspace disease. Intact ribs.", ["Pneumonia"], "Pneumonia. Intact ribs."),
        ("No pneumothorax. no pneumothorax .", [], "No pneumothorax."),
    ],
)
def test_what_is_left_reads_as_a_report(draft, findings, expected):
    assert revised(draft, findings) == expected


def test_a_finding_that_no_sentence_can_state_leaves_the_draft_alone():
    (draft,) = read_sentences(["The lungs are clear."], LABELER)
    assert revise(draft, {"Pneumonia"}, []) == "The lungs are clear."


@given(st.lists(st.sampled_from(SENTENCES), max_size=6), st.sets(st.sampled_from(FINDINGS)))
def test_any_draft_comes_to_state_the_findings_without_contradiction_or_repeat(draft, findings):
    text = revised(" ".join(draft), findings)
    (sentences,) = read_sentences([text], LABELER)
    assert stated_findings([text], LABELER) == [findings] == [stated_in(sentences)]
    assert all(sentence.agrees_with(findings) for sentence in sentences)
    assert len(set(sentences)) == len(sentences)
    assert revised(text, findings) == text
