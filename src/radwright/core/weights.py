"""A name for a network's weights, for cache keys."""

from collections.abc import Mapping

import torch
import xxhash


def weights_digest(network: torch.nn.Module) -> str:
    return state_digest(network.state_dict())


def state_digest(state: Mapping[str, torch.Tensor]) -> str:
    hasher = xxhash.xxh3_128()
    for name, tensor in state.items():
        hasher.update(f"{name}{tuple(tensor.shape)}".encode())
        hasher.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return hasher.hexdigest()
