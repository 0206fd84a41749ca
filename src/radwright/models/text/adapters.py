"""LoRA adapters, which a saved network has folded into its own weights."""

from collections.abc import Iterator
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import Linear
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D


def add_adapters(network: Any, rank: int, dropout: float) -> None:
    """Adapt every linear layer but the output. The network computes what it did before."""
    config = LoraConfig(
        r=rank,
        lora_alpha=2 * rank,
        lora_dropout=dropout,
        target_modules="all-linear",
        fan_in_fan_out=any(isinstance(part, Conv1D) for part in network.modules()),
    )
    with torch.random.fork_rng(devices=[]):  # loading a checkpoint twice gives one model
        torch.default_generator.manual_seed(0)
        inject_adapter_in_model(config, network)


def adapter_parameters(network: nn.Module) -> Iterator[nn.Parameter]:
    return (weights for name, weights in network.named_parameters() if ".lora_" in name)


@torch.no_grad()
def folded_weights(network: nn.Module) -> dict[str, Tensor]:
    """The state of a network without adapters that computes the same. Nothing is changed."""
    state = {name: value for name, value in network.state_dict().items() if ".lora_" not in name}
    for name, layer in network.named_modules():
        if isinstance(layer, Linear):
            key = f"{name}.base_layer.weight"
            state[key] = state[key] + layer.get_delta_weight("default")
    return {name.replace(".base_layer.", "."): value for name, value in state.items()}
