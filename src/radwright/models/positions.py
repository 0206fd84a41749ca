"""Telling attention where tokens lie: codes for their positions, and which are only padding."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Sinusoids(nn.Module):
    frequencies: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        frequencies = 10_000 ** -(torch.arange(0, width, 2) / width)
        self.register_buffer("frequencies", frequencies, persistent=False)

    def forward(self, positions: Tensor) -> Tensor:
        """[tokens] to [tokens, width]."""
        angles = positions[:, None] * self.frequencies
        return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


def visible_patches(features: Sequence[Tensor]) -> Tensor | None:
    """[studies, 1, 1, patches] once they are padded, or None if all have as many views."""
    counts = [len(tokens) for tokens in features]
    if min(counts) == max(counts):
        return None
    visible = torch.arange(max(counts)) < torch.tensor(counts).view(-1, 1, 1, 1)
    return visible.to(features[0].device)
