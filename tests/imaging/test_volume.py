import gzip
import itertools
import json
import logging
import shutil
from functools import partial

import nibabel
import numpy as np
import pytest
from imaging.dicom_files import cut, item, refusal, retag, write_dicom, write_report
from pydicom import uid

from radwright.core.errors import Problems, UserError
from radwright.imaging.volume import (
    Description,
    Grid,
    check_volumes,
    is_volume,
    read_volume,
    volume_digest,
    write_nifti,
)
from radwright.studies.study import Study

BODY = np.random.default_rng(0).integers(-1000, 400, (6, 32, 36)).astype(np.int16)
SPACING = (3.0, 1.5, 1.25)
OWN_GRID = Grid(BODY.shape, SPACING)
OTHER_GRID = Grid((13, 9, 50), (1.7, 4.1, 1.0))  # padded, shrunk and cropped, enlarged
AXIAL = [1, 0, 0, 0, 1, 0]

refused = partial(refusal, read=partial(read_volume, grid=OWN_GRID), check=check_volumes)


def close(actual, expected, within=0.05):
    np.testing.assert_allclose(actual, expected, atol=within, rtol=0)


def nifti(path, values=BODY):
    write_nifti(path, values, SPACING)
    return path


def series(folder, values=BODY, positions=None, **tags):
    """File names and instance numbers follow no order."""
    if positions is None:
        positions = [[-20, 5, 3 * index - 100] for index in range(len(values))]
    tags = {
        "Modality": "CT",
        "SeriesInstanceUID": "1.2",
        "SeriesNumber": 2,
        "PixelSpacing": list(SPACING[1:]),
        "ImageOrientationPatient": AXIAL,
        "SliceThickness": 7,
    } | tags
    numbers = np.random.default_rng(0).permutation(len(values))
    for number, pixels, position in zip(numbers, values, positions, strict=True):
        place = {"InstanceNumber": number, "ImagePositionPatient": np.round(position, 5).tolist()}
        write_dicom(folder / f"IM{number}", pixels, **place | tags)
    return folder


def described(path, **content):
    path.write_text(json.dumps(content))
    return path


@pytest.fixture
def expected(tmp_path):
    return read_volume(nifti(tmp_path / "expected.nii"), OTHER_GRID)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "A.NII.GZ"])
def test_a_volume_on_its_own_grid_is_unchanged(tmp_path, name):
    volume = read_volume(nifti(tmp_path / name), OWN_GRID)
    assert volume.dtype == np.float32
    assert np.array_equal(volume, BODY)


def test_the_grid_is_centred_and_padded_with_air(tmp_path):
    volume = read_volume(nifti(tmp_path / "a.nii"), Grid((8, 30, 36), SPACING))
    assert np.array_equal(volume[1:-1], BODY[:, 1:-1])
    assert (volume[[0, -1]] == -1000).all()


def test_shrinking_a_lot_averages_fine_detail(tmp_path):
    stripes = np.tile([-1000, 0], (6, 32, 18))
    volume = read_volume(nifti(tmp_path / "a.nii", stripes), Grid((2, 2, 2), (3, 1.5, 5 * 1.25)))
    close(volume, np.full((2, 2, 2), -500), within=1)


def test_nifti_in_all_48_orientations_gives_one_volume(tmp_path, expected):
    image = nibabel.load(tmp_path / "expected.nii")
    assert nibabel.aff2axcodes(image.affine) == ("L", "P", "S")
    for axes in itertools.permutations(range(3)):
        for signs in itertools.product((1, -1), repeat=3):
            image.as_reoriented(np.c_[axes, signs]).to_filename(tmp_path / "turned.nii")
            close(read_volume(tmp_path / "turned.nii", OTHER_GRID), expected)


def test_nifti_as_other_programs_store_it(tmp_path, expected):
    in_metres = np.diag([-0.00125, -0.0015, 0.003, 1])
    header = nibabel.Nifti2Header(endianness=">")
    image = nibabel.Nifti2Image((BODY.T[..., None] + 1024) / 2, in_metres, header)
    image.header.set_xyzt_units("meter")
    image.header.set_slope_inter(2, -1024)
    content = image.to_bytes()  # in two gzip members, as parallel compressors write
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(content[:900]) + gzip.compress(content[900:]))
    close(read_volume(tmp_path / "a.nii.gz", OTHER_GRID), expected)
    check_volumes([Study("a", image_names=("a.nii.gz",), folder=tmp_path)], found := Problems(""))
    found.raise_if_any()


@pytest.mark.parametrize(
    ("values", "orientation", "spacing", "step"),
    [
        (BODY, AXIAL, [1.5, 1.25], [0, 0, 3]),
        (BODY[:, ::-1, ::-1], [-1, 0, 0, 0, -1, 0], [1.5, 1.25], [0, 0, 3]),
        (BODY[::-1, :, ::-1], [-1, 0, 0, 0, 1, 0], [1.5, 1.25], [0, 0, -3]),
        (BODY[::-1].transpose(1, 0, 2), [1, 0, 0, 0, 0, -1], [3, 1.25], [0, 1.5, 0]),
        (BODY[::-1].transpose(2, 0, 1), [0, 1, 0, 0, 0, -1], [3, 1.5], [1.25, 0, 0]),
    ],
    ids=["axial", "prone", "feet first", "coronal", "sagittal"],
)
def test_a_series_gives_what_nifti_gives(tmp_path, expected, values, orientation, spacing, step):
    positions = np.outer(range(len(values)), step)
    tags = {"ImageOrientationPatient": orientation, "PixelSpacing": spacing}
    folder = series(tmp_path / "ct", values, positions, **tags)
    close(read_volume(folder, OTHER_GRID), expected)


@pytest.mark.parametrize("syntax", [uid.DeflatedExplicitVRLittleEndian, uid.JPEG2000Lossless])
def test_a_compressed_series(tmp_path, syntax):
    assert np.array_equal(read_volume(series(tmp_path, syntax=syntax), OWN_GRID), BODY)


def test_each_slice_has_its_own_rescaling(tmp_path):
    for index, pixels in enumerate(BODY):
        stored = (pixels + 1024 + index).astype(np.uint16) * 2
        tags = {"RescaleSlope": 0.5, "RescaleIntercept": -1024 - index}
        series(tmp_path / str(index), [stored], [[0, 0, 3 * index]], **tags)
    assert np.array_equal(read_volume(tmp_path, OWN_GRID), BODY)


def test_an_enhanced_file(tmp_path):
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
        PixelMeasuresSequence=[item(PixelSpacing=[1.5, 1.25])],
        PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=-1024)],
    )
    own = [
        item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, -3 * n])]) for n in range(6)
    ]
    tags = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": own}
    path = write_dicom(tmp_path / "a", BODY[::-1] + 1024, Modality="CT", **tags)
    assert np.array_equal(read_volume(path, OWN_GRID), BODY)
    assert np.array_equal(read_volume(tmp_path, OWN_GRID), BODY)
    respaced = described(tmp_path / "a.ct.json", volume="a", spacing=[1, 1, 1])
    assert "spacing: not for this format" in refused(respaced)


def test_copies_localisers_and_stray_files_are_left_out(tmp_path):
    shutil.copytree(series(tmp_path / "study" / "ct"), tmp_path / "copy")
    series(tmp_path / "scout", BODY[:3], SeriesNumber=1, ImageType=["ORIGINAL", "", "LOCALIZER"])
    series(tmp_path / "plan", BODY[:1], ImageOrientationPatient=[1, 0, 0, 0, 0, -1])
    write_dicom(tmp_path / "dose", BODY[0], Modality="CT")
    write_report(tmp_path / "report")
    (tmp_path / "README.txt").write_text("Open the viewer.")
    assert np.array_equal(read_volume(tmp_path, OWN_GRID), BODY)


@pytest.mark.parametrize(("value", "tags"), [(-3024, {}), (30000, {"PixelPaddingValue": 30000})])
def test_padding_becomes_air(tmp_path, value, tags):
    padded = BODY.copy()
    padded[:, :8] = value
    assert (read_volume(series(tmp_path, padded, **tags), OWN_GRID)[:, :8] == -1024).all()


def test_padding_that_was_resampled_is_no_fault(tmp_path):
    padded = BODY.copy()
    padded[:, :8], padded[:, 7, 0] = -3024, -3200  # a spline overshoots at the edge
    assert np.array_equal(
        read_volume(nifti(tmp_path / "a.nii", padded), OWN_GRID)[:, 8:], BODY[:, 8:]
    )


def slope_at(points):
    """A body whose value is linear in (left, back, head), so interpolation must be exact."""
    return -400 + points @ np.array([9, -7, 12])


@pytest.mark.parametrize(
    ("along_row", "down_column", "heights"),
    [
        ([1, 0, 0], [0, 1, 0], [-15, -12, -9, -3, 0, 1, 2, 6, 10, 15]),
        ([1, 0, 0], [0, 0.96, -0.28], np.linspace(-18, 18, 13)),
        ([0.8, 0.6, 0], [-0.6, 0.8, 0], np.linspace(-18, 18, 13)),
        ([-0.6, 0.8, 0], [-0.768, -0.576, 0.28], [-18, -15, -9, -6, -1, 3, 6, 9, 14, 18]),
    ],
    ids=["uneven", "tilted", "turned", "all three"],
)
def test_voxels_land_where_they_are_in_the_patient(tmp_path, along_row, down_column, heights):
    rows, columns = np.meshgrid(np.arange(32) - 15.5, np.arange(36) - 17.5, indexing="ij")
    plane = rows[..., None] * 1.5 * down_column + columns[..., None] * 1.25 * along_row
    points = np.array([plane + np.array([0, 0, height]) for height in heights])
    values = (slope_at(points) * 10).round().astype(np.int16)
    tags = {"ImageOrientationPatient": along_row + down_column, "RescaleSlope": 0.1}
    series(tmp_path, values, points[:, 0, 0], **tags)
    grid = Grid((7, 9, 8), (2, 1.5, 2))
    wanted = (np.moveaxis(np.indices(grid.shape), 0, -1) - [3, 4, 3.5]) * grid.spacing
    close(read_volume(tmp_path, grid), slope_at(wanted[..., ::-1]), within=0.1)


def test_a_missing_slice_is_noted_and_a_wide_gap_refused(tmp_path):
    series(tmp_path / "one", positions=[[0, 0, z] for z in (0, 3, 6, 12, 15, 18)])
    problems = Problems("")
    warnings = check_volumes([Study("a", image_names=("one",), folder=tmp_path)], problems)
    problems.raise_if_any()
    assert "uneven or missing slices" in warnings[0]
    series(tmp_path / "many", positions=[[0, 0, z] for z in (0, 3, 6, 36, 39, 42)])
    assert "(a gap of 30 mm, where most are 3 mm): Missing slices" in refused(tmp_path / "many")


def test_several_series_are_refused_until_one_is_chosen(tmp_path):
    series(tmp_path / "study" / "a", BODY[:4], SeriesDescription="Secret")
    series(tmp_path / "study" / "b", SeriesInstanceUID="1.3", SeriesNumber=5)
    assert "(series 2: 4 slices; series 5: 6 slices): Several" in refused(tmp_path / "study")
    chosen = described(tmp_path / "a.ct.json", volume="study", series=5)
    assert np.array_equal(read_volume(chosen, OWN_GRID), BODY)
    assert "No series with that number" in refused(described(chosen, volume="study", series=9))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Modality": "MR"}, "(modality MR): Not a CT"),
        ({"values": BODY[:1]}, "Too few slices"),
        ({"positions": [[0, 0, z] for z in (0, 3, 6) * 2]}, "Different slices at one position"),
        ({"positions": [[9 * (z % 2), 0, z] for z in range(6)]}, "do not line up"),
        ({"PixelSpacing": [0, 0]}, "Implausible voxel size"),
        ({"Rows": 9000}, "(6 × 9000 × 36): Oversized volume"),
        ({"RescaleIntercept": -1024}, "applied twice"),
        ({"values": np.maximum(BODY + 900, 0), "PixelPaddingValue": 0}, "Not Hounsfield units"),
    ],
)
def test_series_refusals(tmp_path, changes, message):
    assert message in refused(series(tmp_path / "ct", **changes))


@pytest.mark.filterwarnings("ignore:End of file")
@pytest.mark.parametrize("syntax", [None, uid.JPEG2000Lossless])
def test_a_cut_off_slice_is_named(tmp_path, syntax):
    cut(series(tmp_path / "ct", syntax=syntax) / "IM4", 100)
    assert "(IM4): Corrupt DICOM" in refused(tmp_path / "ct")


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_a_cut_off_nifti_is_refused(tmp_path, name):
    assert "Corrupt volume" in refused(cut(nifti(tmp_path / name), 100))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dim": [3, 4000, 4000, 4000, 1, 1, 1, 1]}, "Oversized volume"),
        ({"dim": [4, 36, 32, 3, 2, 1, 1, 1]}, "Not one grey 3D volume"),
        ({"dim": [2, 36, 32, 1, 1, 1, 1, 1]}, "Too few slices"),
        ({"sform_code": 0, "qform_code": 0}, "No orientation"),
        ({"srow_x": [np.nan, 0, 0, 0]}, "Implausible voxel size"),
        ({"srow_x": [1, 1, 0, 0], "srow_y": [1, 1, 0, 0]}, "Implausible orientation"),
    ],
)
def test_nifti_refusals_come_from_the_header(tmp_path, fields, message):
    header = nibabel.load(nifti(tmp_path / "a.nii")).header
    for name, value in fields.items():
        header[name] = value
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4))
    assert message in refused(tmp_path / "a.nii")


@pytest.mark.parametrize(
    "values",
    [BODY + 1024, BODY + 8192, BODY / 1000, BODY.clip(-160, 240), BODY > 0],
    ids=["raw", "raw extended", "normalised", "windowed", "mask"],
)
def test_other_units_are_refused(tmp_path, values):
    assert "Use the original CT" in refused(nifti(tmp_path / "a.nii", values))


def test_a_first_slice_of_air_is_no_fault(tmp_path):
    nifti(tmp_path / "a.nii", np.concatenate([np.full((1, 32, 36), -1000), BODY]))
    studies = [
        Study(name, image_names=tuple(name.split("|")), folder=tmp_path)
        for name in ("a.nii", "b.nii", "c.nii", "a.nii|a.nii")
    ]
    check_volumes(studies, problems := Problems("table"))
    with pytest.raises(UserError) as error:
        problems.raise_if_any()
    places = [line.strip() for line in str(error.value).splitlines() if line.startswith(" ")]
    assert places == ["a.nii|a.nii", "b.nii", "c.nii"]


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_a_programs_log_gets_no_header_text(tmp_path, monkeypatch):
    for path in series(tmp_path / "ct", SeriesInstanceUID="1.2345").iterdir():
        path.write_bytes(path.read_bytes().replace(b"1.2345", b"Secret"))
    log = logging.FileHandler(tmp_path / "log")
    monkeypatch.setattr(logging.root, "handlers", [log])
    read_volume(tmp_path / "ct", OWN_GRID)
    log.close()
    assert "Secret" not in (tmp_path / "log").read_text()


def test_a_description_replaces_the_header(tmp_path, expected):
    write_nifti(tmp_path / "raw.nii.gz", BODY[:, ::-1, ::-1] + 8192, (1, 1, 1))
    facts = {
        "slope": 1,
        "intercept": -8192,
        "spacing": SPACING,
        "orientation": [-1, 0, 0, 0, -1, 0],
    }
    Description(volume="raw.nii.gz", **facts).write(tmp_path / "a.ct.json")
    close(read_volume(tmp_path / "a.ct.json", OTHER_GRID), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"intercept": -8192}, "applied twice"),
        ({"intercept": -1024}, "applied twice"),
        ({"intercpt": -1024}, "(intercpt): Invalid CT description"),
        ({"spacing": [float("nan"), 1, 1]}, "(spacing): Invalid CT description"),
        ({"series": 2}, "not for this format"),
        ({"volume": "moved.nii"}, "moved.nii): Missing image"),
        ({"volume": "moved", "series": 2}, "moved): Missing image"),
    ],
)
def test_description_refusals(tmp_path, content, message):
    nifti(tmp_path / "hounsfield.nii")
    path = described(tmp_path / "a.ct.json", **{"volume": "hounsfield.nii"} | content)
    assert message in refused(path)


def test_a_description_must_be_json(tmp_path):
    (tmp_path / "a.ct.json").write_text('{"volume": "a.nii",}')
    assert "not a JSON object" in refused(tmp_path / "a.ct.json")


def test_the_digest_changes_with_a_description_its_volume_or_a_slice(tmp_path):
    path, folder = tmp_path / "a.ct.json", series(tmp_path / "ct")
    nifti(tmp_path / "a.nii")
    digests = [volume_digest(described(path, volume="a.nii", slope=slope)) for slope in (1, 1, 2)]
    nifti(tmp_path / "a.nii", BODY[1:])
    digests += [volume_digest(path), volume_digest(folder)]
    retag(folder / "IM3", RescaleIntercept=5)
    assert digests[0] == digests[1]
    assert len({*digests, volume_digest(folder)}) == 5


def test_what_counts_as_a_volume(tmp_path):
    series(tmp_path / "ct")
    write_dicom(tmp_path / "xray", BODY[0])
    names = ["a.nii.gz", "a.ct.json", "ct", "ct/IM0", "xray", "a.png", "a.json", "long " * 99]
    assert [name for name in names if is_volume(tmp_path / name)] == names[:4]
