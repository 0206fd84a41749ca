"""R2Gen's decoder with its large layers in int8, for writing on an x86 processor."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from radwright.models.onednn import as_picture, as_rows
from radwright.models.r2gen.decoder import Decoder
from radwright.models.r2gen.memory import NormConditioner

_MANY_WEIGHTS = 1024 * 1024  # with fewer, rounding the inputs takes the time that is saved
_WEIGHT_LIMIT = 63  # without VNNI, two products of full bytes can overflow the 16 bits of their sum
_INPUT_LIMIT, _INPUT_ZERO = 127, 128
_POINTWISE = (1, 1), (0, 0), (1, 1)  # stride, padding and dilation
_PLAIN_FP32: tuple[Any, ...] = 1.0, 0, torch.float32, "none", [], ""  # no scale, zero or activation


def quantised(decoder: Decoder) -> Decoder:
    """A copy, which shares all the weights that it leaves as they are."""
    stand_ins: dict[int, Any] = {id(weights): weights for weights in decoder.parameters()}
    if decoder.conditioner.hidden.weight.numel() >= _MANY_WEIGHTS:
        stand_ins[id(decoder.conditioner)] = _Int8Conditioner(decoder.conditioner)
    for part in decoder.modules():
        if part is decoder.conditioner.hidden:
            continue
        if isinstance(part, nn.Linear) and part.weight.numel() >= _MANY_WEIGHTS:
            stand_ins[id(part)] = _Int8Linear(part.weight, part.bias)
    return copy.deepcopy(decoder, stand_ins)


class _Int8Linear(nn.Module):
    """Each output and each row has a scale of its own, so a text does not depend on its batch.

    It runs as the oneDNN convolution that `torch.compile` gives quantised models, which can take
    `groups` of layers side by side.
    """

    def __init__(self, weight: Tensor, bias: Tensor, groups: int = 1) -> None:
        super().__init__()
        weight, self._bias, self._groups = weight.detach(), bias.detach(), groups
        scales = _scales(weight, _WEIGHT_LIMIT)
        rounded = (weight / scales).round_().to(torch.int8)[..., None, None]
        packed = torch.ops.onednn.qconv_prepack(
            rounded, scales[:, 0], 1.0, _INPUT_ZERO, *_POINTWISE, groups, None
        )
        self._weights = packed, scales[:, 0], torch.zeros(len(weight), dtype=torch.long)

    def forward(self, states: Tensor) -> Tensor:
        rows = states.flatten(0, -2).float()
        scales = _scales(rows, _INPUT_LIMIT)
        picture = as_picture((rows / scales).add_(_INPUT_ZERO + 0.5).to(torch.uint8))
        layer = *self._weights, None, *_POINTWISE, self._groups
        product = torch.ops.onednn.qconv_pointwise(picture, 1.0, _INPUT_ZERO, *layer, *_PLAIN_FP32)
        outputs = torch.addcmul(self._bias, as_rows(product), scales)
        return outputs.view(*states.shape[:-1], -1)


class _Int8Conditioner(nn.Module):
    def __init__(self, conditioner: NormConditioner) -> None:
        super().__init__()
        self._count = len(conditioner.weight)
        self.layers = nn.Sequential(
            _Int8Linear(conditioner.hidden.weight, conditioner.hidden.bias),
            nn.ReLU(inplace=True),
            _Int8Linear(conditioner.weight.flatten(0, 1), conditioner.bias.flatten(), self._count),
        )

    def forward(self, memory: Tensor) -> tuple[Tensor, ...]:
        outputs: Tensor = self.layers(memory.flatten(1))
        return outputs.chunk(self._count, 1)


def _scales(rows: Tensor, limit: int) -> Tensor:
    return (rows.abs().amax(1, keepdim=True) / limit).clamp_(min=1e-30)
