import shutil

import pytest

from radwright import UserError
from radwright.studies.importers.true_labels import CHEXPERT

BANNER = "                                 FINAL REPORT\n"
WHOLE = (
    " INDICATION:  ___ with cough.\n \n COMPARISON:  ___.\n \n FINDINGS: \n \n"
    " The lungs are clear.  There is no\n pleural effusion.\n \n IMPRESSION: \n \n Normal.\n"
)
# patient, study, split, time, report, and each image with its view
STUDIES = [
    (1001, 52, "train", "93000.5", WHOLE, {"side": "LATERAL", "blank": "", "front": "PA"}),
    (1001, 51, "train", "101500.0", " IMPRESSION:  Mild edema.\n", {"only": "AP"}),
    (1102, 53, "validate", "1.0", " FINDINGS AND IMPRESSION:  No change.\n", {"joint": "AP"}),
    (1103, 54, "test", "", " The heart is enlarged.\n", {"bare": "LL"}),
    (1104, 55, "test", "1.0", " CHEST, TWO VIEWS:  Clear.\n \n CONCLUSION:  Well.", {"c": "PA"}),
    (1105, 56, "test", "1.0", None, {"lost": "PA", "lost2": "LL"}),
]


@pytest.fixture(autouse=True)
def download(put):
    split = [["dicom_id", "study_id", "subject_id", "split"]]
    metadata = [["dicom_id", "ViewPosition", "StudyDate", "StudyTime"]]
    for patient, study, part, time, report, views in STUDIES:
        folder = f"files/p{str(patient)[:2]}/p{patient}/s{study}"
        if report:
            put(f"mimic-cxr/{folder}.txt", BANNER + report)
        for image, view in views.items():
            put(f"mimic-cxr-jpg/2.1.0/{folder}/{image}.jpg")
            split.append([image, study, patient, part])
            metadata.append([image, view, 21800506, time])
    put("mimic-cxr/files/p19/p1999/s99.txt", BANNER + WHOLE)
    put("mimic-cxr-jpg/2.1.0/mimic-cxr-2.0.0-split.csv.gz", split)
    put("mimic-cxr-jpg/2.1.0/mimic-cxr-2.0.0-metadata.csv.gz", metadata)


def sections(rows):
    return {name: (row["findings"], row["impression"]) for name, row in rows.items()}


def test_a_row_for_each_study_in_order_of_time(imported):
    rows, summary = imported("mimic-cxr")
    assert list(sections(rows).items()) == [
        ("52", ("The lungs are clear. There is no pleural effusion.", "Normal.")),
        ("51", ("", "Mild edema.")),
        ("53", ("", "No change.")),
        ("54", ("The heart is enlarged.", "")),
        ("55", ("Clear.", "Well.")),
    ]
    folder = "../download/mimic-cxr-jpg/2.1.0/files/p10/p1001/s52"
    assert rows["52"]["images"].split("|") == [
        f"{folder}/{name}.jpg" for name in ("front", "side", "blank")
    ]
    assert (rows["52"]["patient_id"], rows["52"]["indication"]) == ("1001", "___ with cough.")
    assert summary.rows == {"train": 2, "val": 1, "test": 2}
    assert summary.dropped == {"no report file": 1, "a report that the split file does not list": 1}


def test_per_image_keeps_laterals_and_needs_a_findings_section(imported):
    rows, summary = imported("mimic-cxr", per_image=True)
    assert {name: row["study_id"] for name, row in rows.items()} == {
        "front": "52",
        "side": "52",
        "blank": "52",
        "c": "55",
    }
    assert rows["side"]["images"].endswith("/s52/side.jpg")
    assert (summary.dropped["no findings section"], summary.dropped["no report file"]) == (3, 2)


def test_reports_may_be_zipped_or_elsewhere(imported, source, tmp_path):
    expected, _ = imported("mimic-cxr")
    jpg, reports = source / "mimic-cxr-jpg", source / "mimic-cxr"
    with pytest.raises(UserError, match="--reports"):
        imported("mimic-cxr", jpg)
    assert imported("mimic-cxr", jpg, reports=reports)[0] == expected
    shutil.make_archive(jpg / "mimic-cxr-reports", "zip", reports)
    assert imported("mimic-cxr", jpg)[0] == expected
    (split,) = jpg.rglob("*-split.csv.gz")
    assert imported("mimic-cxr", split, reports=reports)[0] == expected


def test_reports_alone_get_a_split_by_patient(imported, source, capsys):
    rows, summary = imported("mimic-cxr", source / "mimic-cxr")
    assert "official split" in capsys.readouterr().err
    assert len(rows) == 6
    assert "images" not in rows["51"]
    assert rows["51"]["split"] == rows["52"]["split"] != ""
    assert summary.dropped == {}
    with pytest.raises(UserError, match=r"split\.csv"):
        imported("mimic-cxr", source / "mimic-cxr", per_image=True)


def test_the_publishers_own_sections_can_be_used(put, imported):
    header = ["study", "impression", "findings", "last_paragraph", "comparison"]
    path = put("mimic_cxr_sectioned.csv", [header, ["s51", "Theirs.", "Also\n theirs.", "", ""]])
    assert sections(imported("mimic-cxr", reports=path)[0]) == {"51": ("Also theirs.", "Theirs.")}


def test_sections_alone_warn_that_patients_are_unknown(put, imported, capsys):
    rows = [["study", "impression", "findings"], ["s51", "Theirs.", ""]]
    imported("mimic-cxr", put("alone/mimic_cxr_sectioned.csv", rows))
    assert "name no patients" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "file", "opacity"),
    [
        ("chexpert", "mimic-cxr-2.0.0-chexpert.csv.gz", "Lung Opacity"),
        ("negbio", "mimic-cxr-2.0.0-negbio.csv.gz", "Lung Opacity"),
        ("radiologist", "mimic-cxr-2.1.0-test-set-labeled.csv", "Airspace Opacity"),
    ],
)
def test_labels_are_matched_by_name(put, imported, name, file, opacity):
    columns = sorted(opacity if column == "Lung Opacity" else column for column in CHEXPERT)
    codes = {opacity: "1.0", "Edema": "-1.0", "Fracture": "0.0"}
    ill = [51, *(codes.get(column, "") for column in columns), ""]
    put(file, [["study_id", *columns, "No Finding"], ill, [52, *[""] * 13, "1.0"]])
    rows, _ = imported("mimic-cxr", true_labels=name)
    labels = [rows[study]["true_labels"] for study in ("51", "52", "53")]
    assert labels == ["Lung Opacity|Edema", "No Finding", ""]


def test_a_list_that_is_cut_short_is_refused(imported, source):
    (path,) = source.rglob("*-split.csv.gz")
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(UserError, match=r"split\.csv\.gz is damaged"):
        imported("mimic-cxr")
