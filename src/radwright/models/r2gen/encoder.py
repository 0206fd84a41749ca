"""R2Gen's transformer over image patches."""

from collections.abc import Sequence
from typing import NamedTuple, Self, cast

import torch
from torch import Tensor, nn

from radwright.models.r2gen.blocks import Attention, Linear, Norm, feed_forward
from radwright.models.r2gen.settings import TransformerSettings
from radwright.models.scaler import FeatureScaler


class Patches(NamedTuple):
    states: Tensor
    """[studies, patches, width]"""
    visible: Tensor | None
    """[studies, 1, 1, patches], where studies differ in their number of views."""

    @classmethod
    def padded(cls, by_study: Sequence[Tensor]) -> Self:
        states = nn.utils.rnn.pad_sequence(list(by_study), batch_first=True)
        counts = torch.tensor([len(patches) for patches in by_study])
        if counts.min() == counts.max():
            return cls(states, None)
        visible = torch.arange(states.size(1)) < counts.view(-1, 1, 1, 1)
        return cls(states, visible.to(states.device))


class EncoderLayer(nn.Module):
    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__()
        width = settings.width
        self.attention_norm = Norm(width)
        self.query = Linear(width, width)
        self.key_value = Linear(width, width, copies=2)
        self.attention = Attention(settings.heads, settings.dropout)
        self.output = Linear(width, width)
        self.feed_forward_norm = Norm(width)
        self.feed_forward = feed_forward(width, settings.feed_forward_width, settings.dropout)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, states: Tensor, visible: Tensor | None) -> Tensor:
        normed = self.attention_norm(states)
        seen = self.attention(self.query(normed), self.key_value(normed), visible)
        states = states + self.dropout(self.output(seen))
        normed = self.feed_forward_norm(states)
        return cast(Tensor, states + self.dropout(self.feed_forward(normed)))


class PatchEncoder(nn.Module):
    def __init__(self, settings: TransformerSettings, feature_width: int, token_count: int) -> None:
        super().__init__()
        self.scaler = FeatureScaler(token_count, feature_width)
        self.embed = nn.Sequential(
            nn.Linear(feature_width, settings.width), nn.ReLU(), nn.Dropout(settings.patch_dropout)
        )
        self.layers = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.encoder_layers))
        self.norm = Norm(settings.width)

    def forward(self, features: Sequence[Tensor]) -> Patches:
        padded, visible = Patches.padded(features)
        states = self.embed(self.scaler(padded)).float()
        for layer in self.layers:
            states = layer(states, visible)
        return Patches(self.norm(states), visible)
