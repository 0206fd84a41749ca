import json

import pytest

from radwright import UserError
from radwright.studies.importers.true_labels import CHEXPERT

HEADER = [
    "path_to_image",
    "frontal_lateral",
    "section_clinical_history",
    "section_history",
    "section_findings",
    "section_impression",
    "section_accession_number",
    "split",
]
TEXTS = ["Cough.", "Smoker.", "\n \nNO PLEURAL\nEFFUSION.\n", "1. NORMAL.", "#1"]
ROWS = [
    ["train/patient00001/study1/view1_lateral.jpg", "Lateral", *TEXTS, "train"],
    [
        "valid/patient00002/study1/view1_frontal.jpg",
        "Frontal",
        "",
        "",
        ".",
        "Edema.",
        "#1",
        "valid",
    ],
    ["train/patient00001/study1/view2_frontal.jpg", "Frontal", *TEXTS, "train"],
]


@pytest.fixture(autouse=True)
def download(put):
    put("df_chexpert_plus_240401.csv", [HEADER, *ROWS])
    for row in ROWS:
        put(f"PNG/{row[0].replace('.jpg', '.png')}")


def test_images_are_gathered_into_studies(imported):
    rows, _ = imported("chexpert-plus")
    folder = "../download/PNG/train/patient00001/study1"
    assert rows.pop("patient00001_study1") == {
        "id": "patient00001_study1",
        "patient_id": "patient00001",
        "study_id": "patient00001_study1",
        "split": "train",
        "images": f"{folder}/view2_frontal.png|{folder}/view1_lateral.png",
        "indication": "Cough. Smoker.",
        "findings": "NO PLEURAL EFFUSION.",
        "impression": "1. NORMAL.",
    }
    assert [(row["split"], row["findings"]) for row in rows.values()] == [("val", "")]


def test_per_image_with_labels_from_json_lines(put, imported):
    blank = dict.fromkeys([*CHEXPERT, "No Finding"])
    labels = [{"Edema": 0}, {"Edema": -1.0, "Cardiomegaly": 1}, {}]
    lines = [{"path_to_image": r[0], **blank, **own} for r, own in zip(ROWS, labels, strict=True)]
    put("chexbert_labels/impression_fixed.json", "\n".join(map(json.dumps, lines)))
    rows, _ = imported("chexpert-plus", per_image=True, true_labels="impression")
    assert {name: row["true_labels"] for name, row in rows.items()} == {
        "patient00001_study1_view2_frontal": "No Finding",
        "patient00001_study1_view1_lateral": "No Finding",
        "patient00002_study1_view1_frontal": "Cardiomegaly|Edema",
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([HEADER[:-1], ROWS[0][:-1]], "no column split"),
        ([HEADER, ["a.jpg", *ROWS[0][1:]]], "names no patient and study"),
    ],
)
def test_an_edited_table_is_refused(put, imported, rows, message):
    put("df_chexpert_plus_240401.csv", rows)
    with pytest.raises(UserError, match=message):
        imported("chexpert-plus")
