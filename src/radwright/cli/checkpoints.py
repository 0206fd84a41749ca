"""The command that brings in published weights."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import radwright
from radwright.cli import options as o


def import_checkpoint(
    family: Annotated[str, Argument(help="The model whose code saved them: r2gen or r2gengpt.")],
    weights: Annotated[Path, Argument(help="The authors' .pth file.")],
    output: o.OutputFolder,
    annotations: Annotated[
        Path | None, Option(help="The annotation.json that it was trained on, for its words.")
    ] = None,
    dataset: Annotated[
        str | None, Option(help="iu or mimic: whose text cleaning and lengths it was trained with.")
    ] = None,
    section: o.Section = "findings",
    overwrite: o.Overwrite = False,
    assignments: o.Assignments = None,
) -> None:
    """A checkpoint from a model's published weights. No pickled code is run."""
    folder = radwright.import_checkpoint(
        family,
        weights,
        output,
        annotations=annotations,
        section=section,
        overwrite=overwrite,
        settings=o.overrides(assignments, **{"import": {"dataset": dataset}}),
    )
    print(folder)
