"""The decoder's two ways through text: whole texts at once, and word by word."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from radwright.models.ekagen.transformer import Decoder, Patches, PlacedAttention
from radwright.models.prefix_tree import PrefixTree, StudyPrefixes


class Briefing(NamedTuple):
    """What the decoder is told of a batch of studies."""

    patches: Patches
    knowledge: Tensor
    """[studies, positions, width]"""


class WholeTexts:
    """Texts laid out as one row for each distinct prefix of a study, for any decoder to score."""

    def __init__(
        self, sequences: Sequence[Sequence[int]], owners: Sequence[int], briefing: Briefing
    ) -> None:
        study_count, place = len(briefing.knowledge), briefing.knowledge.device
        tree = PrefixTree(sequences, place)
        self._prefixes = prefixes = StudyPrefixes(tree, owners, study_count, place)
        seats = torch.arange(study_count, device=place)[:, None].expand(prefixes.visible.shape[::2])
        self._rows = (
            tree.tokens[prefixes.nodes],
            tree.depths[prefixes.nodes],
            prefixes.as_rows(seats),
        )
        self.row_of_token = prefixes.row_of_token

    def predict(self, decoder: Decoder, briefing: Briefing) -> Tensor:
        """Log-probabilities [rows, V] of the token that follows each prefix."""
        context = _Prefixes(self._prefixes, briefing.patches)
        log_probs: Tensor = decoder(*self._rows, briefing.knowledge, context)
        return log_probs


class _Prefixes(NamedTuple):
    prefixes: StudyPrefixes
    patches: Patches

    def read_text(self, block: PlacedAttention, queries: Tensor, keys_values: Tensor) -> Tensor:
        by_study = self.prefixes.by_study
        seen = block.attend(by_study(queries), by_study(keys_values), self.prefixes.visible)
        return self.prefixes.as_rows(seen)

    def read_image(self, block: PlacedAttention, queries: Tensor) -> Tensor:
        keys_values = block.keys_values(self.patches.states, self.patches.places)
        seen = block.attend(self.prefixes.by_study(queries), keys_values, self.patches.visible)
        return self.prefixes.as_rows(seen)


class CachedSteps:
    """Rows are study after study, beam after beam. A study's beams share its image keys."""

    def __init__(self, decoder: Decoder, briefing: Briefing) -> None:
        self._decoder = decoder
        self._patches, self._knowledge = briefing
        self._image: dict[PlacedAttention, Tensor] = {}
        self._text: dict[PlacedAttention, Tensor] = {}
        self._studies = torch.arange(len(self._knowledge), device=self._knowledge.device)
        self._parents = self._studies
        self._beams = 1
        self._position = 0

    def step(self, tokens: Tensor) -> Tensor:
        owners = self._studies.repeat_interleave(tokens.size(1))
        positions = torch.full_like(owners, self._position)
        self._position += 1
        log_probs: Tensor = self._decoder(
            tokens.flatten(), positions, owners, self._knowledge, self
        )
        self._beams = tokens.size(1)
        return log_probs.view(*tokens.shape, -1)

    def keep(self, studies: Tensor, beams: Tensor) -> None:
        self._parents = (studies[:, None] * self._beams + beams).flatten()
        if len(studies) < len(self._studies):
            self._studies = self._studies[studies]
            self._image = {block: kept[studies] for block, kept in self._image.items()}

    def read_text(self, block: PlacedAttention, queries: Tensor, keys_values: Tensor) -> Tensor:
        past = [self._text[block].index_select(0, self._parents)] if block in self._text else []
        self._text[block] = torch.cat([*past, keys_values[:, None]], 1)
        seen: Tensor = block.attend(queries[:, None], self._text[block], None)
        return seen[:, 0]

    def read_image(self, block: PlacedAttention, queries: Tensor) -> Tensor:
        states, places, visible = self._patches
        if block not in self._image:
            self._image[block] = block.keys_values(states, places)
        seen: Tensor = block.attend(
            queries.unflatten(0, (len(self._studies), -1)),
            self._image[block],
            None if visible is None else visible[self._studies],
        )
        return seen.flatten(0, 1)
