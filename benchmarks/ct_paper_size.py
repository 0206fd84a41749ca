"""Time and peak memory for CT2Rep, at its published size, to write one volume's report.

    python -m benchmarks.ct_paper_size [VOLUME]

The volume, by default a phantom, is brought to 480 × 480 × 240. The weights are untrained, so the
report is made to run to the published limit, and its words mean nothing.
"""

import resource
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.timing import timed
from radwright.core.device import choose_device
from radwright.imaging.phantoms import write_ct_phantoms
from radwright.models.ct2rep import PAPER, CT2Rep
from radwright.models.decoding import Decoding
from radwright.studies.study import Study
from radwright.studies.table import read_studies

WORDS = 4000


@torch.no_grad()
def measure(study: Study) -> None:
    torch.manual_seed(0)
    texts = [f"word{number}" for number in range(WORDS)] * PAPER.min_word_count
    model = CT2Rep.create(PAPER, texts).place_on(choose_device({})).eval()
    with model.device.autocast():
        encoded = timed(lambda: model.encode([study]))
        decoding = Decoding(min_tokens=PAPER.max_tokens)
        written = timed(lambda: model.generate(encoded.result, decoding))
    tokens, words = encoded.result.states.size(1), len(written.result[0].split())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in KiB
    weights = sum(parameter.numel() for parameter in model.parameters())
    print(f"{torch.get_num_threads()} threads, {model.device.place}, {model.device.precision}")
    print(f"{weights / 1e6:.0f} million weights, {PAPER.grid.shape} voxels")
    print(f"Read and encoded to {tokens:,} tokens in {encoded.seconds:.1f} s")
    print(f"Wrote {words} words with {decoding.beams} beams in {written.seconds:.1f} s")
    print(f"Peak memory of the process: {peak / 1e9:.1f} GB")


def main() -> None:
    if len(sys.argv) > 1:
        measure(Study("volume", image_names=(sys.argv[1],)))
        return
    with TemporaryDirectory() as scratch:
        measure(read_studies(write_ct_phantoms(Path(scratch, "phantoms"), 1, seed=0)).studies[0])


if __name__ == "__main__":
    main()
