"""The commands. Each parses its options, calls the function of its name, and prints the result."""

from typing import Annotated

import typer

import radwright
from radwright.cli.checkpoints import import_checkpoint
from radwright.cli.data import fetch, import_studies
from radwright.cli.models import ablate, align, demo, generate, run, train
from radwright.cli.reports import label, pairs
from radwright.cli.scoring import compare, evaluate
from radwright.cli.serve import serve

# Typer's tracebacks can show local variables, which would print report text.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def program(version: Annotated[bool, typer.Option("--version", help="Print it.")] = False) -> None:
    """Train, align, run and score models that write radiology reports."""
    if version:
        print(f"radwright {radwright.__version__}")
        raise typer.Exit


for command in (run, demo, label, pairs, train, align, generate, evaluate, compare, ablate):
    app.command()(command)
app.command()(serve)
app.command("import")(import_studies)
app.command()(import_checkpoint)
app.command()(fetch)
