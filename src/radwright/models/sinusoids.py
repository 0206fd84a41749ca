"""The transformer's fixed codes for positions."""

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
