"""Two processes on loopback, against one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import launched
import pytest
import torch
from safetensors.torch import load_file

from radwright.models.checkpoint import read_manifest
from radwright.studies.table_files import read_table, write_table


@pytest.fixture(scope="module")
def folders(phantom_table, phantoms, tmp_path_factory):
    one, two = tmp_path_factory.mktemp("one"), tmp_path_factory.mktemp("two")
    reports = one / "summaries.csv"
    rows = [{"findings": s.findings, "impression": s.findings.split(".")[0]} for s in phantoms]
    write_table(reports, rows)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    cache = {"RADWRIGHT_CACHE": str(two / "cache"), "OMP_NUM_THREADS": "1"}
    subprocess.run(
        [*launcher, *loopback, launched.__file__, phantom_table, reports, two],
        env=os.environ
        | cache
        | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        cwd=Path(__file__).parent,
        check=True,
        timeout=400,
    )
    launched.work(phantom_table, reports, one)
    return one, two


def weights_in(checkpoint):
    files = checkpoint.rglob("*.safetensors")
    return {(f.parent.name, key): w for f in files for key, w in load_file(f).items()}


@pytest.mark.parametrize(
    "name",
    ["run/base", "run/aligned", "encoder-decoder", "decoder-only", "aligned", "vision-language"],
)
def test_the_losses_and_weights_are_those_of_one_process(folders, name):
    ours, theirs = (read_manifest(folder / name).stages[-1]["history"] for folder in folders)
    assert len(ours) > 1
    for one, two in zip(ours, theirs, strict=True):
        assert two == pytest.approx(one, abs=1e-4)
    weights = [weights_in(folder / name) for folder in folders]
    assert weights[0].keys() == weights[1].keys()
    gaps = torch.cat([(weights[0][key] - weights[1][key]).flatten() for key in weights[0]])
    assert gaps.float().abs().mean() < 1e-5


def test_no_report_is_lost_doubled_or_moved(folders, phantoms):
    one, two = (read_table(folder / "reports.csv", ("id", "text")).columns for folder in folders)
    assert list(two["id"]) == [study.id for study in phantoms]
    assert list(two["text"]) == list(one["text"])


def test_each_image_is_encoded_once(folders, phantoms):
    keys = [
        k for path in folders[1].glob("cache/features-*/*.keys") for k in path.read_text().split()
    ]
    assert len(keys) == len(phantoms)


def test_every_process_hears_of_a_refusal_and_holds_shards(folders):
    for rank in range(2):
        seen = json.loads((folders[1] / f"{rank}.json").read_text())
        assert "exists" in seen["existing"] and "processes differ" in seen["unlike"]
        assert seen["shards"] > 0
    assert not list(folders[1].rglob("*.unfinished"))
