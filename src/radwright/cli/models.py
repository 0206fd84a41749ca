"""The commands that train or run a model."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import radwright
from radwright.cli import options as o
from radwright.cli.scoring import show


def run(
    table: o.Table,
    output: o.OutputFolder,
    model: o.Model = None,
    task: o.Task = None,
    method: o.Method = None,
    section: o.WrittenSection = None,
    preset: o.Preset = "default",
    seed: o.Seed = 0,
    score_split: o.ScoreSplit = "test",
    as_json: o.Json = False,
    overwrite: o.Overwrite = False,
    backbone: o.Backbone = None,
    indication: o.Indication = False,
    embedder: o.Embedder = None,
    accumulation: o.Accumulation = None,
    track: o.Track = None,
    device: o.DeviceName = None,
    assignments: o.Assignments = None,
) -> None:
    """From a table of studies to an aligned model and its scorecard. Run it again to resume."""
    card = radwright.run(
        table,
        output,
        model=model,
        task=task,
        method=method,
        section=section,
        preset=preset,
        seed=seed,
        score_split=score_split,
        overwrite=overwrite,
        settings=o.overrides(
            assignments,
            model={"backbone": backbone, "indication": indication or None},
            pairs={"embedder": embedder},
            train={"accumulation": accumulation},
            align={"accumulation": accumulation if method != "clinical" else None},
            track={"to": track},
            device={"name": device},
        ),
    )
    show(card, as_json, brief=True)


def demo(
    output: o.OutputFolder = Path("radwright-demo"),
    ct: Annotated[bool, Option("--ct", help="Draw 3D CT phantoms instead of X-rays.")] = False,
    model: Annotated[str | None, Option(help="With --ct: ct2rep or 3d-ct-gpt.")] = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    overwrite: o.Overwrite = False,
    device: o.DeviceName = None,
    assignments: o.Assignments = None,
) -> None:
    """The whole path on synthetic phantoms, with no download."""
    settings = o.overrides(assignments, device={"name": device})
    card = radwright.demo(
        output, ct=ct, model=model, seed=seed, overwrite=overwrite, settings=settings
    )
    show(card, as_json, brief=True)


def train(
    tables: Annotated[list[Path], Argument(help="Study tables. Several are stages, in order.")],
    output: o.OutputFolder,
    model: o.Model = None,
    task: o.Task = None,
    section: o.WrittenSection = None,
    preset: o.Preset = "default",
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
    backbone: o.Backbone = None,
    indication: o.Indication = False,
    freeze_last: o.FreezeLast = None,
    epochs: o.Epochs = None,
    learning_rate: o.LearningRate = None,
    batch_size: o.BatchSize = None,
    accumulation: o.Accumulation = None,
    track: o.Track = None,
    device: o.DeviceName = None,
    assignments: o.Assignments = None,
) -> None:
    """Train a base model with cross-entropy. Run it again to resume."""
    folder = radwright.train(
        tables,
        output,
        model=model,
        task=task,
        section=section,
        preset=preset,
        seed=seed,
        overwrite=overwrite,
        settings=o.overrides(
            assignments,
            model={"backbone": backbone, "indication": indication or None},
            train={
                "epochs": epochs,
                "learning_rate": learning_rate,
                "batch_size": batch_size,
                "accumulation": accumulation,
            },
            track={"to": track},
            device={"name": device},
            **{f"stage{len(tables)}": {"freeze_last": freeze_last}},
        ),
    )
    print(folder)


def align(
    checkpoint: o.CheckpointFolder,
    table: o.Table,
    output: o.OutputFolder,
    method: o.Method = None,
    pairs: Annotated[
        Path | None, Option(help="Use these pairs, or the folder of corrections that serve saved.")
    ] = None,
    preset: o.Preset = "default",
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
    embedder: o.Embedder = None,
    selection: o.Selection = None,
    conflict_rule: o.ConflictRule = None,
    epochs: o.Epochs = None,
    learning_rate: o.LearningRate = None,
    batch_size: o.BatchSize = None,
    accumulation: o.Accumulation = None,
    track: o.Track = None,
    device: o.DeviceName = None,
    assignments: o.Assignments = None,
) -> None:
    """Align a model, so that it misses and invents fewer findings. Run it again to resume."""
    folder = radwright.align(
        checkpoint,
        table,
        output,
        method=method,
        pairs=pairs,
        preset=preset,
        seed=seed,
        overwrite=overwrite,
        settings=o.overrides(
            assignments,
            pairs={"embedder": embedder, "selection": selection, "conflict_rule": conflict_rule},
            align={
                "epochs": epochs,
                "learning_rate": learning_rate,
                "batch_size": batch_size,
                "accumulation": accumulation,
            },
            track={"to": track},
            device={"name": device},
        ),
    )
    print(folder)


def ablate(
    checkpoint: Annotated[Path, Argument(help="The base model that every row starts from.")],
    table: o.Table,
    output: o.OutputFolder,
    rows: Annotated[
        str, Option(help="Such as f,k. a to f are RRG-DPO's Table 2, and g to k our methods.")
    ] = "",
    seeds: Annotated[int, Option(help="How many times each row is run.")] = 3,
    preset: o.Preset = "default",
    score_split: o.ScoreSplit = "test",
    as_json: o.Json = False,
    device: o.DeviceName = None,
    assignments: o.Assignments = None,
) -> None:
    """Compare alignment methods over several seeds. Run it again to resume."""
    from radwright.scorecard.terminal import print_grids

    ablation = radwright.ablate(
        checkpoint,
        table,
        output,
        rows=rows.replace(",", " ").split(),
        seeds=seeds,
        preset=preset,
        score_split=score_split,
        settings=o.overrides(assignments, device={"name": device}),
    )
    if as_json:
        print(json.dumps(ablation.to_dict(), indent=2))
    else:
        print_grids(ablation.grids())
        print(*ablation.notes, ablation.signature, sep="\n")


def generate(
    checkpoint: o.CheckpointFolder,
    inputs: Annotated[
        list[str],
        Argument(
            help="Tables, images, volumes, text files, or - for standard input. "
            "'a.png|b.png' is one study with two views."
        ),
    ],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A table, RadSum23 lines (.tok) or ReXrank JSON (.json). "
            "Otherwise CSV is printed.",
        ),
    ] = None,
    split: o.Split = None,
    image_root: Annotated[Path | None, Option(help="Where a ReXrank JSON's images are.")] = None,
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
    beams: o.Beams = None,
    temperature: o.Temperature = None,
    recall_weight: o.RecallWeight = None,
    device: o.DeviceName = None,
    assignments: o.Assignments = None,
) -> None:
    """Write reports or summaries. They are research output, not for diagnosis."""
    reports = radwright.generate(
        checkpoint,
        inputs,
        output,
        split=split,
        image_root=image_root,
        seed=seed,
        overwrite=overwrite,
        settings=o.overrides(
            assignments,
            decoding={"beams": beams, "temperature": temperature, "recall_weight": recall_weight},
            device={"name": device},
        ),
    )
    if output is None:
        from radwright.studies.table_files import write_csv

        write_csv(sys.stdout, reports.records())
