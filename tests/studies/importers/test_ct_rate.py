import shutil

import numpy as np
import pytest

from radwright import UserError
from radwright.imaging.volume import Grid, read_volume, write_nifti
from radwright.labels import load_label_set
from radwright.studies.table import read_studies

GRID = Grid(shape=(4, 6, 8), spacing=(2.5, 0.7, 0.8))
REPORT = ["VolumeName", "ClinicalInformation_EN", "Technique_EN", "Findings_EN", "Impressions_EN"]
METADATA = [
    "VolumeName",
    "ImageOrientationPatient",
    "XYSpacing",
    "RescaleIntercept",
    "RescaleSlope",
    "ZSpacing",
]


def volume_path(folder, name):
    part, patient, scan, _ = name.split("_")
    return f"dataset/{folder}/{part}_{patient}/{part}_{patient}_{scan}/{name}.nii.gz"


@pytest.fixture
def report_on(put):
    def write(*names):
        for prefix, part in [("train", "train"), ("valid", "validation")]:
            rows = [
                [f"{name}.nii.gz", "Not given.", "Plain.", "A nodule.", " Not given. "]
                for name in names
                if name.startswith(prefix)
            ]
            if rows:
                put(f"dataset/radiology_text_reports/{part}_reports.csv", [REPORT, *rows])

    return write


@pytest.fixture
def describe(put):
    def write(z_spacings, orientation="[1, 0, 0, 0, 1, 0]"):
        rows = [
            [f"{name}.nii.gz", orientation, "[0.7, 0.8]", -8192, 2, z_spacing]
            for name, z_spacing in z_spacings.items()
        ]
        put("dataset/metadata/train_metadata.csv", [METADATA, *rows])

    return write


@pytest.fixture
def hounsfield():
    values = np.random.default_rng(0).integers(-20, 20, GRID.shape) * 2
    values[:, :, :3] = -1000
    return values


def only_volume(table):
    (study,) = read_studies(table).studies
    return read_volume(study.images[0], GRID)


def test_one_row_for_each_chest_scan(report_on, put, imported):
    report_on("train_1_a_2", "train_1_a_1", "train_1_b_1", "train_2_a_1", "valid_1_a_1")
    put("dataset/metadata/no_chest_train.txt", "train/train_2/train_2_a/train_2_a_1.nii.gz\r\n")
    rows, summary = imported("ct-rate")
    assert list(rows) == ["train_1_a_1", "train_1_b_1", "valid_1_a_1"]
    assert rows["train_1_b_1"] == {
        "id": "train_1_b_1",
        "patient_id": "train_1",
        "study_id": "train_1_b",
        "split": "train",
        "findings": "A nodule.",
    }
    assert summary.dropped == {"not a chest CT": 1, "another reconstruction of a scan": 1}
    assert summary.patients_in_two_splits == 0
    assert imported("ct-rate", per_image=True)[0]["train_1_a_2"]["study_id"] == "train_1_a"


def test_validation_patients_are_divided_by_seed(report_on, put, imported, capsys):
    report_on(*(f"valid_{n}_a_1" for n in range(1, 1305)))
    rows, summary = imported("ct-rate")
    assert summary.rows == {"train": 0, "val": 300, "test": 1004}
    assert "not the authors' split" in capsys.readouterr().err
    assert imported("ct-rate", seed=1)[1].fingerprint != summary.fingerprint

    some = list(rows)[:20]
    for name in some:
        put(volume_path("valid_fixed", name))
    splits = {name: row["split"] for name, row in imported("ct-rate")[0].items()}
    assert splits == {name: rows[name]["split"] for name in some}


def test_a_usable_reconstruction_stands_for_its_scan(report_on, describe, put, imported):
    report_on("train_1_a_1", "train_1_a_2", "train_1_a_3")
    describe({"train_1_a_1": "NaN", "train_1_a_2": 1.5, "train_1_a_3": 1.5})
    for name in ("train_1_a_1", "train_1_a_3"):
        put(volume_path("train", name))
    rows, summary = imported("ct-rate")
    assert list(rows) == ["train_1_a_3"]
    assert summary.dropped["no usable spacing or scale in the metadata"] == 1


@pytest.mark.parametrize(
    ("orientation", "turned"), [("[1, 0, 0, 0, 1, 0]", ()), ("[-1.0, 0, 0, 0, -1.0, 0]", (1, 2))]
)
def test_the_first_release_takes_its_header_from_the_metadata(
    report_on, describe, put, imported, table, tmp_path, hounsfield, orientation, turned
):
    report_on("train_1_a_1")
    describe({"train_1_a_1": 2.5}, orientation)
    stored = (np.flip(hounsfield, turned) + 8192) / 2
    write_nifti(put(volume_path("train", "train_1_a_1")), stored, (1, 1, 1))
    imported("ct-rate")
    imported("ct-rate")  # replaces its own descriptions
    moved = tmp_path / "moved"
    for folder in ("download", "tables"):
        shutil.move(tmp_path / folder, moved / folder)
    np.testing.assert_allclose(only_volume(moved / "tables" / table.name), hounsfield, atol=0.1)


def test_a_fixed_volume_is_preferred_and_never_rescaled(
    report_on, describe, put, imported, table, hounsfield
):
    report_on("train_1_a_1")
    describe({"train_1_a_1": 9})
    put(volume_path("train", "train_1_a_1"))
    write_nifti(put(volume_path("train_fixed", "train_1_a_1")), hounsfield, GRID.spacing)
    imported("ct-rate")
    assert list(table.parent.iterdir()) == [table]
    np.testing.assert_allclose(only_volume(table), hounsfield, atol=0.1)


def test_a_fixed_volume_in_the_old_folder_is_refused(
    report_on, describe, put, imported, table, hounsfield
):
    report_on("train_1_a_1")
    describe({"train_1_a_1": 2.5})
    write_nifti(put(volume_path("train", "train_1_a_1")), hounsfield, GRID.spacing)
    imported("ct-rate")
    with pytest.raises(UserError, match="applied twice"):
        only_volume(table)


def test_the_first_release_needs_its_metadata(report_on, put, imported):
    report_on("train_1_a_1")
    put(volume_path("train", "train_1_a_1"))
    with pytest.raises(UserError, match="`metadata` folder"):
        imported("ct-rate")


def test_labels_have_the_names_of_the_label_set(report_on, put, imported):
    report_on("valid_1_a_1")
    findings = load_label_set("ct-rate").findings
    put(
        "dataset/multi_abnormality_labels/valid_predicted_labels.csv",
        [["VolumeName", *findings], ["valid_1_a_1.nii.gz", 0, *[1] * 17]],
    )
    rows, _ = imported("ct-rate", true_labels="predicted")
    assert rows["valid_1_a_1"]["true_labels"] == "|".join(findings[1:])
