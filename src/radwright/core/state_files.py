"""Checkpoints as their authors saved them, read without running pickled code."""

import pickle
import re
import warnings
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor

from radwright.core.errors import UserError

_CONTAINERS = ("state_dict", "model", "model_state_dict")


class _Skipped:
    """Stands in for an object that is saved beside the weights, so that none of its code runs."""

    def __init__(self, *arguments: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


# A best score may be a NumPy scalar, and a run's options are often kept too.
_STAND_INS: list[Any] = [
    (_Skipped, "numpy.core.multiarray.scalar"),
    (_Skipped, "numpy._core.multiarray.scalar"),
    (_Skipped, "numpy.dtype"),
    (_Skipped, "argparse.Namespace"),
    (OrderedDict, "lightning.fabric.utilities.data.AttributeDict"),
    (OrderedDict, "lightning.pytorch.utilities.parsing.AttributeDict"),
]


def read_state(path: Path) -> dict[str, Tensor]:
    """The weights of a PyTorch or safetensors file, without DataParallel's `module.` prefix."""
    saved = _load(path)
    if isinstance(saved, dict):
        saved = next((saved[key] for key in _CONTAINERS if isinstance(saved.get(key), dict)), saved)
    if not (isinstance(saved, dict) and saved and all(map(torch.is_tensor, saved.values()))):
        raise UserError(
            f"{path} holds no state dict, either bare or under {', '.join(_CONTAINERS)}. "
            "Give the file of the model's weights."
        )
    return {str(name).removeprefix("module."): tensor for name, tensor in saved.items()}


def _load(path: Path) -> object:
    if not path.is_file():
        raise UserError(f"{path} is not a file. Give the file of the model's weights.")
    try:
        with (
            warnings.catch_warnings(record=True, action="always") as warned,
            torch.serialization.safe_globals(_STAND_INS),
        ):
            return torch.load(path, map_location="cpu", weights_only=True)
    except PermissionError:
        raise UserError(f"{path} cannot be read. Check its permissions.") from None
    except (
        pickle.UnpicklingError,
        SafetensorError,
        RuntimeError,
        OSError,
        EOFError,
        LookupError,
        ValueError,
    ) as error:
        if code := re.search(r"GLOBAL ([\w.]+)", str(error)):
            raise UserError(
                f"{path} needs pickled code to load ({code[1]}), which is never run. If you trust "
                "the file, save its state dict alone with torch.save, and give that."
            ) from None
        if protocol := re.search(
            r"pickle protocol [45]\b", " ".join(str(w.message) for w in warned)
        ):
            raise UserError(
                f"{path} was saved with {protocol[0]}, which PyTorch's safe loader cannot read. If "
                "you trust the file, save it again with torch.save's default protocol."
            ) from None
        raise UserError(
            f"{path} is damaged, or is not a PyTorch checkpoint. Download it again."
        ) from None
