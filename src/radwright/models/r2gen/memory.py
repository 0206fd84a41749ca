"""Relational memory, and the layer norms' gains and shifts that it sets.

Both depend on the words so far and never on the image. They are four fifths of the decoder's
work, so texts that open alike share them, even across studies.
"""

import torch
from torch import Tensor, nn

from radwright.models.prefix_tree import PrefixTree
from radwright.models.r2gen.blocks import Attention, Linear


class RelationalMemory(nn.Module):
    initial: Tensor

    def __init__(self, width: int, slots: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.register_buffer("initial", torch.eye(slots, width)[None], persistent=False)
        self.query = Linear(width, width)
        self.key_value = Linear(width, width, copies=2)
        self.attention = Attention(heads, dropout)
        self.output = Linear(width, width)
        self.mlp = nn.Sequential(Linear(width, width), nn.ReLU(), Linear(width, width), nn.ReLU())
        self.word_gates = Linear(width, 2 * width)
        self.memory_gates = Linear(width, 2 * width)

    def read(self, words: Tensor) -> Tensor:
        """What `step` needs of [n, width] words: the part that can run outside the recurrence."""
        return torch.cat([self.key_value(words), self.word_gates(words)], -1)[:, None]

    def step(self, memory: Tensor, read_words: Tensor) -> Tensor:
        """The [n, slots, width] memory after one more word."""
        word_key_value, word_gates = read_words.chunk(2, -1)
        keys_values = torch.cat([self.key_value(memory), word_key_value], 1)
        update = memory + self.output(self.attention(self.query(memory), keys_values, None))
        update = update + self.mlp(update)
        admit, retain = (word_gates + self.memory_gates(memory.tanh())).sigmoid().chunk(2, -1)
        return torch.addcmul(retain * memory, admit, update.tanh())

    def forward(self, words: Tensor, tree: PrefixTree) -> Tensor:
        """The memory at each node of a tree, given each node's word."""
        levels = [self.initial]
        for parents, read_words in zip(
            tree.parents.split(tree.level_sizes),
            self.read(words).split(tree.level_sizes),
            strict=True,
        ):
            levels.append(self.step(levels[-1].index_select(0, parents), read_words))
        return torch.cat(levels[1:])


class NormConditioner(nn.Module):
    """The gain and the shift of every memory-conditioned norm, each from an MLP of its own.

    The published γ and β only add to these MLPs' last biases, so they live there.
    """

    def __init__(self, width: int, slots: int, norm_count: int) -> None:
        super().__init__()
        count = 2 * norm_count
        self.hidden = Linear(slots * width, width, copies=count)
        weight = Linear(width, width, copies=count).weight.detach()
        self.weight = nn.Parameter(weight.view(count, width, width))
        bias = torch.tensor([1.0, 0.0]).repeat(norm_count)
        self.bias = nn.Parameter(bias[:, None].repeat(1, width))

    def forward(self, memory: Tensor) -> tuple[Tensor, ...]:
        """[n, slots, width] to a gain, a shift, a gain… each of [n, width]."""
        hidden = self.hidden(memory.flatten(1)).relu_().unflatten(1, self.bias.shape)
        return torch.baddbmm(self.bias[:, None], hidden.transpose(0, 1), self.weight.mT).unbind()
