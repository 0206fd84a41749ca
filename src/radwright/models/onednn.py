"""What the layers share that call oneDNN, PyTorch's library of kernels for processors."""

import torch
from torch import Tensor


def has_onednn(place: torch.device) -> bool:
    """Only x86 counts: the kernels for other processors have not been tried."""
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return place.type == "cpu" and x86 and torch.backends.mkldnn.is_available()


def as_picture(rows: Tensor) -> Tensor:
    """A view of [n, channels] as one channels-last picture of n × 1, for a 1 × 1 convolution."""
    return rows[None, :, None].permute(0, 3, 1, 2)


def as_rows(picture: Tensor) -> Tensor:
    return picture[0, :, :, 0].T
