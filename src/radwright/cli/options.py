"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from radwright.core.errors import UserError

Table = Annotated[Path, Argument(help="A study table: CSV, TSV, JSON Lines, Parquet or xlsx.")]
CheckpointFolder = Annotated[
    Path, Argument(help="A folder written by train, align, run or import-checkpoint.")
]
OutputFolder = Annotated[Path, Option("--output", "-o", help="The folder to write.")]
OutputTable = Annotated[
    Path | None,
    Option("--output", "-o", help="The table to write, by suffix. Otherwise CSV is printed."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
Model = Annotated[
    str | None,
    Option(
        help="r2gen, ekagen, promptmrg, r2gengpt, ct2rep, 3d-ct-gpt, or a hub name or folder. "
        "By default the table decides."
    ),
]
Task = Annotated[str | None, Option(help="report (from images) or summary (from the findings).")]
WrittenSection = Annotated[
    str | None,
    Option("--section", help="What a report holds: findings (default), impression or both."),
]
Method = Annotated[
    str | None,
    Option(
        help="on-policy, rrg-dpo (the paper's), dpop or dpo, with or without +clinical; or "
        "clinical alone. By default on-policy+clinical, and for summaries rrg-dpo+clinical."
    ),
]
Section = Annotated[str, Option(help="findings, impression or both.")]
Labeler = Annotated[str, Option(help="builtin, chexbert or radbert-ct.")]
Labels = Annotated[
    str | None, Option(help="chexpert, ct-rate, openi or a .toml file. By default one that fits.")
]
Split = Annotated[str | None, Option(help="Only this split.")]
ScoreSplit = Annotated[str, Option(help="val while tuning, test at the end.")]
Preset = Annotated[str, Option(help="default, or paper for the published sizes and settings.")]
Seed = Annotated[int, Option(min=0, max=2**32, help="Makes the result repeatable.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]


def _setting(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Settings")


Backbone = Annotated[str | None, _setting("An image model, a CT checkpoint, or scratch.")]
Embedder = Annotated[str | None, _setting("lexical, biomedvlp, or a sentence encoder.")]
Selection = Annotated[str | None, _setting("random, retrieved or abnormality-aware.")]
ConflictRule = Annotated[str | None, _setting("contradiction, or the paper's literal rule.")]
Indication = Annotated[bool, _setting("A summariser also reads the indication.", "--indication")]
FreezeLast = Annotated[
    int | None, _setting("The last stage freezes this many last encoder and decoder layers.")
]
Epochs = Annotated[int | None, _setting("Passes over the data.")]
LearningRate = Annotated[float | None, _setting("By default it follows the data and model size.")]
BatchSize = Annotated[int | None, _setting("Studies a step, over all processes.")]
Beams = Annotated[int | None, _setting("The beam width. 1 is greedy decoding.")]
Temperature = Annotated[float | None, _setting("Above 0, sample instead of searching.")]
RecallWeight = Annotated[
    float | None, _setting("Above 1, miss fewer findings; below 1, invent fewer.")
]
Accumulation = Annotated[
    int | None, _setting("Take each batch in this many passes, to spare memory.")
]
Track = Annotated[str | None, _setting("Log figures to tensorboard, mlflow, wandb or another.")]
DeviceName = Annotated[str | None, _setting("cpu, cuda or cuda:N.", "--device")]
Assignments = Annotated[
    list[str] | None,
    _setting("Any setting as NAME=VALUE, such as device.precision=fp32. Repeatable.", "--set"),
]


def overrides(assignments: list[str] | None, **flags: dict[str, Any]) -> dict[str, Any]:
    """The settings of `--set`, with those of the flags that were given, by section."""
    settings: dict[str, Any] = {}
    for assignment in assignments or []:
        name, equals, value = map(str.strip, assignment.partition("="))
        if not equals:
            raise UserError(f"--set {assignment} has no value. Write it as NAME=VALUE.")
        settings[name] = None if value == "null" else value
    for section, values in flags.items():
        settings |= {f"{section}.{k}": value for k, value in values.items() if value is not None}
    return settings
