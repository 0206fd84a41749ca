"""EKAGen's DETR-style transformer. Positions are added to queries and keys, never to values."""

from collections.abc import Sequence
from itertools import pairwise
from math import isqrt, tau
from typing import NamedTuple, Protocol, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from radwright.models.ekagen.knowledge import KNOWLEDGE_WIDTH
from radwright.models.ekagen.settings import EKAGenSettings
from radwright.models.r2gen.blocks import Attention, Linear, feed_forward
from radwright.models.r2gen.encoder import Patches as PlainPatches
from radwright.models.sinusoids import Sinusoids

_FUSION_SIZE = 0.01


class Patches(NamedTuple):
    states: Tensor
    """[studies, patches, width]"""
    places: Tensor
    """[patches, width]"""
    visible: Tensor | None
    """[studies, 1, 1, patches], where studies differ in their number of views."""


class PlacedAttention(nn.Module):
    def __init__(self, settings: EKAGenSettings) -> None:
        super().__init__()
        width = settings.width
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value, self.output = (Linear(width, width) for _ in range(4))
        self.attend = Attention(settings.heads, settings.dropout)

    def keys_values(self, states: Tensor, places: Tensor) -> Tensor:
        return torch.cat([self.key(states + places), self.value(states)], -1)

    def of_itself(self, states: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """The queries, and the keys and values, of self-attention."""
        normed = self.norm(states)
        return self.query(normed + places), self.keys_values(normed, places)


def _normed_feed_forward(settings: EKAGenSettings) -> nn.Sequential:
    inner = feed_forward(settings.width, settings.feed_forward_width, settings.dropout)
    return nn.Sequential(nn.LayerNorm(settings.width), inner, nn.Dropout(settings.dropout))


class EncoderLayer(nn.Module):
    def __init__(self, settings: EKAGenSettings) -> None:
        super().__init__()
        self.image = PlacedAttention(settings)
        self.feed_forward = _normed_feed_forward(settings)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, states: Tensor, places: Tensor, visible: Tensor | None) -> Tensor:
        seen = self.image.attend(*self.image.of_itself(states, places), visible)
        states = states + self.dropout(self.image.output(seen))
        return cast(Tensor, states + self.feed_forward(states))


class PatchEncoder(nn.Module):
    places: Tensor

    def __init__(self, settings: EKAGenSettings, feature_width: int, token_count: int) -> None:
        super().__init__()
        self.embed = nn.Linear(feature_width, settings.width)
        self.dropout = nn.Dropout(settings.patch_dropout)
        self.register_buffer("places", _sine_places(token_count, settings.width), persistent=False)
        self.layers = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.encoder_layers))
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, features: Sequence[Tensor]) -> Patches:
        counts = [len(tokens) for tokens in features]
        embedded = self.dropout(self.embed(torch.cat(list(features)))).float()
        states, visible = PlainPatches.padded(embedded.split(counts))
        places = self.places.repeat(max(counts) // len(self.places), 1)
        for layer in self.layers:
            states = layer(states, places, visible)
        return Patches(self.norm(states), places, visible)


def _sine_places(token_count: int, width: int) -> Tensor:
    """Half of a code gives the row and half the column. A class token's is 0."""
    side = isqrt(token_count)
    axis = Sinusoids(width // 2)(torch.arange(1, side + 1) / side * tau)
    codes = torch.cat([axis.repeat_interleave(side, 0), axis.repeat(side, 1)], 1)
    return functional.pad(codes, (0, 0, token_count - side**2, 0))


class Context(Protocol):
    """What a layer's [rows, width] queries attend to."""

    def read_text(self, block: PlacedAttention, queries: Tensor, keys_values: Tensor) -> Tensor: ...

    def read_image(self, block: PlacedAttention, queries: Tensor) -> Tensor: ...


class DecoderLayer(nn.Module):
    def __init__(self, settings: EKAGenSettings) -> None:
        super().__init__()
        self.text = PlacedAttention(settings)
        self.image = PlacedAttention(settings)
        self.feed_forward = _normed_feed_forward(settings)
        self.dropout = nn.Dropout(settings.dropout)
        # The published fc3([fc1 h; fc2 K]) is one linear map. Here it starts near the identity.
        self.fusion = nn.Linear(settings.width + KNOWLEDGE_WIDTH, settings.width)
        nn.init.normal_(self.fusion.weight, std=_FUSION_SIZE)

    def forward(
        self, states: Tensor, places: Tensor, knowledge: Tensor, context: Context
    ) -> Tensor:
        seen = context.read_text(self.text, *self.text.of_itself(states, places))
        states = states + self.dropout(self.text.output(seen))
        seen = context.read_image(self.image, self.image.query(self.image.norm(states) + places))
        states = states + self.dropout(self.image.output(seen))
        states = states + self.feed_forward(states)
        return cast(Tensor, states + self.fusion(torch.cat([states, knowledge], -1)))


class Decoder(nn.Module):
    def __init__(self, settings: EKAGenSettings, vocabulary_size: int) -> None:
        super().__init__()
        width = settings.width
        self.words = nn.Embedding(vocabulary_size, width)
        nn.init.xavier_uniform_(self.words.weight)
        # From a random start, a small corpus takes long to teach which positions are neighbours.
        self.places = nn.Parameter(Sinusoids(width)(torch.arange(settings.max_tokens)))
        self.embed = nn.Sequential(nn.LayerNorm(width), nn.Dropout(settings.dropout))
        self.layers = nn.ModuleList(DecoderLayer(settings) for _ in range(settings.decoder_layers))
        self.head = nn.Sequential(nn.LayerNorm(width))
        widths = [width, *[2 * width] * settings.head_layers]
        for inputs, outputs in pairwise(widths):
            self.head += nn.Sequential(Linear(inputs, outputs), nn.ReLU())
        self.head.append(Linear(widths[-1], vocabulary_size))

    def forward(
        self, tokens: Tensor, positions: Tensor, owners: Tensor, knowledge: Tensor, context: Context
    ) -> Tensor:
        """Each row's log-probabilities for the next token, in fp32.

        A row is a token at a position of one study's text. Past the end of the learnt positions,
        or of the knowledge, the last one serves.
        """
        places = functional.embedding(positions.clamp(max=len(self.places) - 1), self.places)
        known = knowledge[owners, positions.clamp(max=knowledge.size(1) - 1)]
        states = self.embed(self.words(tokens) * self.words.embedding_dim**0.5 + places)
        for layer in self.layers:
            states = layer(states, places, known, context)
        return torch.log_softmax(self.head(states), -1, dtype=torch.float32)
