"""Reports written from images: hindsight in them, and the label set that fits their table."""

import pytest

import radwright
from radwright import UserError
from radwright.studies.table import read_studies
from radwright.studies.table_files import write_table
from radwright.workflows.evaluate import score_systems

HINDSIGHT = [
    "Cardiomegaly, unchanged from the prior study.",
    "Compared with the previous radiograph, the effusion is larger.",
    "Pneumothorax. Findings were discussed with the referring physician by telephone.",
    "The lungs are clear.",
]


@pytest.fixture
def score(tmp_path):
    def score(texts=("Emphysema.",), cells=None, **options):
        cells = {"findings": "Emphysema.", "impression": "Emphysema.", **(cells or {})}
        write_table(tmp_path / "studies.csv", [{"split": "test", **cells} for _ in texts])
        rows = [{"id": str(n), "text": text} for n, text in enumerate(texts, 1)]
        write_table(tmp_path / "model.csv", rows)
        return radwright.evaluate(tmp_path / "model.csv", tmp_path / "studies.csv", **options)

    return score


@pytest.mark.parametrize("section", ["findings", "both"])
def test_earlier_studies_and_calls_are_rated(score, section):
    card = score(HINDSIGHT, section=section)
    assert (card.scores["prior_rate"].value, card.scores["communication_rate"].value) == (0.5, 0.25)
    assert card.references.scores["prior_rate"].value == 0


@pytest.mark.parametrize(
    ("cells", "options", "labels"),
    [
        ({"images": "absent/scan.nii.gz"}, {}, "ct-rate"),
        ({"images": "."}, {}, "ct-rate"),
        ({"true_labels": "lung_nodule|Cardiomegaly"}, {}, "ct-rate"),
        ({"images": "absent.png"}, {}, "chexpert"),
        ({"images": "absent.dcm"}, {}, "chexpert"),
        ({"true_labels": "Cardiomegaly"}, {}, "chexpert"),
        ({"images": "scan.nii", "true_labels": "Edema"}, {}, "chexpert"),
        ({"images": "scan.nii"}, {"labels": "openi"}, "openi"),
    ],
)
def test_the_table_decides_the_label_set(score, cells, options, labels):
    assert f"/{labels}|" in score(cells=cells, **options).signature


def test_a_ct_scorecard_does_not_ask_for_chexperts_findings(score):
    card = score(cells={"images": "scan.nii"})
    assert (card.scores["abnormal_f1"].value, card.unavailable) == (1, {})
    assert "f1_micro_5" in score(labels="ct-rate", metrics=["averages_5"]).unavailable


def test_a_misspelt_ct_finding_is_offered_cts_names(score):
    with pytest.raises(UserError, match="Hiatal hernia"):
        score(cells={"true_labels": "Emphysema|Hiatus hernia"})


def test_score_systems_takes_a_label_set(tmp_path):
    write_table(tmp_path / "studies.csv", [{"split": "test", "findings": "Emphysema."}])
    table, systems = read_studies(tmp_path / "studies.csv"), {"model": {"1": "Emphysema."}}
    card = score_systems(systems, table, split="test", section="findings", labels="ct-rate")
    assert card.findings["model"]["Emphysema"]["found"] == 1
