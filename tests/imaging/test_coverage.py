import numpy as np
import pytest

from radwright.core.errors import Problems
from radwright.imaging.volume import write_nifti
from radwright.studies.study import Study
from radwright.workflows.inputs import check_inputs


@pytest.mark.parametrize(("slices", "warned"), [(4, True), (40, False)])
def test_a_sliver_of_a_chest_gets_a_warning(tmp_path, capsys, slices, warned):
    hounsfield = np.full((slices, 8, 8), -1000)
    hounsfield[:, 2:6, 2:6] = 40
    write_nifti(tmp_path / "ct.nii", hounsfield, (5, 40, 40))
    problems = Problems("table")
    check_inputs([Study("1", image_names=("ct.nii",), folder=tmp_path)], "ct", problems)
    problems.raise_if_any()
    assert ("less than a chest" in capsys.readouterr().err) == warned
