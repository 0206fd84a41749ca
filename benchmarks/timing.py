"""What every speed benchmark is given, how it times its contestants, and what it reports."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Generic, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Given:
    data: Path
    """A folder that holds `cxr/studies.csv` and `openi/studies.csv`."""
    scratch: Path
    """An empty folder, removed afterwards. `RADWRIGHT_CACHE` starts empty inside it."""
    rounds: int = 3
    summariser: Path | None = None
    """A BART checkpoint trained on Open-i."""


@dataclass(frozen=True)
class Row:
    """One line of the table. Both times are for the same work."""

    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    remark: str = ""
    """What shows that the results agree, and any other figure."""


@dataclass(frozen=True)
class Timing(Generic[Result]):
    seconds: float
    result: Result


def timed(work: Callable[[], Result]) -> Timing[Result]:
    start = time.perf_counter()
    result = work()
    return Timing(time.perf_counter() - start, result)


def race(contestants: Mapping[str, Callable[[], Timing]], rounds: int) -> dict[str, Timing]:
    """Each one's median time and first result. They take turns, so that drift hits all alike.

    A contestant sets itself up afresh, and returns `timed(...)` of the part that counts.
    """
    laps = [{name: run() for name, run in contestants.items()} for _ in range(rounds)]
    return {
        name: Timing(median(lap[name].seconds for lap in laps), laps[0][name].result)
        for name in contestants
    }


def timed_process(arguments: Sequence[object], cache: Path | None = None) -> Timing[float]:
    """`python ARGUMENTS` as a whole process. The result is its peak memory in GB."""
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | ({"RADWRIGHT_CACHE": str(cache)} if cache else {})

    def run() -> float:
        process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if code := os.waitstatus_to_exitcode(status):
            raise subprocess.CalledProcessError(code, command)
        return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9

    return timed(run)
