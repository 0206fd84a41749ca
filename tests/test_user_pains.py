"""What users of other toolkits stumble on, where no one module's tests cover it."""

import json
from pathlib import Path

import pytest
from tiny import FP32

import radwright
from radwright.models.checkpoint import FORMAT_VERSION
from radwright.studies.table_files import write_table

STORED = Path(__file__).parent / "stored"
"""A tiny R2Gen for each checkpoint format, as a release wrote it. Never write one again."""


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_checkpoint_writes_what_it_wrote_when_it_was_saved(version):
    image = str(STORED / "phantom.png")
    written = radwright.generate(STORED / f"format-{version}", image, settings=FP32)
    saved = json.loads((STORED / f"format-{version}.json").read_text("utf-8"))
    assert written[image] == saved["text"]
    assert written.probabilities[image] == pytest.approx(saved["probabilities"], abs=2e-3)


def test_a_stored_checkpoint_can_be_aligned(phantom_table, tmp_path):
    settings = FP32 | {"align.epochs": 1}
    radwright.align(STORED / "format-1", phantom_table, tmp_path, method="dpo", settings=settings)
    stages = json.loads((tmp_path / "radwright.json").read_text("utf-8"))["stages"]
    assert [stage["method"] for stage in stages] == ["supervised", "clinical", "dpo", "clinical"]


def test_the_default_scores_need_no_java_and_take_any_text(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    texts = ["", "No\neffusion.", "|||", "Cardiomegaly."]
    rows = [{"id": str(n), "text": text} for n, text in enumerate(texts)]
    write_table(tmp_path / "theirs.csv", rows)
    truth = {"split": "test", "findings": "Cardiomegaly."}
    write_table(tmp_path / "studies.csv", [{"id": row["id"], **truth} for row in rows])

    card = radwright.evaluate(tmp_path / "theirs.csv", tmp_path / "studies.csv")
    assert (card.n, card.unavailable) == (4, {})
    assert card.scores["abnormal_recall"].value == card.scores["rouge1"].value == 0.25
