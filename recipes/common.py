"""What the recipes share."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

import xxhash

import radwright
from radwright.metrics.bootstrap import Estimate
from radwright.scorecard import Scorecard


def once(path: Path, make: Callable[[Path], object]) -> Path:
    """Radwright's outputs appear whole or not at all, so one that exists is finished."""
    if not path.exists():
        make(path)
    return path


def mark(*files: Path) -> str:
    """For the name of what is made from these files, so that a change to one makes it anew."""
    return xxhash.xxh3_64_hexdigest(b"".join(file.read_bytes() for file in files))[:8]


def predictions(checkpoint: Path, table: Path, split: str) -> Path:
    made_from = mark(
        checkpoint / "radwright.json", *sorted(checkpoint.rglob("*.safetensors")), table
    )
    path = checkpoint.with_name(f"{checkpoint.name}-{split}-{made_from}.csv")
    return once(path, lambda output: radwright.generate(checkpoint, table, output, split=split))


def available(scores: Iterable[str], cards: Collection[Scorecard]) -> list[str]:
    """Without those that the protocol lacks, or whose networks cannot be had."""
    return [score for score in scores if all(score in card.scores for card in cards)]


def interval(estimate: Estimate, scale: float = 100, digits: int = 1) -> str:
    numbers = (estimate.value, estimate.low, estimate.high)
    value, low, high = (f"{scale * number:.{digits}f}".replace("-", "−") for number in numbers)
    return f"{value} ({low} to {high})"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |")
    print()
