"""A frozen ResNet on a CPU: each convolution, with its norm, shortcut and ReLU, as one kernel."""

from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights
from transformers import ResNetModel

from radwright.models.onednn import has_onednn


def can_fold(network: Any, pixels: Tensor) -> bool:
    return (
        isinstance(network, ResNetModel)
        and network.config.hidden_act == "relu"
        and has_onednn(pixels.device)
        and not (network.training or pixels.requires_grad or torch.is_autocast_enabled("cpu"))
        and not any(weights.requires_grad for weights in network.parameters())
    )


class FoldedResNet:
    """It gives the network's `last_hidden_state`, from a copy of the weights."""

    def __init__(self, network: Any) -> None:
        self._versions = _versions(network)
        self._stem = _Convolution(network.embedder.embedder)
        self._pool = network.embedder.pooler
        self._blocks = [_Block(block) for stage in network.encoder.stages for block in stage.layers]

    def is_up_to_date(self, network: nn.Module) -> bool:
        return self._versions == _versions(network)

    def __call__(self, pixels: Tensor) -> Tensor:
        states: Tensor = self._pool(self._stem(pixels, "relu"))
        for block in self._blocks:
            states = block(states)
        return states


class _Block:
    def __init__(self, block: Any) -> None:
        *self._inner, self._last = map(_Convolution, block.layer)
        direct = isinstance(block.shortcut, nn.Identity)
        self._shortcut = None if direct else _Convolution(block.shortcut)

    def __call__(self, states: Tensor) -> Tensor:
        residual = self._shortcut(states, "none") if self._shortcut else states
        for convolution in self._inner:
            states = convolution(states, "relu")
        return self._last.add_to(residual, states)


class _Convolution:
    """It runs as the oneDNN operators that `torch.compile` would choose."""

    def __init__(self, layer: Any) -> None:
        plain, norm = layer.convolution, layer.normalization
        statistics = norm.running_mean, norm.running_var, norm.eps
        weight, bias = fuse_conv_bn_weights(plain.weight, None, *statistics, norm.weight, norm.bias)
        laid_out = weight.contiguous(memory_format=torch.channels_last)
        self._terms = laid_out, bias, plain.padding, plain.stride, plain.dilation, plain.groups

    def __call__(self, states: Tensor, activation: str) -> Tensor:
        convolve = torch.ops.mkldnn._convolution_pointwise
        output: Tensor = convolve(states, *self._terms, activation, [], "")
        return output

    def add_to(self, residual: Tensor, states: Tensor) -> Tensor:
        """In place, and with a ReLU after."""
        convolve = torch.ops.mkldnn._convolution_pointwise_.binary
        output: Tensor = convolve(residual, states, *self._terms, "add", 1.0, "relu", [], "")
        return output


def _versions(network: nn.Module) -> list[tuple[int, int]]:
    tensors = chain(network.parameters(), network.buffers())
    return [(tensor.data_ptr(), tensor._version) for tensor in tensors]
