"""Open-i (IU X-ray): the National Library of Medicine's XML, or the CSV files on Kaggle."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import unescape

from radwright.core.errors import Problems, UserError, shown
from radwright.studies.importers.files import read_members, read_rows
from radwright.studies.importers.interface import Importer, Request, Sample
from radwright.studies.importers.layout import Layout
from radwright.studies.study import TEXT_FIELDS
from radwright.studies.table_files import SUFFIXES

_REPORT = "[0-9]*.xml"
_KAGGLE_REPORTS, _KAGGLE_VIEWS = "indiana_reports.csv", "indiana_projections.csv"


def _read(request: Request) -> list[Sample]:
    layout = request.layout
    path = layout.main_files("NLMCXR_reports.tgz", _REPORT, _KAGGLE_REPORTS)[0]
    if path.name == _KAGGLE_VIEWS:
        path = layout.require(_KAGGLE_REPORTS)
    if path.suffix.lower() in SUFFIXES:
        samples = _read_kaggle(path, layout)
    else:
        samples = _read_xml(path.parent if path.suffix == ".xml" else path)
    return sorted(samples, key=lambda sample: (len(sample.id), sample.id))


def _read_xml(path: Path) -> Iterator[Sample]:
    problems = Problems(path)
    for name, content in read_members(path, _REPORT):
        try:
            report = ElementTree.fromstring(content)
        except ElementTree.ParseError as error:
            place = f"{name.name}, line {error.position[0]}"
            problems.add("Broken XML", "Download the reports again.", place)
            continue
        if (uid := report.find("uId[@id]")) is None:
            raise UserError(f"{path}: {name.name} is not an Open-i report. Check the format.")
        yield _sample(
            uid.attrib["id"],
            [f"{image.attrib['id']}.png" for image in report.iterfind("parentImage[@id]")],
            [report.findtext(f".//AbstractText[@Label='{s.upper()}']", "") for s in TEXT_FIELDS],
        )
    problems.raise_if_any()


def _read_kaggle(path: Path, layout: Layout) -> Iterator[Sample]:
    images = defaultdict(list)
    if views := layout.find(_KAGGLE_VIEWS):
        rows = read_rows(views, "uid", "filename", "projection")
        for uid, name, _ in sorted(rows, key=lambda row: row[2] != "Frontal"):
            images[uid].append(name)
    for uid, *texts in read_rows(path, "uid", *TEXT_FIELDS):
        if not (uid.isascii() and uid.isdigit()):
            raise UserError(
                f"{path} has the uid {shown(uid)!r}, which is not a plain number and would match "
                "no image. Use the file as it was downloaded."
            )
        yield _sample(f"CXR{uid}", images[uid], texts)


def _sample(study_id: str, images: list[str], texts: list[str]) -> Sample:
    # A few reports were escaped twice, and hold "&gt;" in both layouts.
    indication, findings, impression = map(unescape, texts)
    return Sample(
        study_id,
        patient_id=study_id,  # each patient has one study
        images=images,
        indication=indication,
        findings=findings,
        impression=impression,
    )


IMPORTER = Importer(_read)
