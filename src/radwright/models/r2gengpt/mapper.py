"""R2GenGPT's visual mapper: a study's features as embeddings of a language model."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from radwright.models.r2gengpt.probe import PROBE_WIDTH, Probe
from radwright.models.scaler import FeatureScaler

_FIRST_IMAGE_SHARE = 0.2


class Mapper(nn.Module):
    """A linear layer and a layer norm: on each patch, or on a probe's reading of the image."""

    size: Tensor
    """Of the output. Kept apart from the norm's gain, so that one rate suits any language model."""

    def __init__(self, patches: int, patch_width: int, width: int, tokens: int | None) -> None:
        super().__init__()
        self.scaler = FeatureScaler(patches, patch_width)
        self.probe = Probe(patches * patch_width) if tokens else None
        self.linear = nn.Linear(PROBE_WIDTH if tokens else patch_width, (tokens or 1) * width)
        self.norm = nn.LayerNorm(width)
        self.register_buffer("size", torch.ones(()))
        self._width = width
        if tokens:  # the bias is a prompt for all studies, which the image at first barely moves
            nn.init.normal_(self.linear.bias)
            nn.init.normal_(self.linear.weight, std=_FIRST_IMAGE_SHARE)

    def patches(self, features: Sequence[Tensor]) -> Tensor:
        """[studies, patches, width]: standardised, and averaged over each study's views."""
        views = [study.view(-1, *self.scaler.scale.shape) for study in features]
        scaled: Tensor = self.scaler(torch.stack([study.mean(0) for study in views]))
        return scaled

    def forward(self, features: Sequence[Tensor], folds: Sequence[int]) -> Tensor:
        """[studies, tokens, width]"""
        patches = self.patches(features)
        mapped = self.linear(self.probe(patches.flatten(1), folds) if self.probe else patches)
        tokens: Tensor = self.norm(mapped.view(len(patches), -1, self._width))
        return self.size * tokens
