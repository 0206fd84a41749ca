import resource
import shutil
import stat
from contextlib import contextmanager

import pytest
from filelock import FileLock
from interruptions import counted_steps, interrupted_at
from PIL import Image, ImageOps
from tiny import FP32, QUICK

import radwright
from radwright import UserError
from radwright.workflows import generated

RUN = QUICK | {"train.batch_size": 16, "decoding.batch_size": 2, "decoding.max_tokens": 12}
TRAIN = QUICK | {"decoding.max_tokens": 4}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def whole_run(phantom_table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    with counted_steps() as steps:
        radwright.run(phantom_table, folder, settings=RUN)
    return contents(folder), len(steps)


@pytest.fixture
def table(phantom_table, tmp_path):
    return shutil.copytree(phantom_table.parent, tmp_path / "data") / phantom_table.name


@contextmanager
def no_room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_run_that_is_stopped_again_and_again_writes_the_same_files(
    phantom_table, whole_run, tmp_path
):
    files, step_count = whole_run
    with counted_steps() as steps:
        for _ in range(6):
            with interrupted_at("save", 3):
                radwright.run(phantom_table, tmp_path, settings=RUN)
        base = contents(tmp_path / "base")
        radwright.run(phantom_table, tmp_path, settings=RUN)
    assert base and base == contents(tmp_path / "base")
    assert contents(tmp_path) == files
    assert len(steps) == step_count


def test_another_run_neither_takes_nor_replaces_a_finished_base(phantom_table, tmp_path):
    with interrupted_at("step", 7):
        radwright.run(phantom_table, tmp_path, settings=RUN)
    first = contents(tmp_path / "base")
    with pytest.raises(UserError, match="--overwrite"):
        radwright.run(phantom_table, tmp_path, seed=1, settings=RUN)
    assert contents(tmp_path / "base") == first

    with interrupted_at("step", 7):
        radwright.run(phantom_table, tmp_path, seed=1, settings=RUN, overwrite=True)
    assert contents(tmp_path / "base") != first
    with interrupted_at("step", 1):
        radwright.run(phantom_table, tmp_path, settings=RUN, overwrite=True)
    assert contents(tmp_path / "base") == first


def test_statistics_that_round_otherwise_lose_no_progress(phantom_table, tmp_path, monkeypatch):
    settings = TRAIN | {"model.train_backbone": False}
    whole = radwright.train(phantom_table, tmp_path / "whole", settings=settings)
    with interrupted_at("step", 3):
        radwright.train(phantom_table, tmp_path / "out", settings=settings)
    monkeypatch.setattr("radwright.models.scaler._PLACE_CODE_SIZE", 0.500001)
    assert contents(
        radwright.train(phantom_table, tmp_path / "out", settings=settings)
    ) == contents(whole)


def mirror_an_image(table):
    path = min(table.parent.rglob("*.png"))
    ImageOps.mirror(Image.open(path)).save(path)


def reword_a_report(table):
    table.write_text(table.read_text().replace("No ", "no ", 1))


@pytest.mark.parametrize(
    ("change", "settings", "steps_left"),
    [
        (None, {}, 2),
        (None, {"train.accumulation": 2}, 2),
        (None, {"train.learning_rate": 1e-4}, 4),
        (None, {"decoding.beams": 1}, 4),
        (mirror_an_image, {}, 4),
        (reword_a_report, {}, 4),
    ],
)
def test_only_the_same_work_is_continued(table, tmp_path, change, settings, steps_left):
    with interrupted_at("step", 3):
        radwright.train(table, tmp_path / "out", settings=TRAIN)
    assert not (tmp_path / "out").exists()
    assert stat.S_IMODE((tmp_path / ".out.unfinished").stat().st_mode) == 0o700
    if change:
        change(table)
    with counted_steps() as steps:
        radwright.train(table, tmp_path / "out", settings=TRAIN | settings)
    assert len(steps) == steps_left
    assert {path.name for path in tmp_path.iterdir()} == {"data", "out"}


def test_alignment_resumes_to_the_same_checkpoint(base_checkpoint, phantom_table, tmp_path):
    def align(name):
        settings = FP32 | {"decoding.max_tokens": 4, "pairs.normal_share": 1}
        radwright.align(base_checkpoint, phantom_table, tmp_path / name, settings=settings)
        return contents(tmp_path / name)

    with interrupted_at("step", 5):
        align("resumed")
    assert align("resumed") == align("whole")


def test_a_full_disk_is_an_os_error_and_loses_no_progress(phantom_table, base_checkpoint, tmp_path):
    with interrupted_at("step", 3):
        radwright.train(phantom_table, tmp_path / "out", settings=QUICK)
    with no_room_for(2000), pytest.raises(OSError, match="File too large"):
        radwright.train(phantom_table, tmp_path / "out", settings=QUICK)
    with counted_steps() as steps:
        radwright.train(phantom_table, tmp_path / "out", settings=QUICK)
    assert len(steps) == 2
    assert contents(tmp_path / "out") == contents(base_checkpoint)


def test_sampled_reports_go_on_where_they_stopped(
    base_checkpoint, phantom_table, tmp_path, monkeypatch
):
    settings = {"decoding.batch_size": 4, "decoding.temperature": 1, "decoding.max_tokens": 6}
    whole = radwright.generate(base_checkpoint, phantom_table, settings=settings)
    with interrupted_at("save", 2):
        radwright.generate(base_checkpoint, phantom_table, tmp_path / "out.csv", settings=settings)
    assert not (tmp_path / "out.csv").exists()

    write, asked = generated.write_reports, []
    monkeypatch.setattr(generated, "write_reports", lambda *a: asked.extend(a[1]) or write(*a))
    rest = radwright.generate(
        base_checkpoint, phantom_table, tmp_path / "out.csv", settings=settings
    )
    assert list(rest.items()) == list(whole.items())
    assert len(asked) == len(whole) - 32
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]


def test_two_commands_cannot_write_one_output(phantom_table, tmp_path):
    (tmp_path / ".out.unfinished").mkdir()
    with FileLock(tmp_path / ".out.unfinished" / "lock"), pytest.raises(UserError, match="Another"):
        radwright.train(phantom_table, tmp_path / "out", settings=TRAIN)


def test_damaged_progress_is_named(phantom_table, tmp_path):
    with interrupted_at("step", 2):
        radwright.train(phantom_table, tmp_path / "out", settings=TRAIN)
    next(tmp_path.rglob("*.safetensors")).write_bytes(b"cut")
    with pytest.raises(UserError, match="damaged"):
        radwright.train(phantom_table, tmp_path / "out", settings=TRAIN)
