import argparse
import zipfile

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from radwright import UserError
from radwright.core.state_files import read_state

STATE = {"module.head.weight": torch.arange(3.0)}


def as_lists(state):
    return {name: tensor.tolist() for name, tensor in state.items()}


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    "saved",
    [
        STATE,
        {"epoch": 3, "state_dict": STATE, "monitor_best": np.float64(0.1)},
        {"model": STATE, "config": argparse.Namespace(rate=1e-4)},
    ],
)
def test_weights_are_found_in_their_container(saved, zipped, tmp_path):
    torch.save(saved, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    assert as_lists(read_state(tmp_path / "a.pth")) == {"head.weight": [0, 1, 2]}


def test_a_scalar_of_numpy_1_loads(tmp_path):
    torch.save({"state_dict": STATE, "monitor_best": np.float64(0.1)}, tmp_path / "new.pth")
    with (
        zipfile.ZipFile(tmp_path / "new.pth") as new,
        zipfile.ZipFile(tmp_path / "old.pth", "w") as old,
    ):
        for name in new.namelist():
            old.writestr(name, new.read(name).replace(b"numpy._core", b"numpy.core"))
    assert b"numpy.core.multiarray" in (tmp_path / "old.pth").read_bytes()
    assert list(read_state(tmp_path / "old.pth")) == ["head.weight"]


def test_safetensors_load(tmp_path):
    save_file(STATE, tmp_path / "a.safetensors")
    assert as_lists(read_state(tmp_path / "a.safetensors")) == {"head.weight": [0, 1, 2]}


def test_pickled_code_is_refused_and_not_run(tmp_path):
    class Saver:
        def __reduce__(self):
            return np.save, (str(tmp_path / "ran.npy"), 1)

    torch.save({"state_dict": STATE, "extra": Saver()}, tmp_path / "a.pth")
    with pytest.raises(UserError, match=r"needs pickled code to load \(numpy.save\)"):
        read_state(tmp_path / "a.pth")
    assert not (tmp_path / "ran.npy").exists()


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("share", [0, 0.1, 0.4, 0.9])
def test_a_broken_download_is_refused(zipped, share, tmp_path):
    path = tmp_path / "a.pth"
    torch.save(STATE, path, _use_new_zipfile_serialization=zipped)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UserError, match="damaged"):
        read_state(path)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_newer_pickle_protocol_is_named_with_no_warning(zipped, tmp_path, recwarn):
    torch.save(STATE, tmp_path / "a.pth", pickle_protocol=4, _use_new_zipfile_serialization=zipped)
    with pytest.raises(UserError, match="saved with pickle protocol 4"):
        read_state(tmp_path / "a.pth")
    assert not recwarn


def test_other_files_are_refused(tmp_path):
    with pytest.raises(UserError, match="is not a file"):
        read_state(tmp_path / "a.pth")
    (tmp_path / "a.pth").write_text("<!DOCTYPE html><title>Sign in</title>")
    with pytest.raises(UserError, match="not a PyTorch checkpoint"):
        read_state(tmp_path / "a.pth")
    torch.save({"epoch": 3}, tmp_path / "a.pth")
    with pytest.raises(UserError, match="holds no state dict"):
        read_state(tmp_path / "a.pth")
