"""Timing a piece of work, and naming the machine that did it."""

import time
from collections.abc import Callable
from typing import TypeVar

import torch

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def machine() -> str:
    name = torch.cpu.get_capabilities()["cpu_name"]
    return f"{name}, {torch.get_num_threads()} threads, torch {torch.__version__}"
