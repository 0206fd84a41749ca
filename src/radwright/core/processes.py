"""The processes that `accelerate launch` or `torchrun` started on one command.

All of them run the whole command, and share out what is slow. The first alone reads and writes
the output. With no launcher, there is one.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed

from radwright.core.errors import UserError
from radwright.core.progress import console

Item = TypeVar("Item")
Result = TypeVar("Result")

_PATIENCE = timedelta(hours=6)  # one may wait while another fills the cache of its own machine

_joined = False
_in_unison = ContextVar("in_unison", default=False)


def join(*, cpu: bool) -> None:
    """Meet the others, unless the calling program runs a process group of its own."""
    global _joined
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
        return
    if not distributed.is_initialized():
        from accelerate import PartialState

        # With FSDP the launcher asks transformers to load real weights in one process only.
        os.environ["FSDP_CPU_RAM_EFFICIENT_LOADING"] = "false"
        PartialState(cpu=cpu, timeout=_PATIENCE)
        _joined = distributed.is_initialized()
        console.quiet |= rank() > 0


def count() -> int:
    return distributed.get_world_size() if _joined else 1


def rank() -> int:
    return distributed.get_rank() if _joined else 0


def from_first(work: Callable[[], Result]) -> Result:
    """The first process does the work, and all get its result, or its refusal."""
    if not _joined:
        return work()
    outcome: list[Result | UserError | OSError | None] = [None]
    if rank() == 0:
        try:
            outcome[0] = work()
        except (UserError, OSError) as error:
            outcome[0] = error
    distributed.broadcast_object_list(outcome)
    if isinstance(outcome[0], UserError | OSError):
        raise outcome[0]
    return outcome[0]  # type: ignore[return-value]


def from_each(own: Result) -> list[Result]:
    gathered = [own] * count()
    if _joined:
        distributed.all_gather_object(gathered, own)
    return gathered


def shared_out(
    items: Sequence[Item], work: Callable[[Sequence[Item]], Sequence[Result]]
) -> list[Result]:
    """A result for each item, in order, of which each process works out its share."""
    if not _joined:
        return list(work(items))
    own = items[rank() :: count()]
    with own_randomness():
        results = work(own) if own else []
    shares = from_each(results)
    return [shares[n % count()][n // count()] for n in range(len(items))]


def in_step(items: Iterable[Item], work: Callable[[Item], Result]) -> list[Result]:
    """Shared out so that every process calls `work` as often, which a sharded model needs."""
    listed = list(items)
    padded = listed + listed[-1:] * (-len(listed) % count())
    return shared_out(padded, lambda own: list(map(work, own)))[: len(listed)]


@contextmanager
def own_randomness() -> Iterator[None]:
    """Inside, each process draws other numbers. Outside, all stay in step."""
    if not _joined:
        yield
        return
    seed = int(torch.randint(2**62, ()))
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(gpus):
        torch.manual_seed(seed + rank())
        yield


@contextmanager
def in_unison() -> Iterator[None]:
    """Inside, all processes do the same work, and `agree_on` keeps rounding from parting them."""
    token = _in_unison.set(True)
    try:
        yield
    finally:
        _in_unison.reset(token)


def agree_on(*tensors: Tensor) -> None:
    if _in_unison.get():
        copy_from_first(tensors)


def summed(tensor: Tensor) -> Tensor:
    if _joined:
        distributed.all_reduce(tensor)
    return tensor


def copy_from_first(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors if _joined else ():
        distributed.broadcast(tensor, 0)
