"""LoRA adapters, which a saved network has folded into its own weights."""

import copy
from collections.abc import Iterator
from typing import Any, TypeVar

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import Linear
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

Network = TypeVar("Network", bound=nn.Module)


def add_adapters(
    network: Any, rank: int, dropout: float, names: list[str] | None = None, scale: int = 2
) -> None:
    """Adapt the linear layers of these names, or all but the output. No result changes yet."""
    config = LoraConfig(
        r=rank,
        lora_alpha=scale * rank,
        lora_dropout=dropout,
        target_modules=names or "all-linear",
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
        # New adapters add nothing, and folding them would take a second copy of the network.
        if isinstance(layer, Linear) and layer.get_parameter("lora_B.default.weight").any():
            key = f"{name}.base_layer.weight"
            state[key] = state[key] + layer.get_delta_weight("default").to(state[key].device)
    return {name.replace(".base_layer.", "."): value for name, value in state.items()}


def without_adapters(network: Network) -> Network:
    """The network if it has none, or else a copy that has them folded in."""
    adapted = [name for name, layer in network.named_modules() if isinstance(layer, Linear)]
    if not adapted:
        return network
    plain = copy.deepcopy(network)
    for name in adapted:
        plain.set_submodule(name, plain.get_submodule(f"{name}.base_layer"))
    plain.load_state_dict(folded_weights(network))
    return plain
