"""Beam search with and without caches: decoder only, batch 16, beam 3, 60 tokens.

Usage: python -m benchmarks DATA beam_search

Weights and image features are random. Every text is held to 60 tokens, so that neither side can
stop early. The uncached search is always fp32, and our int8 time includes rounding the weights.
Random weights leave the likeliest words nearly tied, so they overstate how many texts a lower
precision changes.

Budget: 2 minutes on two cores, for at most two rounds.
"""

from collections.abc import Iterator
from functools import partial

import torch

from benchmarks.paper_size import FEATURE_WIDTH, plain_twin, precisions
from benchmarks.timing import Given, Row, race, timed
from radwright.models.decoding import Decoding, decode
from radwright.models.onednn import has_onednn
from radwright.models.r2gen.int8 import quantised
from radwright.models.r2gen.settings import PAPER
from radwright.models.r2gen.steps import CachedSteps
from radwright.models.r2gen.transformer import Transformer

PACKAGES = ("torch",)
STUDIES, BEAMS, TOKENS, WORDS = 16, 3, 60, 4000


@torch.no_grad()
def measure(given: Given) -> Iterator[Row]:
    transformer = Transformer(PAPER, FEATURE_WIDTH, WORDS).eval()
    plain = plain_twin(transformer)
    # A part common to each study's patches, or attention would average all studies to one text.
    features = torch.randn(STUDIES, 49, FEATURE_WIDTH) + 2 * torch.randn(STUDIES, 1, FEATURE_WIDTH)
    patches = transformer.encoder(features)
    decoding = Decoding(beams=BEAMS, min_tokens=TOKENS)

    def cached(precision: str) -> list[list[int]]:
        decoder = quantised(transformer.decoder) if precision == "int8" else transformer.decoder
        starts = torch.zeros(STUDIES, dtype=torch.long)
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
            return decode(CachedSteps(decoder, patches), starts, decoding, end=0, max_tokens=TOKENS)

    ours = precisions() + (["int8"] if has_onednn(features.device) else [])
    searches = {name: partial(cached, name) for name in ours}
    searches["uncached"] = partial(plain.beam_search, patches.states, BEAMS, TOKENS, TOKENS)
    timings = race({n: partial(timed, run) for n, run in searches.items()}, min(given.rounds, 2))
    slow = timings.pop("uncached")
    for name, fast in timings.items():
        changed = sum(a != b for a, b in zip(fast.result, slow.result, strict=True))
        remark = (
            f"{changed} of {STUDIES} texts differ; {len(set(map(tuple, fast.result)))} distinct"
        )
        yield Row(
            f"R2Gen's beam search, {STUDIES} studies of {TOKENS} tokens, {name}",
            fast.seconds,
            "Uncached, fp32",
            slow.seconds,
            remark if name == "fp32" else f"{remark}. Random weights overstate the changes",
        )
