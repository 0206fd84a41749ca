"""What importers of published weights share: strict renaming, and torchvision's ResNet."""

import re
from collections.abc import Mapping

from torch import Tensor
from transformers import ResNetConfig, ResNetModel

from radwright.core.errors import UserError
from radwright.models.backbone import Backbone

_IMAGENET_MEAN, _IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
_RESNET_STAGES = (4, 5, 6, 7)  # torchvision's layer1 to layer4, among the network's children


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
