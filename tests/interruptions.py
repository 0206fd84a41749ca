"""Stopping a command at a chosen point, with its progress saved after every step."""

from contextlib import contextmanager

import pytest

from radwright.core.journal import Entry
from radwright.training import state
from radwright.training.optimizer import Optimizer


@contextmanager
def interrupted_at(event, number, error=KeyboardInterrupt):
    """Raise just after the numbered `save` to the journal, or at the numbered training `step`."""
    owner, name = {"save": (Entry, "write"), "step": (Optimizer, "step")}[event]
    original, calls = getattr(owner, name), []

    def counted(self, *arguments, **keywords):
        original(self, *arguments, **keywords)
        calls.extend([self] if getattr(self, "path", True) else [])
        if len(calls) == number:
            raise error

    with pytest.MonkeyPatch.context() as patch, pytest.raises(error):
        patch.setattr(state, "_LEAST_SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(state, "_WORK_PER_SAVE", 0)
        patch.setattr(owner, name, counted)
        yield


@contextmanager
def counted_steps():
    original, steps = Optimizer.step, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Optimizer, "step", lambda self, n: steps.append(n) or original(self, n))
        yield steps
