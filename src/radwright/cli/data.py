"""The commands that bring in public data sets."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import radwright
from radwright.cli import options as o
from radwright.studies.importers import IMPORTERS

if TYPE_CHECKING:
    from radwright.workflows.import_studies import Imported

ReportsOnly = Annotated[
    bool, Option("--reports-only", help="Leave out the images. Summarising needs none.")
]


def import_studies(
    format: Annotated[str, Argument(help=f"{', '.join(IMPORTERS)}.")],
    source: Annotated[Path, Argument(help="The download's folder, or its main file.")],
    output: Annotated[Path, Option("--output", "-o", help="The table to write, by suffix.")],
    images: Annotated[Path | None, Option(help="The images' folder, if not in SOURCE.")] = None,
    reports: Annotated[Path | None, Option(help="MIMIC-CXR's reports, if not in SOURCE.")] = None,
    reports_only: ReportsOnly = False,
    per_image: Annotated[
        bool, Option("--per-image", help="A row for each image or CT reconstruction.")
    ] = False,
    true_labels: Annotated[
        str | None, Option(help="The data set's own labels to score against, such as chexpert.")
    ] = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    overwrite: o.Overwrite = False,
) -> None:
    """A study table from a public data set, as it was downloaded."""
    imported = radwright.import_studies(
        format,
        source,
        output,
        images=images,
        reports=reports,
        reports_only=reports_only,
        per_image=per_image,
        true_labels=true_labels,
        seed=seed,
        overwrite=overwrite,
    )
    _show(imported, as_json)


def fetch(
    data_set: Annotated[str, Argument(help="openi, the one that is open to all.")],
    output: o.OutputFolder,
    reports_only: ReportsOnly = False,
    mirror: Annotated[
        str | None, Option(help="The URL of another folder with the official archives.")
    ] = None,
    as_json: o.Json = False,
    overwrite: o.Overwrite = False,
) -> None:
    """Download Open-i's X-rays and reports, and import them. Run it again to resume."""
    imported = radwright.fetch(
        data_set, output, reports_only=reports_only, mirror=mirror, overwrite=overwrite
    )
    _show(imported, as_json)


def _show(imported: "Imported", as_json: bool) -> None:
    print(json.dumps(vars(imported), indent=2, default=str) if as_json else imported)
