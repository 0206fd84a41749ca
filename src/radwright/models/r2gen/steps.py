"""R2Gen word by word, with its keys, values and memory kept between words."""

from typing import cast

import torch
from torch import Tensor
from torch.nn import functional

from radwright.models.r2gen.decoder import Decoder, DecoderLayer
from radwright.models.r2gen.encoder import Patches

_SPARE_WORDS = 64  # most reports then need no second cache


class CachedSteps:
    """Rows are study after study, beam after beam. Nothing here waits for a GPU.

    A study's beams share its image keys, and one list of the text keys that any of them has
    written. A mask shows each beam those of its own past, so reordering beams moves no keys.
    """

    def __init__(self, decoder: Decoder, patches: Patches) -> None:
        layers = cast(list[DecoderLayer], list(decoder.layers))
        count, place = len(patches.states), patches.states.device
        self._decoder = decoder
        self._heads = layers[0].attention.heads
        self._nodes = torch.zeros(count, 1, dtype=torch.long, device=place)
        """Each beam's row of the memory."""
        self._memory = decoder.memory.initial
        self._position = self._nodes.new_zeros(1)
        self._image = {
            layer: self._by_head(layer.image_key_value(patches.states)).contiguous()
            for layer in layers
        }
        self._visible = patches.visible
        self._text = {layer: image[..., :0, :] for layer, image in self._image.items()}
        self._own_past = torch.zeros(count, 1, 0, device=place)
        """[studies, beams, text keys]: 0 where a key is the beam's, and otherwise −∞."""

    def step(self, tokens: Tensor) -> Tensor:
        decoder, (count, beams) = self._decoder, tokens.shape
        itself = torch.eye(beams, device=tokens.device).log().expand(count, -1, -1)
        self._own_past = torch.cat([self._own_past, itself], -1)
        parents, new_tokens, shared = self._distinct_prefixes(tokens)
        words = decoder.embed(new_tokens, self._position)
        self._position += 1
        memory = self._memory.index_select(0, parents)
        self._memory = decoder.memory.step(memory, decoder.memory.read(words))
        nodes = torch.arange(len(words), device=words.device) if shared is None else shared
        self._nodes = nodes.view(count, beams)
        return decoder.predict(words, self._memory, shared, self).view(count, beams, -1)

    def keep(self, studies: Tensor, beams: Tensor) -> None:
        if len(studies) < len(self._nodes):
            self._keep_studies(studies)
        kept = studies[:, None], beams
        self._nodes, self._own_past = self._nodes[kept], self._own_past[kept]

    def read_text(self, layer: DecoderLayer, queries: Tensor, keys_values: Tensor) -> Tensor:
        _, beams, written = self._own_past.shape
        cache = self._text[layer]
        if written > cache.size(-2):
            room = written + _SPARE_WORDS * beams
            larger = cache.new_empty(*cache.shape[:-2], room, cache.size(-1))
            larger[..., : cache.size(-2), :] = cache
            self._text[layer] = cache = larger
        cache.narrow(-2, written - beams, beams).copy_(self._by_head(keys_values))
        return self._read(queries, cache.narrow(-2, 0, written), self._own_past.unsqueeze(1))

    def read_image(self, layer: DecoderLayer, queries: Tensor) -> Tensor:
        return self._read(queries, self._image[layer], self._visible)

    def _read(self, queries: Tensor, cache: Tensor, visible: Tensor | None) -> Tensor:
        by_head = queries.reshape(*self._nodes.shape, self._heads, -1).transpose(1, 2)
        keys, values = cache.unbind()
        seen = functional.scaled_dot_product_attention(by_head, keys, values, visible)
        return seen.transpose(1, 2).reshape(queries.shape)

    def _by_head(self, keys_values: Tensor) -> Tensor:
        """As [2, studies, heads, positions, a head's width], where a head's keys lie together."""
        head_width = keys_values.size(-1) // (2 * self._heads)
        parts = keys_values.reshape(len(self._nodes), -1, 2, self._heads, head_width)
        return parts.permute(2, 0, 3, 1, 4)

    def _distinct_prefixes(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """Each one's parent and last token, and each beam's prefix if some are shared.

        Reports often open alike. A GPU computes them all, as counting them would wait for it.
        """
        parents, tokens = self._nodes.flatten(), tokens.flatten()
        if tokens.is_cpu and len(self._nodes) > 1:
            size = self._decoder.words.num_embeddings
            edges, shared = (parents * size + tokens).unique(return_inverse=True)
            if len(edges) < len(tokens):
                return edges // size, edges % size, shared
        return parents, tokens, None

    def _keep_studies(self, studies: Tensor) -> None:
        self._image = {layer: kept.index_select(1, studies) for layer, kept in self._image.items()}
        self._visible = None if self._visible is None else self._visible[studies]
        for layer, cache in self._text.items():
            written = cache.narrow(-2, 0, self._own_past.size(-1))
            written[:, : len(studies)] = written[:, studies]
            self._text[layer] = cache[:, : len(studies)]
