"""The commands that work on a table's reports alone."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import radwright
from radwright.cli import options as o


def label(
    table: o.Table,
    output: o.OutputTable = None,
    section: o.Section = "findings",
    labels: o.Labels = None,
    labeler: o.Labeler = "builtin",
    evidence: Annotated[
        bool, Option("--evidence", help="Replace the label table with a row for each mention.")
    ] = False,
    overwrite: o.Overwrite = False,
    device: o.DeviceName = None,
    assignments: o.Assignments = None,
) -> None:
    """Each report's findings: 1 present, 0 absent, -1 uncertain, empty if not mentioned."""
    records = radwright.label(
        table,
        output,
        section=section,
        labels=labels,
        labeler=labeler,
        evidence=evidence,
        settings=o.overrides(assignments, device={"name": device}),
        overwrite=overwrite,
    )
    if output is None:
        _print_csv(records)


def pairs(
    table: o.Table,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A table, or an .html page to read. Otherwise CSV is printed."
        ),
    ] = None,
    format: Annotated[
        str, Option(help="radwright, which align reads, or trl for TRL's DPOTrainer.")
    ] = "radwright",
    task: o.Task = None,
    section: o.WrittenSection = None,
    labels: o.Labels = None,
    preset: o.Preset = "default",
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
    embedder: o.Embedder = None,
    selection: o.Selection = None,
    conflict_rule: o.ConflictRule = None,
    device: o.DeviceName = None,
    assignments: o.Assignments = None,
) -> None:
    """Chosen, rejected and sub-preferred reports, from the training split."""
    built = radwright.pairs(
        table,
        output,
        format=format,
        task=task,
        section=section,
        preset=preset,
        seed=seed,
        overwrite=overwrite,
        settings=o.overrides(
            assignments,
            pairs={
                "embedder": embedder,
                "selection": selection,
                "conflict_rule": conflict_rule,
                "labels": labels,
            },
            device={"name": device},
        ),
    )
    if output is None:
        _print_csv([vars(pair) for pair in built])


def _print_csv(records: Sequence[Mapping[str, Any]]) -> None:
    from radwright.studies.table_files import write_csv  # `--help` should not wait for it

    write_csv(sys.stdout, records)
