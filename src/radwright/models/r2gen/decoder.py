"""R2Gen's memory-driven decoder. The same layers score whole texts and write word by word."""

from collections.abc import Sequence
from typing import Protocol, cast

import torch
from torch import Tensor, nn

from radwright.models.prefix_tree import PrefixTree, StudyPrefixes
from radwright.models.r2gen.blocks import Attention, Linear, Norm, feed_forward, normalise
from radwright.models.r2gen.encoder import Patches
from radwright.models.r2gen.memory import NormConditioner, RelationalMemory
from radwright.models.r2gen.settings import TransformerSettings
from radwright.models.sinusoids import Sinusoids

_NORMS_PER_LAYER = 3


class Context(Protocol):
    """What a layer's [rows, width] queries attend to."""

    def read_text(self, layer: "DecoderLayer", queries: Tensor, keys_values: Tensor) -> Tensor: ...

    def read_image(self, layer: "DecoderLayer", queries: Tensor) -> Tensor: ...


class DecoderLayer(nn.Module):
    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__()
        width = settings.width
        self.attention = Attention(settings.heads, settings.dropout)
        self.text_query = Linear(width, width)
        self.text_key_value = Linear(width, width, copies=2)
        self.text_output = Linear(width, width)
        self.image_query = Linear(width, width)
        self.image_key_value = Linear(width, width, copies=2)
        self.image_output = Linear(width, width)
        self.feed_forward = feed_forward(width, settings.feed_forward_width, settings.dropout)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, states: Tensor, gains_shifts: Sequence[Tensor], context: Context) -> Tensor:
        normed = normalise(states, *gains_shifts[0:2])
        seen = context.read_text(self, self.text_query(normed), self.text_key_value(normed))
        states = states + self.dropout(self.text_output(seen))

        normed = normalise(states, *gains_shifts[2:4])
        seen = context.read_image(self, self.image_query(normed))
        states = states + self.dropout(self.image_output(seen))

        normed = normalise(states, *gains_shifts[4:6])
        return cast(Tensor, states + self.dropout(self.feed_forward(normed)))


class Decoder(nn.Module):
    def __init__(self, settings: TransformerSettings, vocabulary_size: int) -> None:
        super().__init__()
        width, slots = settings.width, settings.memory_slots
        self.words = nn.Embedding(vocabulary_size, width)
        nn.init.xavier_uniform_(self.words.weight)
        self.sinusoids = Sinusoids(width)
        self.dropout = nn.Dropout(settings.dropout)
        self.memory = RelationalMemory(width, slots, settings.heads, settings.dropout)
        self.conditioner = NormConditioner(width, slots, _NORMS_PER_LAYER * settings.decoder_layers)
        self.layers = nn.ModuleList(DecoderLayer(settings) for _ in range(settings.decoder_layers))
        self.norm = Norm(width)
        self.logits = Linear(width, vocabulary_size)

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        words = self.words(tokens) * self.words.embedding_dim**0.5
        return cast(Tensor, self.dropout(words + self.sinusoids(positions)))

    def predict(
        self, words: Tensor, memory: Tensor, nodes: Tensor | None, context: Context
    ) -> Tensor:
        """Each row's log-probabilities for the next token, in fp32.

        Where rows share a prefix, and so its word and memory, `nodes` gives each row's.
        """
        parts = [words, *self.conditioner(memory)]
        if nodes is not None:
            parts = [part.index_select(0, nodes) for part in parts]
        states, *gains_shifts = parts
        step = 2 * _NORMS_PER_LAYER
        for number, layer in enumerate(self.layers):
            states = layer(states, gains_shifts[number * step : (number + 1) * step], context)
        return torch.log_softmax(self.logits(self.norm(states)), -1, dtype=torch.float32)

    def forward(
        self, patches: Patches, sequences: Sequence[Sequence[int]], owners: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        """Log-probabilities [rows, V], and the row that follows each token of each sequence."""
        place = patches.states.device
        tree = PrefixTree(sequences, place)
        prefixes = StudyPrefixes(tree, owners, len(patches.states), place)
        words = self.embed(tree.tokens, tree.depths)
        context = _WholeTexts(prefixes, patches)
        log_probs = self.predict(words, self.memory(words, tree), prefixes.nodes, context)
        return log_probs, prefixes.row_of_token


class _WholeTexts:
    def __init__(self, prefixes: StudyPrefixes, patches: Patches) -> None:
        self._prefixes = prefixes
        self._patches = patches

    def read_text(self, layer: DecoderLayer, queries: Tensor, keys_values: Tensor) -> Tensor:
        by_study = self._prefixes.by_study
        seen = layer.attention(by_study(queries), by_study(keys_values), self._prefixes.visible)
        return self._prefixes.as_rows(seen)

    def read_image(self, layer: DecoderLayer, queries: Tensor) -> Tensor:
        keys_values = layer.image_key_value(self._patches.states)
        seen = layer.attention(self._prefixes.by_study(queries), keys_values, self._patches.visible)
        return self._prefixes.as_rows(seen)
