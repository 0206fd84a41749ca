"""The commands that score reports, and how any command prints a scorecard."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import radwright
from radwright.cli import options as o

if TYPE_CHECKING:
    from radwright.scorecard import Scorecard


class Format(StrEnum):
    TERMINAL = "terminal"
    JSON = "json"
    MARKDOWN = "markdown"
    LATEX = "latex"
    HTML = "html"


Section = Annotated[
    str | None, Option(help="findings, impression or both. By default the protocol's.")
]
Protocol = Annotated[str, Option(help="default, rrg-dpo, r2gen-iu or radsum23.")]
Metrics = Annotated[
    list[str] | None,
    Option("--metric", help="Add a metric, such as meteor or chexbert. Repeat for more."),
]
Uncertain = Annotated[str, Option(help="What an uncertain finding is: positive or negative.")]
By = Annotated[str | None, Option(metavar="COLUMN", help="Also score each value of this column.")]
Shuffled = Annotated[
    bool, Option("--shuffled", help="Add the control that deals the reports to other studies.")
]
PerReport = Annotated[Path | None, Option(help="Write each report's scores to this table.")]
OutputCard = Annotated[
    Path | None,
    Option("--output", "-o", help="Also write .json, .md, .tex, or .html with the worst cases."),
]
Printed = Annotated[
    Format,
    Option("--format", metavar="FORMAT", help="Print as terminal, json, markdown, latex or html."),
]


def evaluate(
    predictions: Annotated[Path, Argument(help="A table with the columns id and text.")],
    table: o.Table,
    output: OutputCard = None,
    split: o.Split = None,
    section: Section = None,
    protocol: Protocol = "default",
    metrics: Metrics = None,
    labeler: o.Labeler = "builtin",
    labels: o.Labels = None,
    uncertain: Uncertain = "positive",
    by: By = None,
    shuffled: Shuffled = False,
    per_report: PerReport = None,
    as_json: o.Json = False,
    form: Printed = Format.TERMINAL,
    overwrite: o.Overwrite = False,
    device: o.DeviceName = None,
    assignments: o.Assignments = None,
) -> None:
    """Score predicted reports, with intervals and controls."""
    card = radwright.evaluate(
        predictions,
        table,
        output,
        split=split,
        section=section,
        protocol=protocol,
        metrics=metrics or (),
        labeler=labeler,
        labels=labels,
        uncertain=uncertain,
        by=by,
        shuffled=shuffled,
        per_report=per_report,
        settings=o.overrides(assignments, device={"name": device}),
        overwrite=overwrite,
    )
    show(card, as_json, form)


def compare(
    predictions: Annotated[
        list[Path], Argument(help="Tables of id and text. The last is tested against the others.")
    ],
    against: Annotated[Path, Option(help="The study table.")],
    output: OutputCard = None,
    split: o.Split = None,
    section: Section = None,
    protocol: Protocol = "default",
    metrics: Metrics = None,
    labeler: o.Labeler = "builtin",
    labels: o.Labels = None,
    uncertain: Uncertain = "positive",
    by: By = None,
    shuffled: Shuffled = False,
    per_report: PerReport = None,
    as_json: o.Json = False,
    form: Printed = Format.TERMINAL,
    overwrite: o.Overwrite = False,
    device: o.DeviceName = None,
    assignments: o.Assignments = None,
) -> None:
    """Paired differences between systems, with intervals and p-values."""
    card = radwright.compare(
        predictions,
        against,
        output,
        split=split,
        section=section,
        protocol=protocol,
        metrics=metrics or (),
        labeler=labeler,
        labels=labels,
        uncertain=uncertain,
        by=by,
        shuffled=shuffled,
        per_report=per_report,
        settings=o.overrides(assignments, device={"name": device}),
        overwrite=overwrite,
    )
    show(card, as_json, form)


def show(
    card: "Scorecard", as_json: bool, form: Format = Format.TERMINAL, *, brief: bool = False
) -> None:
    from radwright.scorecard import FORMATS, print_scorecard

    form = Format.JSON if as_json else form
    if form is Format.TERMINAL:
        print_scorecard(card, brief=brief)
    else:
        print(FORMATS[form](card))
