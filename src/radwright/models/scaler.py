"""Frozen image features, rescaled so that what differs between studies stands out."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

_PLACE_CODE_SIZE = 0.5


class Spread(NamedTuple):
    """Of each feature, over some samples."""

    std: Tensor
    mean: Tensor

    @classmethod
    def of(cls, samples: Tensor) -> Self:
        return cls(*torch.std_mean(samples, 0, correction=0))

    @classmethod
    def of_batches(cls, batches: Iterable[Tensor]) -> Self:
        """Only their sums are held."""
        count, sums = 0, torch.zeros(())
        for batch in map(Tensor.double, batches):
            count += len(batch)
            sums = sums + torch.stack([batch.sum(0), batch.square().sum(0)])
        mean, mean_square = sums / count
        return cls((mean_square - mean.square()).clamp(min=0).sqrt().float(), mean.float())

    @property
    def overall_std(self) -> Tensor:
        """Of all features together."""
        return (self.std.square().mean() + self.mean.var(correction=0)).sqrt()

    def scale(self, floor: Tensor) -> Tensor:
        """To unit variance. The floor keeps a feature that never varied from exploding later."""
        return 1 / self.std.clamp(min=floor)


class FeatureScaler(nn.Module):
    """Changes nothing until it is fitted.

    To a general backbone all chest X-rays look alike: a token mostly says which part of the chest
    it shows. Standardising each place on its own takes that away, and a small fixed code then
    says where the token lies.
    """

    scale: Tensor
    offset: Tensor

    def __init__(self, token_count: int, width: int) -> None:
        super().__init__()
        self.register_buffer("scale", torch.ones(token_count, width))
        self.register_buffer("offset", torch.zeros(token_count, width))

    def fit(self, studies: Iterable[Tensor]) -> None:
        """Each study has the tokens of its views, one after another."""
        spread = Spread.of_batches(tokens.view(-1, *self.scale.shape) for tokens in studies)
        self.scale.copy_(spread.scale(floor=0.01 * spread.overall_std))
        codes = _PLACE_CODE_SIZE * torch.randn_like(spread.mean)
        self.offset.copy_(codes - spread.mean * self.scale)

    def forward(self, tokens: Tensor) -> Tensor:
        """[studies, views × tokens, width], in and out."""
        by_view = tokens.view(-1, *self.scale.shape)
        return torch.addcmul(self.offset, by_view, self.scale).view_as(tokens)
