"""A check, before any training, that an architecture works the way it is driven here."""

import torch

from radwright.core.errors import UserError
from radwright.models.vision_language.architecture import Architecture, Sight

_TOKENS = 4
# Of a log-probability. Rounding stays well below these; wrong positions or masks do not.
_TOLERANCE = {True: 1.0, False: 0.02}


@torch.no_grad()
def check_agreement(architecture: Architecture, sight: Sight, *, in_half: bool) -> None:
    """Write a few tokens, and score them in one pass, which must not see ahead."""
    steps, token = architecture.steps([sight])
    written, stepped = [], []
    for _ in range(_TOKENS):
        log_probs = steps.step(token[:, None])[:, 0]
        log_probs[:, architecture.tokens.banned] = -torch.inf
        score, token = log_probs.max(1)
        written.append(token)
        stepped.append(score)
    gaps = architecture.log_probs([sight], [torch.cat(written)]) - torch.cat(stepped)
    if not gaps.abs().max() < _TOLERANCE[in_half]:
        raise unsupported(
            architecture.network.config.model_type, "it scores and writes differently"
        )


def unsupported(model_type: str, reason: str) -> UserError:
    return UserError(
        f"A {model_type} model cannot be used: {reason}. Choose one of the Gemma 3, LLaVA, "
        "Qwen-VL or vision-encoder-decoder kind."
    )
