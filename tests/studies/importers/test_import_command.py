import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import radwright
from radwright import UserError
from radwright.cli.program import app
from radwright.studies.importers import IMPORTERS
from radwright.studies.table import read_studies
from radwright.studies.table_files import SUFFIXES


def item(name, patient):
    return {"id": name, "subject_id": patient, "report": "Clear.", "image_path": [f"{name}.png"]}


@pytest.fixture
def annotations(put):
    for name in ("007", "b"):
        put(f"images/{name}.png")
    return put("annotation.json", {"train": [item("007", 1)], "test": [item("b", 2), item("c", 3)]})


def test_the_command_prints_its_counts(annotations, table):
    arguments = ["import", "r2gen", str(annotations), "-o", str(table)]
    text = CliRunner().invoke(app, arguments).stdout
    assert "2 rows (1 train, 0 val, 1 test)" in text
    assert "Dropped: 1\n  1 no image on disk" in text
    summary = json.loads(CliRunner().invoke(app, [*arguments, "--json", "--overwrite"]).stdout)
    assert summary["dropped"] == {"no image on disk": 1}
    assert summary["fingerprint"] in text


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_table_finds_its_images_even_behind_a_link(annotations, source, tmp_path, suffix):
    (tmp_path / "far" / "away").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far" / "away")
    table = radwright.import_studies("r2gen", source, tmp_path / "link" / f"t{suffix}").table
    study = read_studies(table).studies[0]
    assert (study.id, study.images[0].resolve()) == ("007", source / "images" / "007.png")


def test_the_fingerprint_follows_splits_and_not_order(put, imported):
    def fingerprint(train, test):
        put("annotation.json", {"train": train, "test": test})
        return imported("r2gen")[1].fingerprint

    a, b, c = (item(name, name) for name in "abc")
    assert fingerprint([a, b], [c]) == fingerprint([b, a], [c]) != fingerprint([a], [b, c])


def test_overlap_and_repeats_are_counted(put, imported, capsys):
    put("annotation.json", {"train": [item("a", 1)] * 2, "test": [item("b", 1), item("c", 2)]})
    _, summary = imported("r2gen")
    assert (summary.patients_in_two_splits, summary.dropped) == (1, {"an empty or repeated id": 1})
    assert "1 patients are in two splits" in capsys.readouterr().err


@pytest.mark.parametrize("format", list(IMPORTERS))
def test_every_format_says_what_a_folder_lacks(imported, format):
    with pytest.raises(UserError, match="download holds no"):
        imported(format)


@pytest.mark.parametrize("format", list(IMPORTERS))
@pytest.mark.parametrize("name", ["wrong.csv", "wrong.json", "wrong.zip", "wrong.tgz"])
def test_every_format_refuses_a_wrong_file(put, imported, format, name):
    with pytest.raises(UserError, match=name):
        imported(format, put(name, "a,b\n1,2\n"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "iu"}, "Choose from: openi"),
        ({"path": "absent"}, "absent does not exist"),
        ({"per_image": True}, "--per-image does not apply to r2gen"),
        ({"seed": 1}, "--seed does not apply"),
        ({"true_labels": "chexpert"}, "Drop --true-labels"),
        ({"format": "mimic-cxr", "true_labels": "mesh"}, "chexpert, negbio, radiologist"),
        ({"images": "absent"}, "absent is not a folder"),
        ({"images": "empty"}, r"none of the images, such as 007\.png"),
        ({"images": "empty", "reports_only": True}, "Drop one"),
    ],
)
def test_mistaken_options(annotations, imported, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    with pytest.raises(UserError, match=message):
        imported(**{"format": "r2gen", **options})


def test_a_folder_of_two_data_sets_is_ambiguous(annotations, put, imported):
    put("iu/annotation.json", [])
    with pytest.raises(UserError, match="several data sets"):
        imported("r2gen")


def test_nothing_is_replaced_unasked_and_an_input_never(put, imported, source):
    rows = [["uid", "indication", "findings", "impression"], [1, "", "Clear.", ""]]
    reports = put("indiana_reports.csv", rows)
    imported("openi")
    with pytest.raises(UserError, match="--overwrite"):
        imported("openi", overwrite=False)
    with pytest.raises(UserError, match="is an input"):
        radwright.import_studies("openi", source, reports, overwrite=True)


def test_help_loads_no_heavy_library():
    code = "import sys, radwright.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "radwright.cli.data" in loaded
    assert {"numpy", "polars", "torch", "urllib.request"}.isdisjoint(loaded.split())
