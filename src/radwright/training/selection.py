"""Which of a training's checks is kept, and when more are of no use."""

from collections.abc import Sequence

from radwright.training.validation import LOSS, SCORE

Figures = dict[str, float]

_FAR_HIGHER_LOSS = 1.5


def is_better(new: Figures, kept: Figures, refining: bool) -> bool:
    # Early babble can name findings by luck, which must not outlast learning to write.
    if not refining and kept[LOSS] > _FAR_HIGHER_LOSS * new[LOSS]:
        return True
    # Normal reports all score 0, so the loss breaks ties.
    return (new[SCORE], -new[LOSS]) > (kept[SCORE], -kept[LOSS])


def idle_checks(history: Sequence[Figures], kept: Figures) -> int:
    """How many checks have passed since the kept one, or since the lowest loss if that is later."""
    lowest = min(history, key=lambda figures: figures[LOSS])
    return len(history) - 1 - max(history.index(kept), history.index(lowest))
