"""MIMIC-CXR: the images and lists of MIMIC-CXR-JPG, joined to the reports of MIMIC-CXR."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from radwright.core.errors import UserError
from radwright.core.progress import note, progress
from radwright.studies.importers.files import read_members, read_rows, reading
from radwright.studies.importers.interface import Importer, Request, Sample
from radwright.studies.importers.layout import Layout
from radwright.studies.importers.true_labels import CHEXPERT, named_findings
from radwright.studies.limits import check_length
from radwright.studies.sections import split_sections
from radwright.studies.splits import split_name

_REPORTS = "p[0-9][0-9]/p*/s*.txt"
# Version 2.1.0 keeps 2.0.0 in these names. A browser may have taken the .gz off.
_SPLIT = "mimic-cxr-*-split.csv*"
_METADATA = "mimic-cxr-*-metadata.csv*"
_LABELS = {
    "chexpert": "mimic-cxr-*-chexpert.csv*",
    "negbio": "mimic-cxr-*-negbio.csv*",
    "radiologist": "mimic-cxr-*-test-set-labeled.csv*",
}
_FRONTAL = ("PA", "AP")


@dataclass(slots=True)
class _Visit:
    """What the lists say of a study."""

    patient: str
    split: str
    time: tuple[float, ...] = ()
    images: list[str] = field(default_factory=list)
    """DICOM ids, the frontal views first."""


def _read(request: Request) -> Iterator[Sample]:
    path = _find_reports(request)
    labels = _read_labels(request)
    visits = _read_visits(request)
    reports = {r.id: r for r in _read_reports(path, len(visits), request.per_image)}
    if not visits:
        visits = {study: _Visit(report.patient_id, "") for study, report in reports.items()}
    elif unlisted := len(reports.keys() - visits.keys()):
        request.dropped["a report that the split file does not list"] += unlisted

    # Study ids are random, so only the times put a patient's studies in order.
    for study in sorted(visits, key=lambda s: (visits[s].patient, visits[s].time, s)):
        visit, report = visits[study], reports.get(study)
        rows = len(visit.images) if request.per_image else 1
        if report is None:
            request.dropped["no report file"] += rows
        elif request.per_image and not report.findings:
            request.dropped["no findings section"] += rows
        else:
            folder = f"p{visit.patient[:2]}/p{visit.patient}/s{study}"
            images = {image: f"{folder}/{image}.jpg" for image in visit.images}
            sample = replace(
                report,
                patient_id=visit.patient,
                study_id=study,
                split=visit.split,
                images=list(images.values()),
                true_labels=labels.get(study, ()),
            )
            if request.per_image:
                yield from (replace(sample, id=image, images=[images[image]]) for image in images)
            else:
                yield sample


def _find_reports(request: Request) -> Path:
    """An archive, a table of sections, or the folder that holds p10, p11 and so on."""
    given = request.reports or request.layout.source
    if given.is_file() and not given.match("mimic-cxr-2.*"):  # one of the lists
        return given
    layout = Layout(given) if request.reports else request.layout
    if archive := layout.find("mimic-cxr-reports.zip"):
        return archive
    for folder in dict.fromkeys(path.parent for path in layout.find_all("p[0-9][0-9]")):
        if any(folder.glob(_REPORTS)):
            return folder
    raise UserError(
        f"{layout.folder} holds no reports, which are not part of MIMIC-CXR-JPG. Download "
        "mimic-cxr-reports.zip from MIMIC-CXR, and put it there or name it with --reports."
    )


def _read_reports(path: Path, expected: int, per_image: bool) -> Iterator[Sample]:
    if ".csv" in path.suffixes:  # as the publisher's own section parser writes it
        for study, findings, impression in read_rows(path, "study", "findings", "impression"):
            yield Sample(study.removeprefix("s"), findings=findings, impression=impression)
        return
    with progress("Reading reports", expected) as advance:
        for name, content in read_members(path, _REPORTS):
            with reading(path / name):
                text = content.decode("utf-8-sig")
            check_length(text, f"{path}: {name.name}")
            sections = split_sections(text, as_mimic=True)
            if not (per_image or sections["findings"] or sections["impression"]):
                sections = split_sections(text)  # thousands of reports have neither heading
            yield Sample(
                name.stem.removeprefix("s"),
                name.parent.name.removeprefix("p"),
                indication=sections["indication"],
                findings=sections["findings"],
                impression=sections["impression"],
            )
            advance(1)


def _read_visits(request: Request) -> dict[str, _Visit]:
    """Empty for a download of the reports alone."""
    layout = request.layout
    path = layout.require(_SPLIT) if request.per_image else layout.find(_SPLIT)
    if path is None:
        note(f"{layout.folder} holds no {_SPLIT}, which lists the images and the official split.")
        return {}
    visits: dict[str, _Visit] = {}
    for image, study, patient, split in read_rows(
        path, "dicom_id", "study_id", "subject_id", "split"
    ):
        visits.setdefault(study, _Visit(patient, split_name(split))).images.append(image)
    if metadata := layout.find(_METADATA):
        _add_metadata(metadata, visits)
    else:
        note(f"{layout.folder} holds no {_METADATA}, so a study's first image may be a lateral.")
    return visits


def _add_metadata(path: Path, visits: dict[str, _Visit]) -> None:
    frontal, times = set(), {}
    for image, view, *time in read_rows(path, "dicom_id", "ViewPosition", "StudyDate", "StudyTime"):
        if view in _FRONTAL:
            frontal.add(image)
        try:
            times[image] = tuple(float(part or 0) for part in time)  # 09:30 is written 93000.0
        except ValueError:
            raise UserError(
                f"{path}: the date or time of image {image} is not a number. "
                "Use the file as it was downloaded."
            ) from None
    for visit in visits.values():
        visit.images.sort(key=lambda image: image not in frontal)
        visit.time = times.get(visit.images[0], ())


def _read_labels(request: Request) -> dict[str, list[str]]:
    if not request.true_labels:
        return {}
    path = request.layout.require(_LABELS[request.true_labels])
    renamed = {"Lung Opacity": "Airspace Opacity"} if request.true_labels == "radiologist" else {}
    rows = read_rows(path, "study_id", *(renamed.get(name, name) for name in CHEXPERT))
    return {study: named_findings(CHEXPERT, codes) for study, *codes in rows}


IMPORTER = Importer(_read, ("reports", "per_image"), tuple(_LABELS))
