"""Commands that give the same results in one process and in several.

Usage: launched.py XRAY_TABLE REPORT_TABLE FOLDER
"""

import json
import os
import sys
from pathlib import Path

from interruptions import interrupted_at
from tiny import FP32, QUICK, SIZES
from torch.distributed.tensor import DTensor

import radwright
from radwright.core import processes
from radwright.workflows.task import open_checkpoint

SEVERAL = "RANK" in os.environ
EXACT = FP32 | {"model.dropout": 0, "decoding.max_tokens": 8, "train.epochs": 2}
ALIGNMENT = {"pairs.normal_share": 1, "align.epochs": 1}
SHARDED = FP32 | {"device.shard": True}


def refusal(work):
    try:
        work()
    except radwright.UserError as error:
        return str(error)


def work_on_xrays(table, folder):
    # The last batch holds one study, so a process is left with none.
    settings = QUICK | EXACT | ALIGNMENT | {"train.batch_size": 41}
    settings |= {"model.patch_dropout": 0, "model.train_backbone": False}
    passes = {"train.accumulation": 2, "align.accumulation": 2} if SEVERAL else {}
    radwright.run(table, folder / "run", settings=settings | passes)

    def generate(output, seed=0):
        radwright.generate(folder / "run" / "base", table, output, seed=seed, settings=FP32)

    generate(folder / "reports.csv")
    looking = processes.from_first(lambda: SIZES["vision-language"]) | EXACT | SHARDED
    radwright.train(table, folder / "vision-language", model="vision-language", settings=looking)
    return {
        "existing": refusal(lambda: generate(folder / "reports.csv")),
        "unlike": refusal(lambda: generate(folder / "other.csv", seed=processes.rank())),
    }


def work_on_text(table, folder):
    def train(family, changes):
        settings = processes.from_first(lambda: SIZES[family]) | EXACT | changes
        return radwright.train(table, folder / family, model=family, settings=settings)

    train("encoder-decoder", {})
    if SEVERAL:
        with interrupted_at("step", 2):
            train("decoder-only", SHARDED)
    base = train("decoder-only", SHARDED)
    settings = SHARDED | ALIGNMENT | {"pairs.unsupported_only": False}
    radwright.align(base, table, folder / "aligned", settings=settings)
    weights = open_checkpoint(base, SHARDED).model.parameters()
    return {"shards": sum(isinstance(each, DTensor) for each in weights)}


def work(xrays, reports, folder):
    seen = work_on_xrays(xrays, folder) | work_on_text(reports, folder)
    (folder / f"{processes.rank()}.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    work(*map(Path, sys.argv[1:]))
