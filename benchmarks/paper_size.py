"""R2Gen at the published size, twice, with the same weights."""

import torch

from benchmarks.plain_r2gen import PlainR2Gen
from radwright.core.device import choose_device
from radwright.models.r2gen.published import load_published_weights
from radwright.models.r2gen.settings import PAPER
from radwright.models.r2gen.transformer import Transformer

FEATURE_WIDTH = 2048


def plain_twin(transformer: Transformer) -> PlainR2Gen:
    """A seeded, untrained plain network. `transformer` is given its weights."""
    torch.manual_seed(0)
    plain = PlainR2Gen(PAPER, FEATURE_WIDTH, transformer.decoder.words.num_embeddings)
    load_published_weights(transformer, plain.state_dict())
    return plain


def precisions() -> list[str]:
    """fp32, and bf16 where the processor has it."""
    return list(dict.fromkeys(["fp32", choose_device({"device.name": "cpu"}).precision]))
