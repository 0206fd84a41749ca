"""Published PyTorch checkpoints, read strictly and without running their pickled code."""

from pathlib import Path

from torch import Tensor, nn

from radwright.core.errors import UserError
from radwright.core.state_files import read_state


def load_checkpoint(network: nn.Module, path: Path) -> None:
    """Give `network` the file's weights, which must be exactly those that it has."""
    given = read_tensors(path)
    wanted = network.state_dict()
    shared = given.keys() & wanted.keys()
    faults = {
        "lacks": wanted.keys() - shared,
        "has the unknown weight": given.keys() - shared,
        "has another shape for": {key for key in shared if given[key].shape != wanted[key].shape},
    }
    for fault, keys in faults.items():
        if keys:
            raise UserError(f"{path} is not the expected checkpoint: it {fault} {min(keys)}.")
    network.load_state_dict(given)


def read_tensors(path: Path) -> dict[str, Tensor]:
    """A checkpoint's weights, less the constant positions that older transformers saved."""
    state = read_state(path)
    return {key: state[key] for key in state if not key.endswith(".embeddings.position_ids")}
