"""A frozen network with LoRA adapters on its language side, held once whatever is done with it.

Adapters are never folded in: that would take a second copy, and bf16 would round them away.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from radwright.core import hub
from radwright.core.cache import digest
from radwright.core.device import Device
from radwright.core.errors import UserError
from radwright.core.weights import state_digest
from radwright.models.text.adapters import adapter_parameters, add_adapters
from radwright.models.text.layers import checkpoint_layers
from radwright.models.vision_language.settings import VisionLanguageSettings

LARGE = 10**9
"""Parameters."""

_ADAPTER_FILE = "adapter_model.safetensors"
_SHARD = "2GB"  # a shard at a time leaves the GPU


class AdaptedNetwork(nn.Module):
    def __init__(self, network: Any, settings: VisionLanguageSettings) -> None:
        super().__init__()
        self.network = network.requires_grad_(False)
        self._large = network.num_parameters() >= LARGE
        # By name, as holding the weights themselves would keep a sharded network whole.
        named = network.named_parameters(remove_duplicate=False)
        self._stored_types = {name: weights.dtype for name, weights in named}
        self._stored_type: torch.dtype = network.dtype
        add_adapters(network.get_decoder(), settings.lora_rank, settings.dropout)
        for weights in adapter_parameters(network):
            weights.data = weights.data.float()
        recompute = settings.gradient_checkpointing
        if self._large if recompute is None else recompute:
            checkpoint_layers(network.get_decoder())

    def train(self, mode: bool = True) -> Self:
        """Only the adapters drop anything."""
        super().train(False)
        for layer in self._adapted_layers().values():
            layer.lora_dropout.train(mode)
        return self

    def set_precision(self, device: Device) -> None:
        """Frozen weights are held in half precision if they are many or were published in it."""
        half = device.half if self._large or self._stored_type == device.half else None
        for name, weights in _frozen(self.network.named_parameters()).items():
            stored = self._stored_types[name]
            kept_exact = stored == torch.float32 != self._stored_type  # by the architecture
            held = half if half and not kept_exact else torch.float32
            weights.data = weights.data.to(held)  # one at a time
        vars(self).pop("frozen_fingerprint", None)

    @cached_property
    def frozen_fingerprint(self) -> str:
        config = _without_provenance(self.network.config.to_dict())
        return digest(state_digest(self._frozen_state()), config)

    def fingerprint(self) -> str:
        return digest(self.frozen_fingerprint, state_digest(self._adapter_state()))

    def save_network(self, folder: Path) -> None:
        """As transformers saves it, and no larger than it was published."""
        state = self._frozen_state()
        narrowed: dict[int, Tensor] = {}  # by address, so that tied weights stay one tensor
        for name, weights in state.items():
            stored = self._stored_types.get(name, weights.dtype)
            if stored.itemsize < weights.dtype.itemsize:
                state[name] = narrowed.setdefault(weights.data_ptr(), weights.to("cpu", stored))
        with hub.quiet():
            self.network.save_pretrained(folder, state_dict=state, max_shard_size=_SHARD)

    def save_adapters(self, folder: Path) -> None:
        """As PEFT saves them for the whole network."""
        config = self.network.get_decoder().peft_config["default"]
        whole = replace(config, target_modules=list(self._adapted_layers()))
        whole.base_model_name_or_path = None  # which may be a path on this machine
        whole.save_pretrained(str(folder))
        save_file(self._adapter_state(), folder / _ADAPTER_FILE)

    def load_adapters(self, folder: Path) -> None:
        """Raises `ValueError` if they are not this network's."""
        saved, own = load_file(folder / _ADAPTER_FILE), self._adapter_state()
        if {n: w.shape for n, w in saved.items()} != {n: w.shape for n, w in own.items()}:
            raise ValueError("its adapters have another rank, or are for another network")
        for name, weights in own.items():
            weights.copy_(saved[name])

    def adapter_parameters(self) -> Iterator[nn.Parameter]:
        return adapter_parameters(self.network)

    def _adapted_layers(self) -> dict[str, Any]:
        return {n: part for n, part in self.network.named_modules() if isinstance(part, LoraLayer)}

    def _frozen_state(self) -> dict[str, Tensor]:
        return _frozen(self.network.state_dict().items())

    def _adapter_state(self) -> dict[str, Tensor]:
        state = self.network.state_dict().items()
        return {
            f"base_model.model.{n.replace('.default.', '.')}": w for n, w in state if ".lora_" in n
        }


def check_rank(folder: Path, rank: int) -> None:
    """Of saved adapters that are to be trained further."""
    saved = hub.read_json(str(folder), "adapter_config.json")
    if saved and saved["r"] != rank:
        raise UserError(
            f"The adapters in {folder} keep their rank, {saved['r']}. Set model.lora_rank to that, "
            "or start from the published model."
        )


def _frozen(named: Iterable[tuple[str, Tensor]]) -> dict[str, Tensor]:
    """Under the names that they had before the adapters were added."""
    return {name.replace(".base_layer.", "."): w for name, w in named if ".lora_" not in name}


def _without_provenance(config: Any) -> Any:
    if not isinstance(config, dict):
        return str(config)
    return {str(key): _without_provenance(config[key]) for key in config.keys() - hub.PROVENANCE}
