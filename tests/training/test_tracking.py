import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import QUICK

import radwright
from radwright.models.checkpoint import read_manifest


def test_tensorboard_gets_each_stage_on_one_axis(phantom_table, tmp_path):
    settings = QUICK | {"track.to": "tensorboard", "track.folder": tmp_path / "runs"}
    settings["decoding.max_tokens"] = 4
    folder = radwright.train([phantom_table] * 2, tmp_path / "model", settings=settings)
    events = EventAccumulator(str(next(tmp_path.glob("runs/model-*")))).Reload()
    logged = events.Scalars("1-supervised/loss") + events.Scalars("2-supervised/loss")
    losses = [check["loss"] for stage in read_manifest(folder).stages for check in stage["history"]]
    assert [event.value for event in logged] == pytest.approx(losses)
    assert [event.step for event in logged] == [2, 4, 6, 8]


def test_nothing_is_tracked_unasked(phantom_table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    radwright.train(phantom_table, "model", settings=QUICK | {"decoding.max_tokens": 4})
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(("name", "cause"), [("board", "Unknown"), ("aim", "not installed")])
def test_a_tracker_that_cannot_be_used_is_refused(phantom_table, tmp_path, name, cause):
    with pytest.raises(radwright.UserError, match=cause):
        radwright.train(phantom_table, tmp_path / "model", settings=QUICK | {"track.to": name})
    assert not list(tmp_path.iterdir())
