"""Running a network over texts: each distinct text once, in batches of like length."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

from radwright.core.cache import RowCache, digest
from radwright.core.device import Device, choose_device
from radwright.core.settings import Overrides

BATCH_SIZE = 32


def scoring_device(settings: Overrides) -> Device:
    """In fp32 unless the user says otherwise, so that a score does not depend on the hardware."""
    return choose_device({"device.precision": "fp32", **settings})


def tokenize(tokenizer: Any, texts: Sequence[str], device: Device, max_tokens: int = 512) -> Any:
    """A batch on the device. A long text keeps its start and its closing special token."""
    tokens = tokenizer(
        list(texts),
        padding=True,
        padding_side="right",
        truncation=True,
        max_length=max_tokens,
        return_tensors="pt",
    )
    return tokens.to(device.place)


def cached_rows(
    cache: RowCache,
    texts: Sequence[str],
    compute: Callable[[Sequence[str]], NDArray[Any]],
    task: str,
    batch_size: int = BATCH_SIZE,
) -> NDArray[Any]:
    """A row for each of one or more texts. `compute` sees only those that `cache` lacks."""
    by_length = {digest(text): text for text in sorted(texts, key=len)}
    cache.fill(by_length, compute, batch_size=batch_size, task=task)
    return cache.rows(map(digest, texts))
