"""The pieces that R2Gen's encoder, decoder and memory share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from radwright.models.onednn import as_picture, as_rows, has_onednn

_FEW_ROWS = 256
_AVX2 = torch.backends.cpu.get_cpu_capability() == "AVX2" and has_onednn(torch.device("cpu"))
_MANY_WEIGHTS = 1024 * 1024 if _AVX2 else 512 * 512


class Linear(nn.Linear):
    """`copies` Xavier-initialised layers side by side, which run as one matrix product."""

    def __init__(self, inputs: int, outputs: int, *, copies: int = 1) -> None:
        super().__init__(inputs, copies * outputs)
        for weight in self.weight.detach().chunk(copies):
            nn.init.xavier_uniform_(weight)
        self._large = self.weight.numel() >= _MANY_WEIGHTS

    def forward(self, states: Tensor) -> Tensor:
        if not (self._large and states.is_cpu and states.numel() < _FEW_ROWS * self.in_features):
            return functional.linear(states, self.weight, self.bias)
        # Word by word there are few rows. A processor then multiplies half again as fast with
        # the weights on the left.
        rows = states.flatten(0, -2)
        if _AVX2 and not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu")):
            product = self._convolved(rows)
        else:
            product = torch.addmm(self.bias[:, None], self.weight, rows.T).T.contiguous()
        return product.view(*states.shape[:-1], -1)

    def _convolved(self, rows: Tensor) -> Tensor:
        """With AVX2, a matrix product first copies the weights, but a convolution reads its
        picture in place. So the weights are the picture, and the rows are its filters."""
        picture, filters = as_picture(self.weight), rows[:, None, None].permute(0, 3, 1, 2)
        product = torch.mkldnn_convolution(picture, filters, None, (0, 0), (1, 1), (1, 1), 1)
        return as_rows(product).T.add_(self.bias)


def feed_forward(width: int, inner_width: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        Linear(width, inner_width), nn.ReLU(), nn.Dropout(dropout), Linear(inner_width, width)
    )


def normalise(states: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    """R2Gen's norm divides by the unbiased deviation, so it is not quite `layer_norm`."""
    width = states.size(-1)
    standard = functional.layer_norm(states, [width], eps=1e-12)
    return torch.addcmul(shift, standard, gain, value=((width - 1) / width) ** 0.5)


class Norm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(width))
        self.shift = nn.Parameter(torch.zeros(width))

    def forward(self, states: Tensor) -> Tensor:
        return normalise(states, self.gain, self.shift)


class Attention(nn.Module):
    """Multi-head attention between projected [batch, positions, width] tensors."""

    def __init__(self, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = dropout

    def forward(self, queries: Tensor, keys_values: Tensor, visible: Tensor | None) -> Tensor:
        """`keys_values` holds the keys, then the values, along its last dimension."""
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (queries, *keys_values.chunk(2, -1))
        )
        mixed = functional.scaled_dot_product_attention(
            query, key, value, visible, self.dropout if self.training else 0.0
        )
        return mixed.transpose(1, 2).flatten(2)
