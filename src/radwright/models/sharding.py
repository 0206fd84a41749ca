"""FSDP for a language model that is too large for one GPU.

Only its frozen weights are split, which are nearly all of it. What is trained stays whole in each
process, so the optimiser and resuming know nothing of sharding.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from radwright.core import processes
from radwright.core.errors import UserError


def shard_frozen_weights(layers: Sequence[nn.Module], place: torch.device) -> None:
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    if all(weights.requires_grad for layer in layers for weights in layer.parameters()):
        raise UserError(
            "Only a pretrained causal language model can be sharded. Drop device.shard, or the "
            "launcher's FSDP option."
        )
    mesh = init_device_mesh(place.type, (processes.count(),))
    for layer in layers:
        trained = {weights for weights in layer.parameters() if weights.requires_grad}
        whole = {name: w.detach() for name, w in layer.named_parameters() if w not in trained}
        fully_shard(layer, mesh=mesh, reshard_after_forward=True, ignored_params=trained)
        layer.register_state_dict_post_hook(_restoring(whole))


def _restoring(whole: Mapping[str, Tensor]) -> Any:
    """Frozen weights never change, so saving reads them as they were loaded, and gathers none."""

    def hook(_: nn.Module, state: dict[str, Tensor], prefix: str, metadata: Any) -> None:
        state.update({prefix + name: weights for name, weights in whole.items()})

    return hook
