"""The memory transformer, which draws from the retrieved reports what suits the image."""

from typing import cast

import torch
from torch import Tensor, nn

from radwright.models.promptmrg.bank import REPORT_WIDTH
from radwright.models.promptmrg.settings import PromptSettings


class _QueryLayer(nn.TransformerDecoderLayer):
    def forward(self, state: Tensor, question: Tensor, memory: Tensor) -> Tensor:  # type: ignore[override]
        """As in DETR, `question` steers the attention, and is never part of what is passed on."""
        alone, _ = self.self_attn(state, state, state, need_weights=False)
        state = self.norm1(state + self.dropout1(alone))
        answer, _ = self.multihead_attn(state + question, memory, memory, need_weights=False)
        state = self.norm2(state + self.dropout2(answer))
        change = self.linear2(self.dropout(self.activation(self.linear1(state))))
        return cast(Tensor, self.norm3(state + self.dropout3(change)))


class Memory(nn.Module):
    def __init__(self, settings: PromptSettings, image_width: int) -> None:
        super().__init__()
        width, layers = settings.memory_width, range(settings.memory_layers)
        sizes = width, settings.memory_heads, 4 * width, settings.dropout
        self.encoder = nn.Sequential(
            nn.Linear(REPORT_WIDTH, width),
            *(nn.TransformerEncoderLayer(*sizes, batch_first=True) for _ in layers),
        )
        self.question = nn.Linear(image_width, width)
        self.decoder = nn.ModuleList(_QueryLayer(*sizes, batch_first=True) for _ in layers)
        self.norm = nn.LayerNorm(width)

    def forward(self, image: Tensor, reports: Tensor) -> Tensor:
        """[studies, image width] and [studies, neighbours, report width] to [studies, width]."""
        memory, question = self.encoder(reports), self.question(image)[:, None]
        state = torch.zeros_like(question)
        for layer in self.decoder:
            state = layer(state, question, memory)
        answer: Tensor = self.norm(state[:, 0])
        return answer
