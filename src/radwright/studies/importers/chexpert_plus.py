"""CheXpert Plus: a row for each image, with the report already cut into sections."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from radwright.core.errors import UserError
from radwright.studies.importers.files import read_rows
from radwright.studies.importers.image_names import patient_and_study
from radwright.studies.importers.interface import Importer, Request, Sample
from radwright.studies.importers.true_labels import CHEXPERT, named_findings
from radwright.studies.splits import split_name

_HEADERS = (
    "path_to_image",
    "frontal_lateral",
    "split",
    "section_findings",
    "section_impression",
    "section_clinical_history",
    "section_history",
)
_FEWEST_FINDINGS_WORDS = 2  # the publisher's rule: many cells hold only a stray mark


def _read(request: Request) -> Iterator[Sample]:
    path = request.layout.main_file("df_chexpert_plus*.csv")
    labels = _read_labels(request)
    rows_of_study = defaultdict(list)
    for row in read_rows(path, *_HEADERS):
        # There is no study id, and accession numbers repeat.
        rows_of_study[patient_and_study(row[0])].append(row)
    if strays := rows_of_study.get(("", "")):
        raise UserError(
            f"{path} has {len(strays):,} rows whose path_to_image names no patient and study. "
            "Use the file as it was downloaded."
        )
    for (patient, study), rows in rows_of_study.items():
        rows.sort(key=lambda row: row[1] != "Frontal")
        for views in [[row] for row in rows] if request.per_image else [rows]:
            name, _, split, findings, impression, *histories = views[0]
            yield Sample(
                f"{study}_{PurePosixPath(name).stem}" if request.per_image else study,
                patient,
                study,
                split_name(split),
                # The table says .jpg of files that are PNG.
                [str(PurePosixPath(row[0]).with_suffix(".png")) for row in views],
                " ".join(dict.fromkeys(histories)),
                findings if len(findings.split()) >= _FEWEST_FINDINGS_WORDS else "",
                impression,
                labels.get(name, ()),
            )


def _read_labels(request: Request) -> dict[str, list[str]]:
    if not request.true_labels:
        return {}
    path = request.layout.require(f"{request.true_labels}_fixed.json")
    rows = read_rows(path, "path_to_image", *CHEXPERT)
    return {name: named_findings(CHEXPERT, codes) for name, *codes in rows}


IMPORTER = Importer(_read, ("per_image",), ("findings", "impression", "report"))
