"""A file that changes twice within one tick of its file system's clock."""

from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from radwright.imaging import file_times
from radwright.imaging.threads import in_threads
from radwright.imaging.volume import volume_digest
from radwright.imaging.xray import image_digest


@pytest.fixture
def clock(monkeypatch):
    """Every file was last changed at second 1,000, on a file system that counts whole seconds."""
    real = Path.stat

    def stat(path, **options):
        status = real(path, **options)
        kept = {name: getattr(status, name) for name in ("st_mode", "st_ino", "st_size")}
        return SimpleNamespace(**kept, st_ctime=1000, st_ctime_ns=10**12, st_mtime_ns=10**12)

    monkeypatch.setattr(Path, "stat", stat)
    monkeypatch.setattr(file_times, "time", fake := mock.Mock())
    return fake.time


def test_an_image_is_read_again_until_its_tick_is_over(tmp_path, clock):
    path, digests = tmp_path / "a.png", []
    for content, now in (b"one", 1000.1), (b"two", 1000.2), (b"two", 1003), (b"new", 1004):
        path.write_bytes(content)
        clock.return_value = now
        digests.append(image_digest(path))
    assert digests[0] != digests[1] == digests[2]
    assert digests[3] == digests[2]  # by then a real change would show, so the file is not read


@pytest.mark.parametrize(("now", "wait"), [(1000.5, 1.5), (1003, 0), (500, 0)])
def test_a_volume_is_named_only_once_its_tick_is_over(tmp_path, clock, now, wait):
    (tmp_path / "a.nii").touch()
    clock.return_value = now
    with mock.patch("time.sleep") as sleep:
        volume_digest(tmp_path / "a.nii")
    sleep.assert_called_once_with(wait)


def test_threads_keep_the_order_and_queue_only_some_of_a_long_list():
    numbers = iter(range(10**6))
    squares = in_threads(lambda number: number**2, numbers)
    assert [next(squares) for _ in range(1500)] == [number**2 for number in range(1500)]
    squares.close()
    assert next(numbers) < 3000
