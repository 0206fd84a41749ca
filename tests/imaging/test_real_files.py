import numpy as np
import pytest

from radwright.core.errors import UserError
from radwright.imaging.volume import Grid, read_volume
from radwright.imaging.xray import read_xray

GRID = Grid((40, 64, 64), (6, 5, 5))


@pytest.fixture
def folder(shared_data):
    return shared_data / "imaging"


def test_every_xray_gives_a_picture_and_no_volume(folder):
    paths = list(folder.glob("xray/*"))
    assert len(paths) >= 5
    for path in paths:
        assert read_xray(path, 64).std() > 0.1
        with pytest.raises(UserError, match=r"Not a CT|No CT slices"):
            read_volume(path, GRID)


@pytest.mark.parametrize("name", ["RG1_J2KI.dcm", "nih_cxr14_dx.dcm"])
def test_lungs_are_darker_than_the_spine(folder, name):
    band = read_xray(folder / "xray" / name, 64)[16:28]
    assert band[:, 16:22].mean() + 0.1 < band[:, 30:34].mean()


def test_a_file_that_states_its_inversion_twice_has_black_air(folder):
    assert read_xray(folder / "xray" / "highdicom_dx_dog.dcm", 64)[:4, 48:].mean() < 0.2


def test_every_ct_gives_a_volume_and_no_picture(folder):
    paths = list(folder.glob("ct_*/*"))
    assert len(paths) >= 10
    for path in paths:
        with pytest.raises(UserError, match="not an X-ray"):
            read_xray(path, 64)
        if path.parent.name == "ct_single_slices":
            with pytest.raises(UserError, match="Too few slices"):
                read_volume(path, GRID)
        else:
            volume = read_volume(path, GRID)
            assert -120 < np.median(volume[volume > -300]) < 150


@pytest.mark.parametrize(
    ("series", "converted", "mean_error"),
    [("cip_ct64", "cip_ct64", 0.01), ("lung_pet_ct_dx_A0002", "lung_pet_ct_dx_A0002_half", 10)],
)
def test_a_series_and_its_nifti_agree(folder, series, converted, mean_error):
    from_dicom = read_volume(folder / "ct_dicom" / series, GRID)
    from_nifti = read_volume(folder / "ct_nifti" / f"derived_{converted}.nii.gz", GRID)
    assert abs(from_dicom - from_nifti).mean() < mean_error


def test_slices_are_spaced_by_position_and_not_by_thickness(folder):
    volume = read_volume(folder / "ct_dicom" / "totalseg_j2k", Grid((80, 4, 4), (1, 9, 9)))
    assert (volume.max(axis=(1, 2)) > -1000).sum() == 40
