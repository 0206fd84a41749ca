"""Where models run, and in which precision."""

import os
from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal

import torch
from pydantic import Field

from radwright.core import processes
from radwright.core.errors import UserError
from radwright.core.settings import Overrides, Settings

_HALVES = {"fp32": None, "bf16": torch.bfloat16, "fp16": torch.float16}


class DeviceSettings(Settings):
    section = "device"

    name: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    """`cpu`, `cuda`, `cuda:N`, or `auto` for a GPU where there is one."""
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    """Of matrix products; `auto` is bf16 where the hardware has it. Weights stay fp32."""
    shard: bool = False
    """Split a language model's frozen layers over the processes (FSDP)."""


@dataclass(frozen=True)
class Device:
    place: torch.device
    precision: str = "fp32"
    sharded: bool = False
    """Whether each process holds only a part of the model, so that all must run it in step."""

    @property
    def half(self) -> torch.dtype | None:
        return _HALVES[self.precision]

    @property
    def arithmetic(self) -> list[str]:
        """All here that can change a computed number, for cache keys."""
        return [self.place.type, self.precision, version("torch"), version("transformers")]

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.place.type, self.half, enabled=self.half is not None)


def choose_device(overrides: Overrides) -> Device:
    settings = DeviceSettings().overridden(overrides)
    if settings.name == "auto":
        place = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    else:
        place = torch.device(settings.name)
    if place.type == "cuda" and (place.index or 0) >= torch.cuda.device_count():
        raise UserError(f"PyTorch finds no GPU {settings.name} here. Pass --device cpu.")
    if place.type == "cuda" and place.index is None:  # other threads do not share the current one
        place = torch.device("cuda", torch.cuda.current_device())
    precision = settings.precision
    if precision == "auto":
        precision = "bf16" if _has_bf16(place) else "fp32"
    shards = settings.shard or os.environ.get("ACCELERATE_USE_FSDP") == "true"
    return Device(place, precision, sharded=shards and processes.count() > 1)


def join_processes(overrides: Overrides) -> None:
    """Under a launcher, meet the other processes, each of which then takes its own GPU."""
    name = DeviceSettings().overridden(overrides).name
    processes.join(cpu=name == "cpu" or not torch.cuda.is_available())
    if processes.count() > 1 and ":" in name:
        raise UserError(
            f"Each process needs a GPU of its own, not {name}. "
            "Drop --device, and choose them with CUDA_VISIBLE_DEVICES."
        )


def _has_bf16(place: torch.device) -> bool:
    # Emulated bf16 is slower than fp32, so only real instructions count.
    if place.type == "cuda":
        return torch.cuda.get_device_capability(place) >= (8, 0)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
