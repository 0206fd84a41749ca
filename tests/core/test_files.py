from pathlib import Path
from unittest import mock

import pytest

from radwright import UserError
from radwright.core.files import atomic, claim_file, claim_folder


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomic(path) as draft:
        draft.write_text("half")
        raise OSError("disk full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_folder_is_replaced_whole(tmp_path):
    for name in ("old", "new"):
        with atomic(tmp_path / "folder") as draft:
            draft.mkdir()
            (draft / name).touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["folder", "new"]


def test_a_file_is_replaced_only_when_asked(tmp_path):
    (path := tmp_path / "out.csv").touch()
    with pytest.raises(UserError, match="--overwrite"):
        claim_file(path, overwrite=False)
    assert claim_file(path, overwrite=True) == path
    with pytest.raises(UserError, match="not a writable folder"):
        claim_file(path / "inside.csv", overwrite=False)


def test_somebody_elses_folder_is_never_replaced(tmp_path):
    assert claim_folder(tmp_path, overwrite=False, marker="ours") == tmp_path
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(UserError, match="holds other files"):
        claim_folder(tmp_path, overwrite=True, marker="ours")


@pytest.mark.parametrize(("make", "mode"), [(Path.touch, 0o600), (Path.mkdir, 0o700)])
def test_what_was_private_stays_private(tmp_path, make, mode):
    make(tmp_path / "out", mode)
    with atomic(tmp_path / "out") as draft:
        make(draft)
    assert (tmp_path / "out").stat().st_mode & 0o777 == mode


def test_a_mode_is_given_and_the_old_file_outlasts_a_failed_sync(tmp_path):
    (path := tmp_path / "out").touch(0o644)
    with (
        mock.patch("os.fsync", side_effect=OSError("full")),
        pytest.raises(OSError, match="full"),
        atomic(path, mode=0o600) as draft,
    ):
        draft.write_text("new")
    assert path.read_text() == ""
    with atomic(path, mode=0o600) as draft:
        draft.write_text("new")
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_folder_comes_back_if_its_replacement_fails(tmp_path):
    (tmp_path / "out" / "old").mkdir(parents=True)
    with (
        mock.patch.object(Path, "replace", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
        atomic(tmp_path / "out") as draft,
    ):
        draft.mkdir()
    assert (tmp_path / "out" / "old").exists()
