"""Kill a run at random moments, fill its disk, and compare its files with an unbroken run's.

Usage: python -m benchmarks.interruptions TABLE [--kills 20] [--small-disk FOLDER] [--set S=V]...

Each run has its own empty cache. One that ends before the last kill is compared and started anew.
`--small-disk` is a folder on a file system of under 2 GB, such as a tmpfs. It holds the cache too,
and is filled once the base model has been saved.
"""

import os
import random
import shutil
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import timed

CHECKPOINTS = ("base", "aligned")
KILLS_A_RUN = 8


def contents(folder: Path) -> dict[Path, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def start(command: list[str], output: Path) -> subprocess.Popen[bytes]:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    cache = {"RADWRIGHT_CACHE": str(output.with_suffix(".cache"))}
    return subprocess.Popen([*command, "-o", output], env=os.environ | cache, **quiet)


def require_equal(folder: Path, whole: Path) -> None:
    if contents(folder) != contents(whole):
        raise SystemExit(f"{folder.name} differs from that of the unbroken run.")


def kill_repeatedly(command: list[str], whole: Path, kills: int, longest: float) -> None:
    rng, output = random.Random(0), whole.with_name("killed")
    moments, finished, saved = Counter[str](), 0, set[str]()
    while True:
        process = start(command, output)
        try:
            status = process.wait(rng.uniform(0, longest) if moments.total() < kills else None)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            saved |= {name for name in CHECKPOINTS if (output / name).exists()}
            for name in saved:
                require_equal(output / name, whole / name)
            moments[f"with {len(saved)} saved"] += 1
            if not (output / "scorecard.html").exists() or (output / ".unfinished").exists():
                continue
            status = 0  # killed as it was leaving
        if status:
            raise SystemExit(f"A resumed run ended with status {status}.")
        require_equal(output, whole)
        finished += 1
        shutil.rmtree(output)
        shutil.rmtree(output.with_suffix(".cache"))
        saved.clear()
        if moments.total() == kills:
            print(f"{kills} kills {dict(moments)} in {finished} runs: every file is the same.")
            return


def fill_the_disk(command: list[str], whole: Path, disk: Path) -> None:
    output, ballast = disk / "out", disk / "ballast"
    process = start(command, output)
    while not (output / "base").exists() and process.poll() is None:
        time.sleep(0.05)
    with suppress(OSError):
        ballast.write_bytes(bytes(shutil.disk_usage(disk).total))
    status = process.wait()
    require_equal(output / "base", whole / "base")
    ballast.unlink()
    if not status or start(command, output).wait():
        raise SystemExit("The run did not stop at the full disk, or did not go on after it.")
    require_equal(output, whole)
    print(f"A full disk stopped it with status {status}. Continued, every file is the same.")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--small-disk", type=Path)
    parser.add_argument("--set", action="append", default=[])
    asked = parser.parse_args()
    if asked.small_disk and shutil.disk_usage(asked.small_disk).total > 2e9:
        parser.error("--small-disk will be filled, so it must be under 2 GB")

    command = [sys.executable, "-m", "radwright", "run", asked.table]
    command += [f"--set={setting}" for setting in asked.set]
    with TemporaryDirectory() as scratch:
        whole = Path(scratch, "whole")
        unbroken = timed(lambda: start(command, whole).wait())
        if unbroken.result:
            raise SystemExit(f"This fails: {' '.join(command)}")
        print(f"The unbroken run took {unbroken.seconds:.0f} s.", flush=True)
        if asked.kills:
            kill_repeatedly(command, whole, asked.kills, 3 * unbroken.seconds / KILLS_A_RUN)
        if asked.small_disk:
            with TemporaryDirectory(dir=asked.small_disk) as disk:
                fill_the_disk(command, whole, Path(disk))


if __name__ == "__main__":
    main()
