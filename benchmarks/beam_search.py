"""Beam search with and without caches: decoder only, batch 16, beam 3, 60 tokens, fp32.

Usage: python -m benchmarks.beam_search

Weights and image features are random. Every text is held to 60 tokens, so that neither side can
stop early.
"""

from statistics import median

import torch

from benchmarks.paper_size import FEATURE_WIDTH, plain_twin
from benchmarks.timing import machine, timed
from radwright.models.decoding import Decoding, decode
from radwright.models.r2gen.settings import PAPER
from radwright.models.r2gen.steps import CachedSteps
from radwright.models.r2gen.transformer import Transformer

STUDIES, BEAMS, TOKENS, WORDS, ROUNDS = 16, 3, 60, 4000, 3


@torch.no_grad()
def main() -> None:
    transformer = Transformer(PAPER, FEATURE_WIDTH, WORDS).eval()
    plain = plain_twin(transformer)
    # A part common to each study's patches, or attention would average all studies to one text.
    features = torch.randn(STUDIES, 49, FEATURE_WIDTH) + 2 * torch.randn(STUDIES, 1, FEATURE_WIDTH)
    patches = transformer.encoder(features)
    decoding = Decoding(beams=BEAMS, min_tokens=TOKENS)

    def cached() -> list[list[int]]:
        steps = CachedSteps(transformer.decoder, patches)
        starts = torch.zeros(STUDIES, dtype=torch.long)
        return decode(steps, starts, decoding, end=0, max_tokens=TOKENS)

    def uncached() -> list[list[int]]:
        return plain.beam_search(patches.states, BEAMS, TOKENS, TOKENS)

    rounds = [(timed(uncached), timed(cached)) for _ in range(ROUNDS)]
    slow, fast = (median(seconds for seconds, _ in side) for side in zip(*rounds, strict=True))
    (_, theirs), (_, ours) = rounds[0]
    same = sum(a == b for a, b in zip(ours, theirs, strict=True))
    print(machine())
    print(f"uncached {slow:.1f} s, cached {fast:.2f} s (medians of {ROUNDS}): {slow / fast:.1f}×")
    print(f"same text for {same} of {STUDIES} studies; {len(set(map(tuple, ours)))} distinct")


if __name__ == "__main__":
    main()
