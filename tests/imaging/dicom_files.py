"""Small DICOM files, and the messages that files earn."""

import numpy as np
import pydicom
import pytest
from pydicom import Dataset, uid

from radwright.core.errors import Problems, UserError
from radwright.studies.study import Study


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def write_dicom(path, pixels, *, photometric="MONOCHROME2", bits=None, syntax=None, **tags):
    dataset = item(SOPClassUID=uid.SecondaryCaptureImageStorage, PatientName="Secret^Name")
    dataset.set_pixel_data(np.ascontiguousarray(pixels), photometric, bits or 8 * pixels.itemsize)
    dataset.update({"Modality": "DX"} | tags)
    if syntax and syntax.is_compressed:
        dataset.compress(syntax)
    elif syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_report(path):
    dataset = item(SOPClassUID=uid.BasicTextSRStorage, SOPInstanceUID="1.9", Modality="SR")
    dataset.save_as(path, enforce_file_format=True, implicit_vr=True)
    return path


def retag(path, **tags):
    """Change a file's tags. None removes one."""
    dataset = pydicom.dcmread(path)
    for name, value in tags.items():
        delattr(dataset, name) if value is None else setattr(dataset, name, value)
    dataset.save_as(path)
    return path


def cut(path, count):
    path.write_bytes(path.read_bytes()[:-count])
    return path


def refusal(path, read, check):
    """The message on reading `path`, whose cause the check of a table must give too."""
    with pytest.raises(UserError) as on_reading:
        read(path)
    problems = Problems("table")
    check([Study("a", image_names=(path.name,), folder=path.parent, row=2)], problems)
    with pytest.raises(UserError) as on_checking:
        problems.raise_if_any()
    _, cause, place = str(on_checking.value).splitlines()
    assert cause.split(" (1).")[0] in str(on_reading.value)
    assert place.startswith(f"  row 2, id a: {path.name}")
    assert "Secret" not in f"{on_reading.value}{on_checking.value}"
    return str(on_reading.value)
