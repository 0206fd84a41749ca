"""CT-ViT: a transformer over 3D patches that attends within slices, then along the body."""

from collections.abc import Iterable
from typing import Self, cast

import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional

from radwright.core.settings import Settings

_AIR = -1000
_HEAD_WIDTH = 32
_LOGIT_SCALE = 8.0
_CODE_DECAY = 0.8
_PLACE_CODE_SIZE = 0.5
_LEAST_VARIANCE = 1e-3


class VitSettings(Settings):
    section = "model"

    field_of_view: float = Field(360, ge=10, le=1000)
    """The side, in mm, of the cube that is cut from the middle of each volume."""
    slices: int = Field(240, ge=1, le=512)
    image_size: int = Field(480, ge=1, le=1024)
    """Voxels along a slice's side."""
    highest_hu: int = Field(200, gt=_AIR)
    """Denser tissue is clipped to this."""
    patch_slices: PositiveInt = 12
    patch_size: PositiveInt = 24
    standardise: bool = False
    """Compare each patch with the training volumes' mean there, instead of normalising it alone."""
    vit_width: PositiveInt = 512
    vit_heads: PositiveInt = 8
    vit_layers: PositiveInt = 4
    """Within slices, and as many again along the body."""
    codes: PositiveInt | None = None
    """Replace each token with the nearest of this many learned codes."""

    @model_validator(mode="after")
    def _check_patches(self) -> Self:
        if self.slices % self.patch_slices or self.image_size % self.patch_size:
            raise ValueError("patch_slices must divide slices, and patch_size image_size")
        return self

    @property
    def patch_counts(self) -> tuple[int, int, int]:
        side = self.image_size // self.patch_size
        return self.slices // self.patch_slices, side, side


class CtVit(nn.Module):
    """Tokens are [volumes, slabs, rows, columns, width] throughout."""

    def __init__(self, settings: VitSettings) -> None:
        super().__init__()
        self.settings = settings
        width, voxels = settings.vit_width, settings.patch_slices * settings.patch_size**2
        self.embed: nn.Module
        if settings.standardise:
            self.embed = Deviations(settings.patch_counts, voxels, width)
        else:
            self.embed = nn.Sequential(
                nn.LayerNorm(voxels), nn.Linear(voxels, width), nn.LayerNorm(width)
            )
        self.offset_bias = OffsetBias(settings)
        self.in_slice = Stack(settings, along_body=False)
        self.along_body = Stack(settings, along_body=True)
        self.quantiser = Quantiser(settings.codes, width) if settings.codes else nn.Identity()

    def forward(self, hounsfield: Tensor) -> Tensor:
        """[volumes, slices, rows, columns] to tokens."""
        tokens = self.embed(self.patches(hounsfield)).float()
        tokens = self.along_body(self.in_slice(tokens, self.offset_bias()), None)
        return cast(Tensor, self.quantiser(tokens))

    def patches(self, hounsfield: Tensor) -> Tensor:
        """Shaped as tokens are, with densities from −1 to 1."""
        highest = self.settings.highest_hu
        densities = (hounsfield.float().clamp(_AIR, highest) - _AIR) * (2 / (highest - _AIR)) - 1
        slabs, rows, columns = self.settings.patch_counts
        size = self.settings.patch_size
        patches = densities.view(len(densities), slabs, -1, rows, size, columns, size)
        return patches.permute(0, 1, 3, 5, 2, 4, 6).flatten(4)


class Deviations(nn.Module):
    """Embeds how a patch differs from the mean chest at its place, and adds a code for the place.

    The published norm takes away a patch's mean density, which is what tells air from fluid.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, patch_counts: tuple[int, int, int], voxels: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(*patch_counts, voxels))
        self.register_buffer("spread", torch.ones(()))
        self.linear = nn.Linear(voxels, width)
        self.places = nn.Parameter(_PLACE_CODE_SIZE * torch.randn(*patch_counts, width))

    def fit(self, volumes: Iterable[Tensor]) -> None:
        """From the patches of one volume at a time."""
        mean, square = torch.zeros_like(self.mean), torch.zeros_like(self.mean)
        for count, patches in enumerate(volumes, 1):
            mean.lerp_(patches, 1 / count)
            square.lerp_(patches**2, 1 / count)
        self.mean.copy_(mean)
        self.spread.copy_((square - mean**2).mean().clamp(min=_LEAST_VARIANCE).sqrt())

    def forward(self, patches: Tensor) -> Tensor:
        return cast(Tensor, self.linear((patches - self.mean) / self.spread) + self.places)


class Stack(nn.Module):
    def __init__(self, settings: VitSettings, *, along_body: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(settings, along_body) for _ in range(settings.vit_layers))
        self.norm = nn.LayerNorm(settings.vit_width)

    def forward(self, tokens: Tensor, bias: Tensor | None) -> Tensor:
        for layer in self.layers:
            tokens = layer(tokens, bias)
        return cast(Tensor, self.norm(tokens))


class Layer(nn.Module):
    def __init__(self, settings: VitSettings, along_body: bool) -> None:
        super().__init__()
        width, inner_width = settings.vit_width, 8 * settings.vit_width // 3
        self.along_body = along_body
        self.neighbours = nn.Conv3d(width, width, 3, groups=width)
        self.attention = CosineAttention(width, settings.vit_heads)
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, 2 * inner_width, bias=False)
        self.contract = nn.Linear(inner_width, width, bias=False)

    def forward(self, tokens: Tensor, bias: Tensor | None) -> Tensor:
        # As published, a slab's neighbours are the two before it.
        padded = functional.pad(tokens, (0, 0, 1, 1, 1, 1, 2, 0))
        tokens = tokens + self.neighbours(padded.movedim(-1, 1)).movedim(1, -1)

        if self.along_body:
            columns = tokens.movedim(1, 3)
            seen = self.attention(columns.flatten(0, 2), bias).view(columns.shape).movedim(3, 1)
        else:
            seen = self.attention(tokens.flatten(2, 3).flatten(0, 1), bias).view(tokens.shape)
        tokens = tokens + seen

        values, gates = self.expand(self.norm(tokens)).chunk(2, -1)
        return cast(Tensor, tokens + self.contract(values * functional.gelu(gates)))


class CosineAttention(nn.Module):
    """Queries and keys have unit length, and learned scales. Only the queries' input is normed."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, bias=False)
        self.query = nn.Linear(width, heads * _HEAD_WIDTH, bias=False)
        self.key_value = nn.Linear(width, 2 * heads * _HEAD_WIDTH, bias=False)
        self.query_scale = nn.Parameter(torch.ones(_HEAD_WIDTH))
        self.key_scale = nn.Parameter(torch.ones(_HEAD_WIDTH))
        self.output = nn.Linear(heads * _HEAD_WIDTH, width, bias=False)

    def forward(self, tokens: Tensor, bias: Tensor | None) -> Tensor:
        """[groups, tokens, width], in and out. A token sees its own group."""
        query, key, value = (
            part.unflatten(-1, (-1, _HEAD_WIDTH)).transpose(1, 2)
            for part in (self.query(self.norm(tokens)), *self.key_value(tokens).chunk(2, -1))
        )
        query = functional.normalize(query, dim=-1) * self.query_scale
        key = functional.normalize(key, dim=-1) * self.key_scale
        mixed = functional.scaled_dot_product_attention(query, key, value, bias, scale=_LOGIT_SCALE)
        return cast(Tensor, self.output(mixed.transpose(1, 2).flatten(2)))


class OffsetBias(nn.Module):
    """What each head adds to the logit between two patches of a slice, from their offset."""

    offsets: Tensor
    offset_of_pair: Tensor

    def __init__(self, settings: VitSettings) -> None:
        super().__init__()
        width, side = settings.vit_width, torch.arange(settings.patch_counts[1])
        places = torch.cartesian_prod(side, side)
        pairs = (places[:, None] - places).flatten(0, 1)
        offsets, offset_of_pair = pairs.unique(dim=0, return_inverse=True)
        self.register_buffer("offsets", offsets.sign() * offsets.abs().log1p(), persistent=False)
        self.register_buffer(
            "offset_of_pair", offset_of_pair.view(len(places), -1), persistent=False
        )
        self.mlp = nn.Sequential(
            nn.Linear(2, width),
            nn.LeakyReLU(0.1),
            nn.Linear(width, width),
            nn.LeakyReLU(0.1),
            nn.Linear(width, settings.vit_heads),
        )

    def forward(self) -> Tensor:
        """[1, heads, patches, patches]"""
        return cast(Tensor, self.mlp(self.offsets).T[None, :, self.offset_of_pair])


class Quantiser(nn.Module):
    """The nearest code by cosine. Gradients pass straight through; codes follow their tokens."""

    codes: Tensor

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.register_buffer("codes", functional.normalize(torch.randn(count, width)))

    def forward(self, tokens: Tensor) -> Tensor:
        directions = functional.normalize(tokens.flatten(0, -2).float())
        # In bf16 many codes would tie.
        with torch.no_grad(), torch.autocast(tokens.device.type, enabled=False):
            nearest = (directions @ self.codes.T).argmax(1)
            chosen = self.codes[nearest]
            if self.training:  # a code with no tokens has a mean of 0, and so stays
                sums = torch.zeros_like(self.codes).index_add_(0, nearest, directions)
                moved = self.codes.lerp(functional.normalize(sums), 1 - _CODE_DECAY)
                self.codes.copy_(functional.normalize(moved))
        return (chosen + (directions - directions.detach())).view(tokens.shape)
