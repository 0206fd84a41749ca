from base64 import b64decode
from collections import Counter
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import Dataset, uid

from radwright.imaging.volume import AIR, write_nifti
from radwright.labels import load_labeler
from radwright.labels.revision import read_sentences
from radwright.preferences.pair import Pair
from radwright.scorecard.pages.cases import Tag
from radwright.scorecard.pages.errors import Errors
from radwright.scorecard.pages.marking import MOST_MARKS, SHOWN_CHARACTERS, marked
from radwright.scorecard.pages.pair_cases import pair_cases
from radwright.scorecard.pages.scored_cases import scored_cases
from radwright.scorecard.pages.thumbnails import thumbnails
from radwright.studies.study import Study
from radwright.studies.table import read_studies
from radwright.studies.table_files import write_table
from radwright.workflows.scoring.request import ScoringRequest


@pytest.fixture
def score(tmp_path):
    def scored(rows, texts, section="findings", **options):
        write_table(tmp_path / "studies.csv", [{"split": "test"} | row for row in rows])
        table = read_studies(tmp_path / "studies.csv")
        request = ScoringRequest(
            split="test", section=section, protocol="default", settings=None, **options
        )
        written = {study.id: text for study, text in zip(table.studies, texts, strict=True)}
        result = request.score_texts({"model": written}, table)
        return result.card, scored_cases(result.scorer, result.written, "text").cases

    return scored


def listed(tags):
    return [": ".join([tag.kind, *tag.subjects]) for tag in tags]


def marks(passage):
    return {span.text: listed(span.tags) for span in passage.spans if span.tags}


def test_the_sentences_at_fault_are_marked(score):
    true = "Cardiomegaly. Left pleural effusion. Bibasilar atelectasis."
    text = "Heart size is normal. Right pleural effusion. Atelectasis. Pneumothorax. No fracture."
    _, [case] = score([{"findings": true}], [text])
    assert marks(case.passages[0]) == {"Cardiomegaly.": ["missed: Cardiomegaly"]}
    assert marks(case.passages[1]) == {
        "Heart size is normal.": ["denied: Cardiomegaly"],
        "Right pleural effusion.": ["wrong side: Pleural Effusion"],
        "Pneumothorax.": ["invented: Pneumothorax"],
    }


def test_true_labels_outrank_the_reference_and_leave_other_findings_unjudged(score):
    rows = [
        {"findings": "Cardiomegaly.", "true_labels": "Edema"},
        {"findings": "Normal.", "true_labels": "Cardiomegaly"},
    ]
    _, cases = score(rows, ["Cardiomegaly. Rib fracture.", "Cardiomegaly."])
    true, model = cases[0].passages
    assert (listed(true.tags), marks(true)) == (["true: Edema"], {})
    assert listed(model.tags) == ["missed: Edema", "invented: Cardiomegaly"]
    assert list(marks(model)) == ["Cardiomegaly."]
    assert listed(cases[1].passages[1].tags) == ["found: Cardiomegaly"]


@pytest.mark.parametrize(
    ("uncertain", "expected"),
    [
        ("positive", {"Possible pneumothorax.": ["invented: Pneumothorax"]}),
        ("negative", {"Possible pneumonia.": ["doubted: Pneumonia"]}),
    ],
)
def test_marks_follow_the_uncertain_policy(score, uncertain, expected):
    text = "Possible pneumonia. Possible pneumothorax."
    _, [case] = score([{"findings": "Pneumonia."}], [text], uncertain=uncertain)
    assert marks(case.passages[1]) == expected


def test_a_history_is_shown_but_not_marked(score):
    history = "History: cough. Known pneumonia."
    _, [case] = score([{"findings": "Normal chest."}], [f"{history} Findings: Pneumonia."])
    before, fault = case.passages[1].spans
    assert (before.text, before.tags, fault.text) == (history, (), "Findings: Pneumonia.")


def test_a_summary_stands_beside_its_findings(score):
    row = {"findings": "There is a 5 mm nodule.", "impression": "Nodule."}
    _, [case] = score([row], ["No edema. A 9 mm nodule."], "impression")
    findings, _, model = case.passages
    assert findings.spans[0].text == row["findings"]
    assert [(span.text, span.tags[0].kind) for span in model.spans if span.tags] == [
        ("A 9 mm nodule.", "unsupported")
    ]


def test_the_tags_add_up_to_the_scorecard(score, phantoms):
    rows = [{"findings": s.findings, "true_labels": list(s.true_labels)} for s in phantoms]
    card, cases = score(rows, [study.findings for study in reversed(phantoms)])
    tags = [tag for case in cases for tag in case.passages[1].tags]
    tagged = Counter((finding, tag.kind) for tag in tags for finding in tag.subjects)
    for finding, counts in card.findings["model"].items():
        wrong_side = card.sides["model"].get(finding, {"wrong": 0})["wrong"]
        expected = counts | {"found": counts["found"] - wrong_side, "wrong side": wrong_side}
        assert {kind: tagged[finding, kind] for kind in expected} == expected
    assert {tag.kind for tag in tags} >= {"found", "missed", "invented"}


def test_a_pair_strikes_what_it_records_as_removed():
    chosen, rejected = "Cardiomegaly. No mass.", "No mass. Edema."
    pair = Pair("a", chosen, rejected, "b", "No mass.", ["Cardiomegaly"], ["Edema"], ["Edema."])
    [case] = pair_cases([pair], load_labeler(), {"a": "The findings."}).cases
    assert list(map(marks, case.passages)) == [
        {},
        {"Cardiomegaly.": ["missed: Cardiomegaly"]},
        {"Edema.": ["removed", "invented: Edema"]},
        {},
    ]


def test_few_of_many_rows_hold_the_worst_of_all_and_of_each_filter():
    made = np.random.default_rng(0).random((20_000, 2, 6, 2)) < 0.2
    made[:, :, 5] = made[-1] = False
    made[-1, 0, 5, 1] = True  # a lone, mild error of the first system
    errors = Errors(["base", "aligned"], list("abcdef"), made)
    rows, counts = errors.worst_rows(90), made.sum(axis=(2, 3))
    assert (len(set(rows)), rows[-1]) == (90, 19_999)
    assert list(counts[rows[:30], 1]) == sorted(counts[:, 1], reverse=True)[:30]
    for system, finding, kind in np.ndindex(2, 5, 2):
        matches = made[:, system, finding, kind]
        held = sorted(counts[rows, system][matches[rows]])
        assert held[-3:] == sorted(counts[matches, system])[-3:]
        assert errors.totals()[f"{system}:{finding}:{kind}"] == matches.sum()
    assert 19_999 in errors.worst_rows(1)


def mark_edema(text):
    [sentences] = read_sentences([text], load_labeler())
    return marked(text, sentences, lambda s: [Tag("invented")] if "Edema" in s.text else [])


@given(st.lists(st.sampled_from(["Edema", "mass", ".", " ", "\n", "1.", "2)", "- ", "?", ":"])))
def test_marking_loses_no_text(parts):
    text = "".join(parts[:50])
    assert "".join(" ".join(span.text for span in mark_edema(text)).split()) == "".join(
        text.split()
    )


def test_a_huge_report_is_cut_but_keeps_its_marks():
    spans = mark_edema("Fine. " * 5000 + "Edema. " * 5000)
    assert sum(len(span.text) for span in spans) <= SHOWN_CHARACTERS
    assert [span.text for span in spans if span.tags] == ["Edema."] * MOST_MARKS


def pixels(thumbnail):
    return np.asarray(Image.open(BytesIO(b64decode(thumbnail.data_url.partition(",")[2]))))


def test_thumbnails_of_dicom_ct_and_bad_files(tmp_path):
    dicom = Dataset()
    dicom.SOPClassUID, dicom.Modality = uid.SecondaryCaptureImageStorage, "DX"
    dicom.set_pixel_data(np.eye(640, 480, dtype=np.uint8) * 255, "MONOCHROME2", 8)
    dicom.save_as(tmp_path / "xray", enforce_file_format=True)
    volume = np.full((20, 20, 20), AIR + 100)
    volume[12:, :, :10] = 40  # towards the head, on the patient's right
    write_nifti(tmp_path / "ct.nii", volume, (19.2, 19.2, 19.2))
    for name in ("cut.png", "cut.nii"):
        (tmp_path / name).write_bytes(b"\x89PNG")
    names = ["xray", "ct.nii", "cut.png", "cut.nii", "absent.png", "nul\0.png", "long" * 99]
    made = thumbnails([Study(name, image_names=(name,), folder=tmp_path) for name in names])
    xray, ct, *bad = (thumbnail for [thumbnail] in made)
    assert pixels(xray).shape == (320, 240)
    coronal = pixels(ct)[160:, 160:]
    assert (coronal[[30, 30, 130], [40, 120, 40]] > 128).tolist() == [True, False, False]
    assert {thumbnail.data_url for thumbnail in bad} == {None}
