"""Time Radwright beside its peers, and write the tables of docs/speed.md.

Usage: python -m benchmarks DATA [NAME...] [--rounds N] [--summariser CHECKPOINT] [--write]

Each name is a module here with `measure(given)`, which yields rows, and `PACKAGES`, whose versions
are recorded. Each runs in a new process, with an empty cache.
"""

import os
import re
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from platform import python_version
from tempfile import TemporaryDirectory

from benchmarks.timing import Given, Row

NAMES = (
    "pairs",
    "alignment",
    "beam_search",
    "llm_alignment",
    "summary_training",
    "summary_generation",
    "lexical_metrics",
    "volume_speed",
    "text_commands",
    "model_commands",
    "server",
)
PAGE = Path(__file__).parents[1] / "docs" / "speed.md"


def table_of(name: str, given: Given) -> str:
    os.environ["RADWRIGHT_CACHE"] = str(given.scratch / "cache")
    module = import_module(f"benchmarks.{name}")
    rows = "\n".join(map(_line, module.measure(given)))
    versions = ", ".join(f"{package} {version(package)}" for package in module.PACKAGES)
    rounds = "One round" if given.rounds == 1 else f"Medians of up to {given.rounds} rounds"
    return (
        f"| Work | Radwright | Against | Its time | Ratio | |\n{'|---' * 6}|\n{rows}\n\n"
        f"{rounds} on {_hardware()}; Python {python_version()}, {versions}."
    )


def _line(row: Row) -> str:
    theirs = ratio = ""
    if row.peer_seconds:
        theirs, ratio = _seconds(row.peer_seconds), f"{row.peer_seconds / row.seconds:.1f}×"
    return (
        f"| {' | '.join([row.work, _seconds(row.seconds), row.peer, theirs, ratio, row.remark])} |"
    )


def _seconds(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 10 else 1}f} s"


def _hardware() -> str:
    import torch

    from radwright.core.device import choose_device

    name, device = torch.cpu.get_capabilities()["cpu_name"], choose_device({"device.name": "cpu"})
    bf16 = "with" if device.precision == "bf16" else "without"
    return f"{torch.get_num_threads()} cores of an {name} {bf16} bf16 instructions"


def with_table(page: str, name: str, table: str) -> str:
    """The page, with the table between this benchmark's marks."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    changed, count = re.subn(f"(?s){start}.*{end}", lambda _: f"{start}\n{table}\n{end}", page)
    if not count:
        raise SystemExit(f"{PAGE} needs the marks {start} and {end}.")
    return changed


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", metavar="name", help=", ".join(NAMES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--summariser", type=Path, help="A BART checkpoint trained on Open-i.")
    parser.add_argument("--write", action="store_true", help=f"Update {PAGE.name}.")
    asked = parser.parse_intermixed_args()
    if unknown := set(asked.names) - set(NAMES):
        parser.error(f"unknown: {', '.join(unknown)}. Choose from: {', '.join(NAMES)}")

    for name in asked.names or NAMES:
        with TemporaryDirectory() as scratch, ProcessPoolExecutor(1, get_context("spawn")) as pool:
            given = Given(asked.data, Path(scratch), asked.rounds, asked.summariser)
            table = pool.submit(table_of, name, given).result()
        print(f"{name}\n\n{table}\n", flush=True)
        if asked.write:
            PAGE.write_text(with_table(PAGE.read_text("utf-8"), name, table), "utf-8")
