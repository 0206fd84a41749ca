import struct
import zlib
from functools import partial
from io import BytesIO

import numpy as np
import pydicom
import pytest
from imaging.dicom_files import cut, item, refusal, retag, write_dicom, write_report
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from radwright.imaging.xray import check_images, read_xray

BYTES = np.random.default_rng(0).integers(20, 230, (40, 48), np.uint8)
DEEP = np.random.default_rng(0).integers(100, 4000, (40, 48), np.uint16)

refused = partial(refusal, read=partial(read_xray, size=8), check=check_images)


def as_png(tmp_path, pixels):
    Image.fromarray(pixels).save(tmp_path / "a.png")
    return read_xray(tmp_path / "a.png", 32)


def shown(tmp_path, values, dtype=np.int16, **tags):
    """What a row of stored values looks like."""
    path = write_dicom(tmp_path / "a", np.array([values] * len(values), dtype), **tags)
    return read_xray(path, len(values))[0].tolist()


def lut(first, table, bits=16):
    entry = item(LUTDescriptor=[len(table), first, bits])
    entry["LUTDescriptor"].VR = "SS" if first < 0 else "US"
    entry.add_new("LUTData", "OW", np.array(table, f"<u{bits // 8}").tobytes())
    return [entry]


@pytest.mark.parametrize(("pixels", "bits"), [(BYTES, 8), (DEEP, 12), (DEEP, 16)])
@pytest.mark.parametrize(
    ("inverted", "tags"),
    [
        (False, {}),
        (False, {"RescaleSlope": 2, "RescaleIntercept": -50}),
        (True, {"photometric": "MONOCHROME1"}),
        (True, {"photometric": "MONOCHROME1", "PresentationLUTShape": "INVERSE"}),
        (True, {"PresentationLUTShape": "INVERSE"}),
    ],
)
def test_png_and_both_polarities_give_one_array(tmp_path, pixels, bits, inverted, tags):
    stored = 2**bits - 1 - pixels if inverted else pixels
    path = write_dicom(tmp_path / "IM0001", stored, bits=bits, **tags)
    assert read_xray(path, 32) == pytest.approx(as_png(tmp_path, pixels), abs=1e-6)


@pytest.mark.parametrize("pixels", [DEEP, DEEP.astype(np.int16) - 2000], ids=["unsigned", "signed"])
@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLSLossless,
        uid.JPEG2000Lossless,
    ],
)
def test_lossless_compression_changes_nothing(tmp_path, syntax, pixels):
    path = write_dicom(tmp_path / "a.dcm", pixels, syntax=syntax)
    assert read_xray(path, 32) == pytest.approx(as_png(tmp_path, DEEP), abs=1e-6)


def with_codestream(path, syntax, codestream):
    dataset = pydicom.dcmread(path)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([codestream])
    dataset["PixelData"].VR = "OB"
    dataset.save_as(path)
    return path


def test_baseline_jpeg_gives_what_the_jpeg_file_gives(tmp_path):
    Image.fromarray(BYTES).save(jpeg := BytesIO(), "JPEG")
    path = write_dicom(tmp_path / "a", BYTES)
    with_codestream(path, uid.JPEGBaseline8Bit, jpeg.getvalue())
    assert np.array_equal(read_xray(path, 32), as_png(tmp_path, np.array(Image.open(jpeg))))


def test_lossless_jpeg(tmp_path):
    import gdcm

    reader, change, writer = (
        gdcm.ImageReader(),
        gdcm.ImageChangeTransferSyntax(),
        gdcm.ImageWriter(),
    )
    reader.SetFileName(str(write_dicom(tmp_path / "raw", DEEP, bits=12, Modality="OT")))
    reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    change.Change()
    writer.SetFileName(str(tmp_path / "jpeg"))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    writer.Write()
    assert pydicom.dcmread(tmp_path / "jpeg").file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1
    assert read_xray(tmp_path / "jpeg", 32) == pytest.approx(as_png(tmp_path, DEEP), abs=1e-6)


def test_a_colour_capture_is_read_as_grey(tmp_path):
    path = write_dicom(tmp_path / "a", np.dstack([BYTES] * 3), photometric="RGB")
    assert np.array_equal(read_xray(path, 32), as_png(tmp_path, BYTES))


WINDOW = {"WindowCenter": 100.5, "WindowWidth": 101}
EXACT = {"WindowCenter": 100, "WindowWidth": 100}


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, [0, 0.375, 0.5, 1]),
        (WINDOW, [0, 0.25, 0.5, 1]),
        ({"WindowCenter": [100.5, 7], "WindowWidth": [101, 9]}, [0, 0.25, 0.5, 1]),
        (WINDOW | {"photometric": "MONOCHROME1"}, [1, 0.75, 0.5, 0]),
        (WINDOW | {"RescaleSlope": 2, "RescaleIntercept": -75}, [0, 0.25, 0.75, 1]),
        (EXACT | {"VOILUTFunction": "LINEAR_EXACT"}, [0, 0.25, 0.5, 1]),
        (EXACT | {"VOILUTFunction": "SIGMOID"}, 1 / (1 + np.exp([4, 1, 0, -4]))),
        ({"WindowCenter": 100, "WindowWidth": 0}, [0, 0.375, 0.5, 1]),
        ({"WindowCenter": 9000, "WindowWidth": 10}, [0, 0.375, 0.5, 1]),
        (WINDOW | {"VOILUTSequence": lut(74, [0, 400, 4000])}, [0, 0.1, 1, 1]),
        ({"VOILUTSequence": lut(-200, np.arange(512) // 2, 8)}, np.r_[100, 137, 150, 200] / 255),
        (WINDOW | {"ModalityLUTSequence": lut(74, [60, 70, 140])}, [0.1, 0.2, 0.9, 0.9]),
    ],
)
def test_tables_and_windows(tmp_path, tags, expected):
    assert shown(tmp_path, [0, 75, 100, 200], **tags) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("photometric", "expected"), [("MONOCHROME2", [0, 0, 0.5, 1]), ("MONOCHROME1", [0, 1, 0.5, 0])]
)
def test_padding_is_black_and_does_not_flatten_the_picture(tmp_path, photometric, expected):
    tags = {"photometric": photometric, "PixelPaddingValue": -2000}
    assert shown(tmp_path, [-2000, 10, 20, 30], **tags) == pytest.approx(expected)


def test_signed_bytes_keep_their_range(tmp_path):
    assert shown(tmp_path, [-77, 76], np.int8) == pytest.approx([0.2, 0.8])


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({"Modality": "CT"}, "give a CT model the whole volume"),
        ({"Modality": "MR"}, "(modality MR): Not an X-ray"),
        ({"NumberOfFrames": 3}, "(3 frames): Several frames"),
        ({"PixelData": None}, "Corrupt DICOM"),
        ({"Rows": 60000, "Columns": 60000}, "(60000 × 60000): Oversized image"),
    ],
)
def test_refusals(tmp_path, tags, message):
    assert message in refused(retag(write_dicom(tmp_path / "a", DEEP), **tags))


@pytest.mark.filterwarnings("ignore:End of file")
@pytest.mark.parametrize("syntax", [None, uid.JPEG2000Lossless])
def test_a_cut_off_file_is_refused(tmp_path, syntax):
    assert "Corrupt DICOM" in refused(cut(write_dicom(tmp_path / "a", DEEP, syntax=syntax), 500))


def test_a_report_is_refused(tmp_path):
    assert "DICOM file without pixels" in refused(write_report(tmp_path / "a"))


def test_a_compression_without_a_decoder_gets_a_remedy(tmp_path):
    path = with_codestream(write_dicom(tmp_path / "a", DEEP), uid.JPEGExtended12Bit, b"..")
    assert "Export it uncompressed" in refused(path)


def test_a_decoder_never_quotes_the_header(tmp_path):
    path = write_dicom(tmp_path / "a", DEEP, WindowCenter="123456", WindowWidth=10)
    path.write_bytes(path.read_bytes().replace(b"123456", b"Secret"))
    assert "Corrupt DICOM" in refused(path)


def test_volumes_and_other_files_are_refused(tmp_path):
    (tmp_path / "series").mkdir()
    (tmp_path / "notes").write_text("Secret")
    assert "A folder, not an X-ray" in refused(tmp_path / "series")
    assert "a volume, not an X-ray" in refused(tmp_path / "a.nii.gz")
    assert "Not a PNG, JPEG or DICOM" in refused(tmp_path / "notes")
    assert "Missing image" in refused(tmp_path / "a.dcm")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_100, 60_000])
def test_an_oversized_png_is_refused_from_its_header(tmp_path, side):
    Image.fromarray(BYTES).save(tmp_path / "a.png")
    png = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "a.png").write_bytes(png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:])
    assert "Oversized image" in refused(tmp_path / "a.png")
