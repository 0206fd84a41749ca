import json
import shutil
from unittest import mock

import pytest
from tiny import FP32, QUICK

import radwright
from radwright import UserError
from radwright.studies.table_files import read_table
from radwright.workflows import demo, stage

SETTINGS = QUICK | {"align.epochs": 1}


@pytest.fixture(scope="module")
def finished(phantom_table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return folder, radwright.run(phantom_table, folder, method="rrg-dpo", settings=SETTINGS)


def weights(checkpoint):
    return (checkpoint / "model.safetensors").read_bytes()


def test_a_run_leaves_the_promised_files_and_controls(finished):
    folder, card = finished
    names = {path.name for path in folder.iterdir()}
    assert names >= {"base", "aligned", "pairs.jsonl", "scorecard.html", "scorecard.json"}
    assert json.loads((folder / "scorecard.json").read_text()) == card.to_dict()
    assert set(card.differences) == {"base", "commonest_report", "best_constant", "shuffled_images"}
    assert card.n == 12


def test_alignment_logs_rewards_and_drift(finished):
    stages = json.loads((finished[0] / "aligned" / "radwright.json").read_text())["stages"]
    assert [stage["method"] for stage in stages] == ["supervised", "rrg-dpo"]
    logged = {"rewards/chosen", "rewards/rejected", "drift/chosen", "drift/sub_preferred"}
    assert set(stages[1]["history"][-1]) >= logged | {"val/abnormal_f1"}


def test_the_commands_one_by_one_give_the_runs_results(
    finished, base_checkpoint, phantom_table, tmp_path
):
    folder, card = finished
    assert weights(base_checkpoint) == weights(folder / "base")
    radwright.pairs(phantom_table, tmp_path / "pairs.csv")
    aligned = radwright.align(
        base_checkpoint,
        phantom_table,
        tmp_path / "aligned",
        pairs=tmp_path / "pairs.csv",
        settings=FP32 | {"align.epochs": 1},
    )
    assert weights(aligned) == weights(folder / "aligned") != weights(base_checkpoint)
    radwright.generate(aligned, phantom_table, tmp_path / "out.csv", split="test", settings=FP32)
    assert radwright.evaluate(tmp_path / "out.csv", phantom_table).scores == card.scores


def test_true_labels_and_test_reports_never_reach_training(finished, phantom_table, tmp_path):
    shutil.copytree(phantom_table.parent / "images", tmp_path / "images")
    columns = read_table(phantom_table, ["id"]).columns
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    for row in rows:
        row["true_labels"] = "Fracture"
        if row["split"] == "test":
            row["findings"] = "Quite other words."
    (tmp_path / "studies.jsonl").write_text("\n".join(map(json.dumps, rows)))
    radwright.run(tmp_path / "studies.jsonl", tmp_path / "out", method="rrg-dpo", settings=SETTINGS)
    assert weights(tmp_path / "out" / "aligned") == weights(finished[0] / "aligned")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "ppo"}, "Choose from: rrg-dpo, dpop, dpo"),
        ({"model": "./gpt"}, "Choose from: r2gen"),
        ({"preset": "fast"}, "Choose from: default, paper"),
        ({"score_split": "train"}, "Choose val or test"),
        ({"settings": SETTINGS | {"align.betta": 1}}, "Unknown setting align.betta"),
        ({"settings": SETTINGS | {"align.beta": -1}}, "greater than 0"),
        ({"settings": SETTINGS | {"epochs": 1}}, "no setting epochs"),
        ({"overwrite": False}, "--overwrite"),
    ],
)
def test_a_mistake_leaves_the_earlier_run_whole(finished, phantom_table, arguments, message):
    folder = finished[0]
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    with pytest.raises(UserError, match=message):
        radwright.run(
            phantom_table, folder, **{"settings": SETTINGS, "overwrite": True} | arguments
        )
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


def test_the_demo_says_that_it_is_synthetic_and_can_be_repeated(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "_STUDY_COUNT", 40)
    first, second = (radwright.demo(tmp_path, settings=SETTINGS, overwrite=True) for _ in range(2))
    assert first == second
    assert "Synthetic" in first.notes[0]
    assert "Synthetic" in (tmp_path / "scorecard.html").read_text()


def test_an_interrupted_training_leaves_the_earlier_run_whole(finished, phantom_table, monkeypatch):
    before = {path: path.stat().st_mtime_ns for path in finished[0].rglob("*")}
    monkeypatch.setattr(stage, "fit", mock.Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        radwright.run(phantom_table, finished[0], settings=SETTINGS, overwrite=True)
    assert {path: path.stat().st_mtime_ns for path in finished[0].rglob("*")} == before


def test_overwriting_spares_the_users_own_files(finished, phantom_table, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "run")
    (folder / "base" / "notes.txt").touch()
    with pytest.raises(UserError, match=r"also holds notes\.txt"):
        radwright.run(phantom_table, folder, settings=SETTINGS, overwrite=True)
    notes = (folder / "base" / "notes.txt").rename(folder / "predictions" / "notes.txt")
    radwright.run(phantom_table, folder, settings=SETTINGS, overwrite=True)
    assert notes.exists()
    with pytest.raises(UserError, match="is an input"):
        radwright.label(phantom_table, phantom_table, overwrite=True)
