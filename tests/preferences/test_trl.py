import json

import polars as pl
import pytest
from typer.testing import CliRunner

import radwright
from radwright import UserError
from radwright.cli.program import app
from radwright.preferences.pair import read_pairs
from radwright.studies.table_files import write_table


def turn(role, text):
    return [{"role": role, "content": text}]


def copied(phantoms, path, change):
    names = "id", "split", "findings"
    rows = [{n: getattr(s, n) for n in names} | {"images": str(s.images[0])} for s in phantoms]
    write_table(path, [row | change(row) for row in rows])
    return path


@pytest.mark.parametrize(
    ("name", "read"), [("a.jsonl", pl.read_ndjson), ("a.parquet", pl.read_parquet)]
)
def test_xray_pairs_are_conversations_with_images(name, read, phantom_table, phantoms, tmp_path):
    arguments = ["pairs", str(phantom_table), "-o", str(tmp_path / name), "--format", "trl"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    images = {study.id: [str(path.resolve()) for path in study.images] for study in phantoms}
    assert read(tmp_path / name).to_dicts() == [
        {
            "images": images[pair.id],
            "prompt": turn("user", "Write the findings for this chest X-ray."),
            "chosen": turn("assistant", pair.chosen),
            "rejected": turn("assistant", pair.rejected),
        }
        for pair in radwright.pairs(phantom_table)
    ]
    with pytest.raises(UserError, match="is in TRL's format"):
        read_pairs(tmp_path / name, phantoms, phantoms)


def test_a_summarys_prompt_holds_the_findings(phantoms, tmp_path):
    table = copied(
        phantoms, tmp_path / "a.csv", lambda row: {"impression": row["findings"].upper()}
    )
    first, *_ = radwright.pairs(table, tmp_path / "a.jsonl", format="trl", task="summary")
    (study,) = (study for study in phantoms if study.id == first.id)
    assert json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0]) == {
        "prompt": turn("user", f"Findings:\n{study.findings}\nWrite the impression."),
        "chosen": turn("assistant", study.findings.upper()),
        "rejected": turn("assistant", first.rejected),
    }


@pytest.mark.parametrize(("settings", "kept"), [({}, False), ({"targets.hindsight": "keep"}, True)])
def test_what_an_image_cannot_show_is_dropped_as_in_align(settings, kept, phantoms, tmp_path):
    call = " Findings were discussed with the referring physician by telephone."
    table = copied(phantoms, tmp_path / "a.csv", lambda row: {"findings": row["findings"] + call})
    radwright.pairs(table, tmp_path / "a.jsonl", format="trl", settings=settings)
    assert ("telephone" in (tmp_path / "a.jsonl").read_text()) == kept


@pytest.mark.parametrize(
    ("image", "output", "format", "message"),
    [
        ("a.dcm", "out.jsonl", "trl", "TRL reads no DICOM"),
        ("a.png", "out.jsonl", "trl", "Check the path"),
        ("a.nii.gz", "out.jsonl", "trl", "CT volumes"),
        ("", "out.jsonl", "trl", "names no images"),
        ("a.png", "out.csv", "trl", r"\.jsonl or \.parquet"),
        ("a.png", None, "trl", r"\.jsonl or \.parquet"),
        ("a.png", "out.jsonl", "other", "Choose from: radwright, trl"),
    ],
)
def test_what_trl_could_not_read_is_refused(image, output, format, message, phantoms, tmp_path):
    table = copied(phantoms, tmp_path / "a.csv", lambda _: {"images": image})
    with pytest.raises(UserError, match=message):
        radwright.pairs(table, output and tmp_path / output, format=format)
