import pytest

from radwright.core.errors import Problems, UserError
from radwright.metrics.averages import Averages, AveragesOfFive
from radwright.metrics.clinical import AbnormalFindings, ClinicalEfficacy
from radwright.metrics.scorer import Scorer
from radwright.metrics.truth import Truth, check_true_labels
from radwright.studies.study import Study

REFERENCES = ["Cardiomegaly. Pleural effusion. Pulmonary edema.", "No pneumothorax.", "Normal."]
PREDICTIONS = ["Cardiomegaly.", "Pneumothorax.", "No pleural effusion."]


def test_abnormal_scores_pool_the_findings(scores_of):
    assert scores_of(AbnormalFindings(), PREDICTIONS, REFERENCES) == pytest.approx(
        {"abnormal_f1": 2 / 5, "abnormal_precision": 1 / 2, "abnormal_recall": 1 / 3}
    )


def test_normal_reports_earn_no_abnormal_score(scores_of):
    assert set(scores_of(AbnormalFindings(), ["Normal."], ["Normal."]).values()) == {0}


def test_uncertain_counts_as_positive(scores_of):
    assert (
        scores_of(AbnormalFindings(), ["Possible pneumonia."], ["Pneumonia."])["abnormal_f1"] == 1
    )


def test_example_based_scores_are_means_that_include_no_finding(scores_of):
    assert scores_of(ClinicalEfficacy(), PREDICTIONS, REFERENCES) == pytest.approx(
        {"ce_f1": (1 / 2 + 1) / 3, "ce_precision": (1 + 1) / 3, "ce_recall": (1 / 3 + 1) / 3}
    )


def test_the_three_averages_differ_on_the_same_reports(scores_of):
    # Found: Cardiomegaly and No Finding. Missed: Effusion, Edema, No Finding. Invented: one.
    assert list(scores_of(Averages(), PREDICTIONS, REFERENCES).values()) == pytest.approx(
        [4 / 8, (1 + 2 / 3) / 14, (1 / 2 + 0 + 1) / 3]
    )
    assert list(scores_of(AveragesOfFive(), PREDICTIONS, REFERENCES).values()) == pytest.approx(
        [2 / 4, 1 / 5, (1 / 2 + 0 + 0) / 3]
    )


def test_true_labels_overrule_the_reference_for_the_findings_that_they_name(labeler):
    studies = [
        Study("listed", findings="Cardiomegaly.", true_labels=("pleural_EFFUSION",)),
        Study("unlisted", findings="Pneumothorax."),
    ]
    elsewhere = Study("not scored", true_labels=("Edema", "PleuralEffusion"))
    scorer = Scorer(studies, Truth([*studies, elsewhere], "findings", labeler))
    outcomes = scorer.outcomes_by_finding(
        scorer.read(["Pleural effusion. Pulmonary edema. Rib fracture.", "Rib fracture."])
    )
    assert {
        name: list(times.values()) for name, times in outcomes.items() if any(times.values())
    } == {
        "Pleural Effusion": [1, 0, 0],
        "Edema": [0, 0, 1],
        "Fracture": [0, 0, 1],
        "Pneumothorax": [0, 1, 0],
    }
    assert "|truth:reference+true_labels(2 findings," in scorer.signature


def test_unknown_true_labels_are_listed_with_the_choices_but_never_as_prose():
    studies = [
        Study("a", true_labels=("Edema", "Hernia"), row=2),
        Study("b", true_labels=("The heart is large.",), row=3),
    ]
    problems = Problems("studies.csv")
    check_true_labels(studies, problems)
    with pytest.raises(UserError, match="Pleural Effusion") as error:
        problems.raise_if_any()
    assert str(error.value).splitlines()[-2:] == [
        "  row 2, id a: Hernia",
        "  row 3, id b: (free text)",
    ]
