"""R2Gen word by word, with its keys, values and memory kept between words."""

from typing import cast

import torch
from torch import Tensor

from radwright.models.r2gen.decoder import Decoder, DecoderLayer
from radwright.models.r2gen.encoder import Patches

_SPARE_WORDS = 64  # most reports then need no second cache


class CachedSteps:
    """Rows are study after study, beam after beam.

    A study's beams share its image keys, and one list of the text keys that any of them has
    written. A mask shows each beam those of its own past, so reordering beams moves no keys.
    Nothing here waits for a GPU.
    """

    def __init__(self, decoder: Decoder, patches: Patches) -> None:
        layers = cast(list[DecoderLayer], list(decoder.layers))
        count, place = len(patches.states), patches.states.device
        self._decoder = decoder
        self._image = {
            layer: _by_head(layer, layer.image_key_value(patches.states)).contiguous()
            for layer in layers
        }
        self._visible = patches.visible
        self._text = {layer: image[..., :0, :] for layer, image in self._image.items()}
        self._own_past = torch.ones(count, 1, 0, dtype=torch.bool, device=place)
        self._memory = decoder.memory.initial
        self._nodes = torch.zeros(count, 1, dtype=torch.long, device=place)
        """Each beam's row of the memory."""
        self._position = self._nodes.new_zeros(1)

    def step(self, tokens: Tensor) -> Tensor:
        decoder, (count, beams) = self._decoder, tokens.shape
        itself = torch.eye(beams, dtype=torch.bool, device=tokens.device).expand(count, -1, -1)
        self._own_past = torch.cat([self._own_past, itself], -1)
        size = decoder.words.num_embeddings
        edges, nodes = _distinct((self._nodes * size + tokens).flatten())
        followed, parents = _distinct(edges // size)
        words = decoder.embed(edges % size, self._position)
        self._position += 1
        memory = self._memory.index_select(0, followed)
        self._memory = decoder.memory.step(memory, decoder.memory.read(words), parents)
        rows = torch.arange(len(edges), device=edges.device) if nodes is None else nodes
        self._nodes = rows.view(count, beams)
        return decoder.predict(words, self._memory, nodes, self).view(count, beams, -1)

    def keep(self, studies: Tensor, beams: Tensor) -> None:
        if len(studies) < len(self._nodes):
            self._keep_studies(studies)
        self._nodes = self._nodes[studies[:, None], beams]
        self._own_past = self._own_past[studies[:, None], beams]

    def read_text(self, layer: DecoderLayer, queries: Tensor, keys_values: Tensor) -> Tensor:
        count, beams, written = self._own_past.shape
        cache = self._text[layer]
        if written > cache.size(-2):
            room = written + _SPARE_WORDS * beams
            larger = cache.new_empty(*cache.shape[:-2], room, cache.size(-1))
            larger[..., : cache.size(-2), :] = cache
            self._text[layer] = cache = larger
        new = _by_head(layer, keys_values.unflatten(0, (count, beams)))
        cache[..., written - beams : written, :] = new
        return self._read(layer, queries, cache[..., :written, :], self._own_past[:, None])

    def read_image(self, layer: DecoderLayer, queries: Tensor) -> Tensor:
        return self._read(layer, queries, self._image[layer], self._visible)

    def _read(
        self, layer: DecoderLayer, queries: Tensor, cache: Tensor, visible: Tensor | None
    ) -> Tensor:
        by_study = queries.unflatten(0, self._nodes.shape)
        return layer.attention.read(by_study, cache[0], cache[1], visible).flatten(0, 1)

    def _keep_studies(self, studies: Tensor) -> None:
        self._image = {layer: kept.index_select(1, studies) for layer, kept in self._image.items()}
        self._visible = None if self._visible is None else self._visible[studies]
        for layer, cache in self._text.items():
            written = cache[..., : self._own_past.size(-1), :]
            written[:, : len(studies)] = written[:, studies]
            self._text[layer] = cache[:, : len(studies)]


def _distinct(keys: Tensor) -> tuple[Tensor, Tensor | None]:
    """The keys to compute, and each one's place among them if some repeat.

    Reports often open alike. A GPU computes them all, as counting them would wait for it.
    """
    if keys.is_cpu:
        distinct, places = keys.unique(return_inverse=True)
        if len(distinct) < len(keys):
            return distinct, places
    return keys, None


def _by_head(layer: DecoderLayer, keys_values: Tensor) -> Tensor:
    """[studies, positions, 2 × width] to [2, studies, heads, positions, a head's width]."""
    return layer.attention.by_head(keys_values.unflatten(-1, (2, -1)).movedim(-2, 0))
