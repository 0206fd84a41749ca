"""The layers of any transformers stack: freezing them, and sparing their memory."""

from functools import partial

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer

from radwright.core.errors import UserError


def layers_of(stack: nn.Module) -> list[nn.Module]:
    lists = [part for part in stack.modules() if isinstance(part, nn.ModuleList)]
    return list(max(lists, key=lambda found: sum(p.numel() for p in found.parameters())))


def freeze_last_layers(stack: nn.Module, count: int) -> None:
    layers = layers_of(stack)
    if count >= len(layers):
        raise UserError(
            f"freeze_last is {count}, and the model has {len(layers)} layers a stack. Lower it."
        )
    for layer in layers[len(layers) - count :]:
        layer.requires_grad_(False)


def checkpoint_layers(stack: nn.Module) -> None:
    """Transformers' own switch acts only in training mode, and alignment runs in eval mode."""
    layers = [part for part in stack.modules() if isinstance(part, GradientCheckpointingLayer)]
    if not layers:
        raise UserError("This model's layers cannot be recomputed. Unset gradient_checkpointing.")
    for layer in layers:
        layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)


def hold_in_half(network: nn.Module, embeddings: nn.Module, half: torch.dtype) -> None:
    """Round a frozen network's linear layers once, as autocast would at every call."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear) and layer.weight is not embeddings.weight:
            layer.to(half)
