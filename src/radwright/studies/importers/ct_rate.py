"""CT-RATE: chest CT, with one report for all the reconstructions of a scan.

Both releases have the same file names. Only the folder tells the corrected volumes, in
`train_fixed` and `valid_fixed`, from the first ones, whose headers are meaningless.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import xxhash

from radwright.core.errors import UserError, shown
from radwright.core.progress import note
from radwright.studies.importers.files import read_lines, read_rows
from radwright.studies.importers.interface import Importer, Request, Sample
from radwright.studies.importers.layout import Layout
from radwright.studies.importers.true_labels import CT_RATE, named_findings

_NAME = re.compile(r"(train|valid)_(\d+)_([a-z]+)_(\d+)")
_GAP = re.compile(r"not given\.?", re.IGNORECASE)
_REPORT_FILES = ("train_reports.csv", "validation_reports.csv")
_SECTIONS = ("ClinicalInformation_EN", "Findings_EN", "Impressions_EN")
_GEOMETRY = ("RescaleSlope", "RescaleIntercept", "ZSpacing", "XYSpacing", "ImageOrientationPatient")
_VAL_SHARE = 300 / 1304  # of the official validation patients; the other 1,004 are the test


class _Volume(NamedTuple):
    part: str
    patient_number: int
    scan_letters: str
    reconstruction: int

    @property
    def patient(self) -> str:
        return f"{self.part}_{self.patient_number}"  # the numbers restart in each part

    @property
    def scan(self) -> str:
        return f"{self.patient}_{self.scan_letters}"

    @property
    def name(self) -> str:
        return f"{self.scan}_{self.reconstruction}"

    def path(self, *, fixed: bool) -> str:
        folder = f"{self.part}_fixed" if fixed else self.part
        return f"{folder}/{self.patient}/{self.scan}/{self.name}.nii.gz"


def _read(request: Request) -> Iterator[Sample]:
    reports = _read_reports(request.layout)
    splits = _split_patients(reports, request.seed)
    labels = _read_labels(request)
    _, on_disk = request.layout.find_images(
        [volume.path(fixed=fixed) for volume in reports for fixed in (True, False)]
    )
    headers = _read_headers(request.layout) if on_disk else {}
    not_chest = _read_not_chest(request.layout)

    of_scan = defaultdict(list)
    for volume in sorted(reports):
        if volume.name in not_chest:
            request.dropped["not a chest CT"] += 1
        elif headers.get(volume.name, {}) is None:
            request.dropped["no usable spacing or scale in the metadata"] += 1
        else:
            indication, findings, impression = reports[volume]
            sample = Sample(
                volume.name,
                volume.patient,
                volume.scan,
                splits[volume.patient],
                indication=indication,
                findings=findings,
                impression=impression,
                true_labels=labels.get(volume.name, ()),
            )
            of_scan[volume.scan].append(_with_volume(sample, volume, on_disk, headers))
    for samples in of_scan.values():
        if not request.per_image and len(samples) > 1:
            request.dropped["another reconstruction of a scan"] += len(samples) - 1
            samples = [min(samples, key=lambda sample: sample.images[0] not in on_disk)]
        yield from samples


def _with_volume(
    sample: Sample, volume: _Volume, on_disk: set[str], headers: Mapping[str, Any]
) -> Sample:
    fixed, first_release = volume.path(fixed=True), volume.path(fixed=False)
    if fixed in on_disk or first_release not in on_disk:
        # It is in Hounsfield units, although the metadata still has the old intercept.
        return replace(sample, images=[fixed])
    if volume.name not in headers:
        raise UserError(
            f"{first_release} is of CT-RATE's first release, which cannot be read without its row "
            f"of metadata. Download the `metadata` folder, or use {volume.part}_fixed."
        )
    return replace(sample, images=[first_release], true_header=headers[volume.name])


def _read_reports(layout: Layout) -> dict[_Volume, list[str]]:
    reports = {}
    for path in layout.main_files(*_REPORT_FILES):
        for name, *texts in read_rows(path, "VolumeName", *_SECTIONS):
            if not (match := _NAME.fullmatch(_volume_name(name))):
                raise UserError(
                    f"{path} names a volume {shown(name)}, unlike valid_1_a_1.nii.gz. "
                    "Use the file as it was downloaded."
                )
            volume = _Volume(match[1], int(match[2]), match[3], int(match[4]))
            reports[volume] = ["" if _GAP.fullmatch(text) else text for text in texts]
    return reports


def _split_patients(volumes: Iterable[_Volume], seed: int) -> dict[str, str]:
    """From the reports alone, so that it does not depend on which volumes were downloaded."""
    splits = {volume.patient: "train" if volume.part == "train" else "test" for volume in volumes}
    held_out = [patient for patient, split in splits.items() if split == "test"]
    held_out.sort(key=lambda patient: xxhash.xxh3_64_intdigest(patient.encode(), seed))
    val = held_out[: round(len(held_out) * _VAL_SHARE)]
    if held_out:
        note(
            f"CT-RATE has no test split, so seed {seed} divides its validation patients into "
            f"{len(val):,} val and {len(held_out) - len(val):,} test. This is not the authors' "
            "split, so scores are not comparable with published ones."
        )
    return splits | dict.fromkeys(val, "val")


def _read_headers(layout: Layout) -> dict[str, dict[str, Any] | None]:
    return {
        _volume_name(name): _true_header(*cells)
        for path in layout.find_all("train_metadata.csv", "validation_metadata.csv")
        for name, *cells in read_rows(path, "VolumeName", *_GEOMETRY)
    }


def _true_header(
    slope: str, intercept: str, z_spacing: str, xy_spacing: str, orientation: str
) -> dict[str, Any] | None:
    """None where a value is missing, as `ZSpacing` is for a few volumes."""
    try:
        scale = [float(slope), float(intercept)]
        spacing = [float(z_spacing), *_numbers(xy_spacing)]
        directions = _numbers(orientation)
    except ValueError:
        return None
    whole = (len(spacing), len(directions)) == (3, 6)
    if not whole or not all(map(math.isfinite, scale + spacing + directions)) or min(spacing) <= 0:
        return None
    return {"slope": scale[0], "intercept": scale[1], "spacing": spacing, "orientation": directions}


def _numbers(cell: str) -> list[float]:
    return [float(number.strip(" '\"")) for number in cell.strip("[]").split(",")]


def _read_not_chest(layout: Layout) -> set[str]:
    paths = list(layout.find_all("no_chest_*.txt"))
    if not paths:
        note(f"{layout.folder} holds no no_chest_*.txt, so CT-RATE's brain scans are kept.")
    return {_volume_name(line) for path in paths for line in read_lines(path)}


def _read_labels(request: Request) -> dict[str, list[str]]:
    if not request.true_labels:
        return {}
    return {
        _volume_name(name): named_findings(CT_RATE, codes)
        for path in request.layout.require_all("*_predicted_labels.csv")
        for name, *codes in read_rows(path, "VolumeName", *CT_RATE)
    }


def _volume_name(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".nii.gz")


IMPORTER = Importer(_read, ("per_image", "seed"), ("predicted",))
