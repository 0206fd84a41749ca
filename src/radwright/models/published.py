"""Checkpoints as their authors saved them, read without running pickled code."""

import pickle
import re
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor
from transformers import ResNetConfig, ResNetModel

from radwright.core.errors import UserError
from radwright.models.backbone import Backbone

_CONTAINERS = ("state_dict", "model", "model_state_dict")
_IMAGENET_MEAN, _IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
_RESNET_STAGES = (4, 5, 6, 7)  # torchvision's layer1 to layer4, among the network's children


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


class Tensors:
    """The weights under a prefix, handed out one by one so that none is missed or left over."""

    def __init__(self, state: Mapping[str, Tensor], prefix: str) -> None:
        self._prefix = prefix
        self._left = {name.removeprefix(prefix): tensor for name, tensor in state.items()}

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._left:
            raise UserError(
                f"The weights lack {self._prefix}{name}. Check the file and its family."
            )
        return self._left[name]

    def count(self, stack: str) -> int:
        """How many numbered layers a stack has."""
        numbered = (re.match(rf"{re.escape(stack)}\.(\d+)\.", name) for name in self._left)
        return len({match[1] for match in numbered if match})

    def take(self, name: str) -> Tensor:
        tensor = self[name]
        self.discard(name)
        return tensor

    def discard(self, name: str) -> None:
        self._left.pop(name, None)

    def check_all_taken(self) -> None:
        if self._left:
            raise UserError(
                f"The weights have an extra tensor, {min(self._left)}. "
                "Check the file and its family."
            )


def resnet_backbone(state: Mapping[str, Tensor], prefix: str, size: int) -> Backbone:
    """From the children of a torchvision bottleneck ResNet, saved as an `nn.Sequential`."""
    tensors = Tensors({name: t for name, t in state.items() if name.startswith(prefix)}, prefix)
    config = ResNetConfig(
        embedding_size=len(tensors["0.weight"]),
        hidden_sizes=[len(tensors[f"{stage}.0.conv3.weight"]) for stage in _RESNET_STAGES],
        depths=[tensors.count(str(stage)) for stage in _RESNET_STAGES],
    )
    network = ResNetModel(config)
    renamed = {name: tensors.take(_torchvision_name(name)) for name in network.state_dict()}
    tensors.check_all_taken()
    network.load_state_dict(renamed)
    return Backbone(network, size, _IMAGENET_MEAN, _IMAGENET_STD)


def _torchvision_name(name: str) -> str:
    *place, kind, tensor = name.split(".")
    is_norm = kind == "normalization"
    if place[0] == "embedder":
        return f"{is_norm:d}.{tensor}"
    _, _, stage, _, block, branch, *step = place
    if branch == "shortcut":
        part = f"downsample.{is_norm:d}"
    else:
        part = f"{'bn' if is_norm else 'conv'}{int(step[0]) + 1}"
    return f"{_RESNET_STAGES[int(stage)]}.{block}.{part}.{tensor}"


def _load(path: Path) -> object:
    if not path.is_file():
        raise UserError(f"{path} is not a file. Give the file of the model's weights.")
    try:
        with torch.serialization.safe_globals(_STAND_INS):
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
        raise UserError(
            f"{path} is damaged, or is not a PyTorch checkpoint. Download it again."
        ) from None
