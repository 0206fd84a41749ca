import json

import pytest

from radwright import UserError
from radwright.studies.submissions import read_rexrank, write_rexrank

ENTRIES = {
    "51": {
        "image_path": ["/p10/p1001/s51/side.jpg", "/p10/p1001/s51/front.jpg"],
        "key_image_path": "/p10/p1001/s51/front.jpg",
        "context": "Age:60-70.Gender:F.Indication: Cough.Comparison: Last year.",
        "section_findings": "Secret findings.",
        "section_impression": float("nan"),
        "reports": "Findings: Secret findings. Impression: None",
    },
    "52": {
        "image_path": ["p10/p1002/s52/a.jpg"],
        "context": {"age": 50, "indication": "Fever."},
        "section_findings": "None",
        "section_impression": "Secret impression.",
    },
}


@pytest.fixture
def path(put):
    return put("ReXRank_MIMICCXR_test.json", ENTRIES)


def test_the_table_holds_the_references(path, imported):
    rows, summary = imported("rexrank")
    assert [(r["patient_id"], r["findings"], r["impression"]) for r in rows.values()] == [
        ("1001", "Secret findings.", ""),
        ("1002", "", "Secret impression."),
    ]
    assert summary.rows["test"] == 2


def test_a_model_gets_the_frontal_first_and_no_reference(path, tmp_path):
    studies = read_rexrank(path, tmp_path)
    assert studies[0].images == [tmp_path / f"p10/p1001/s51/{n}.jpg" for n in ("front", "side")]
    assert [(study.id, study.indication) for study in studies] == [
        ("51", "Cough."),
        ("52", "Fever."),
    ]
    assert "Secret" not in repr(studies)


def test_a_submission_is_the_input_with_predictions(path, tmp_path):
    output = tmp_path / "out.json"
    with pytest.raises(UserError, match=r"No report.*\n  52"):
        write_rexrank(output, path, {"51": "One."})
    write_rexrank(output, path, {"52": "Two.", "51": "One."})
    written = json.loads(output.read_text("utf-8"))
    assert [entry.pop("model_prediction") for entry in written.values()] == ["One.", "Two."]
    assert json.dumps(written) == json.dumps(ENTRIES)


@pytest.mark.parametrize("content", [[], {"train": []}, {"51": {"image_path": []}}])
def test_other_json_is_refused(put, tmp_path, content):
    with pytest.raises(UserError, match="ReXrank's files"):
        read_rexrank(put("other.json", content), tmp_path)
