"""How `train`, `align`, `generate` and `run` grow with the number of X-rays.

Each runs on a usual table and on one ten times as long, with an empty cache: once as a whole
process, and once as a Python function, whose growth start-up cannot hide. Every phantom is drawn
anew. The model is fixed and small, so that the handling of files, features and batches shows. Its
backbone is a ViT with no layers, whose features are cheap but large: holding them would show in
the peak memory. `align` and `generate` start from the same checkpoint at both sizes.

One round, of about 7 minutes at most on two cores.
"""

import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import radwright
from benchmarks.timing import Given, Row, Timing, timed, timed_process
from radwright.imaging.phantoms import write_phantoms

PACKAGES = ("torch", "transformers")

USUAL, LARGE, WARM_UP = 400, 4_000, 60
IMAGE_SIZE, PATCH_SIZE, FEATURE_WIDTH = 128, 8, 256
FEATURE_BYTES = 2 * FEATURE_WIDTH * (1 + (IMAGE_SIZE // PATCH_SIZE) ** 2)

TRAINING = {
    "model.grid": IMAGE_SIZE // PATCH_SIZE,
    "model.width": 32,
    "model.feed_forward_width": 64,
    "model.heads": 2,
    "model.encoder_layers": 0,
    "model.decoder_layers": 1,
    "model.patch_dropout": 0,
    "model.max_tokens": 40,
    "train.epochs": 1,
    "train.batch_size": 16,
    "train.learning_rate": 1e-2,
    "decoding.batch_size": 32,  # which the usual val split fills too
}
ALIGNMENT = {"on_policy.rounds": 1, "align.epochs": 1}


@dataclass(frozen=True)
class Job:
    command: str
    inputs: tuple[Path, ...]
    output: str
    settings: dict[str, Any]

    def as_process(self, folder: Path) -> Timing[float]:
        options = [f"--set={name}={value}" for name, value in self.settings.items()]
        arguments = [self.command, *self.inputs, "-o", folder / self.output, *options]
        return timed_process(["-m", "radwright", *arguments], folder / "cache")

    def as_function(self, folder: Path) -> Timing[Any]:
        function = getattr(radwright, self.command)
        with mock.patch.dict("os.environ", RADWRIGHT_CACHE=str(folder / "cache")):
            return timed(
                lambda: function(*self.inputs, folder / self.output, settings=self.settings)
            )


def jobs(table: Path, backbone: Path, base: Path) -> list[Job]:
    training = {"model.backbone": str(backbone), **TRAINING}
    return [
        Job("train", (table,), "base", training),
        Job("align", (base, table), "aligned", ALIGNMENT),
        Job("generate", (base, table), "reports.csv", {}),
        Job("run", (table,), "run", training | ALIGNMENT),
    ]


def write_backbone(folder: Path) -> Path:
    import torch
    from transformers import ViTConfig, ViTModel

    config = ViTConfig(
        image_size=IMAGE_SIZE,
        patch_size=PATCH_SIZE,
        num_channels=1,
        hidden_size=FEATURE_WIDTH,
        num_attention_heads=1,
        num_hidden_layers=0,
    )
    torch.manual_seed(0)
    ViTModel(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"size": IMAGE_SIZE}))
    return folder


def measure(given: Given) -> Iterator[Row]:
    scratch, base = given.scratch, given.scratch / "base"
    backbone = write_backbone(scratch / "vit")
    warm_up, usual, large = (
        jobs(write_phantoms(scratch / f"phantoms-{count}", count, seed=count), backbone, base)
        for count in (WARM_UP, USUAL, LARGE)
    )
    usual[0].as_process(scratch)

    def afresh(job: Job, way: Callable[[Job, Path], Timing[Any]]) -> Timing[Any]:
        (folder := scratch / "job").mkdir()
        timing = way(job, folder)
        shutil.rmtree(folder)
        return timing

    # Processes come first: on Linux a child's peak memory is never below its parent's.
    pairs = list(zip(usual, large, strict=True))
    processes = [[afresh(job, Job.as_process) for job in pair] for pair in pairs]
    afresh(warm_up[-1], Job.as_function)  # `run` imports all that the others do
    for pair, as_process in zip(pairs, processes, strict=True):
        command = pair[0].command
        small, big = as_process
        memory = f"; peak memory {small.result:.2f} and {big.result:.2f} GB"
        if command == "train":
            memory += f", where the features take {0.8 * LARGE * FEATURE_BYTES / 1e9:.2f} GB"
        yield growth(f"`radwright {command}`", small, big, memory)
        yield growth(f"`{command}()`", *(afresh(job, Job.as_function) for job in pair))


def growth(work: str, usual: Timing[Any], large: Timing[Any], more: str = "") -> Row:
    remark = f"{large.seconds / usual.seconds:.1f}× the {usual.seconds:.1f} s of {USUAL:,}{more}"
    return Row(f"{work}, {LARGE:,} X-rays", large.seconds, remark=remark)
