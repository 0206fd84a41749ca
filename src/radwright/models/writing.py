"""Reports for any number of studies."""

from collections.abc import Sequence
from typing import Any

import torch

from radwright.core import processes
from radwright.core.progress import progress
from radwright.core.sequences import in_batches
from radwright.models.decoding import Decoding
from radwright.models.interface import ReportModel
from radwright.studies.study import Study

_BATCHES_A_PART = 4


@torch.no_grad()
def write_reports(
    model: ReportModel[Any], studies: Sequence[Study], decoding: Decoding
) -> list[str]:
    def write(share: Sequence[Study]) -> list[str]:
        reports: list[str] = []
        with model.device.autocast(), progress("Writing reports", len(share)) as advance:
            for batch in model.write(share, decoding):
                reports += batch
                advance(len(batch))
        return reports

    model.eval()
    if not model.device.sharded:
        return processes.shared_out(studies, write)
    with processes.in_unison():  # reports differ in length, and every process must take each step
        return write(studies)


def part_size(decoding: Decoding) -> int:
    """How many studies are written between two saves of the progress."""
    return _BATCHES_A_PART * decoding.batch_size * processes.count()


def sample_reports(
    model: ReportModel[Any], studies: Sequence[Study], count: int, decoding: Decoding
) -> list[list[str]]:
    """`count` reports for each study."""
    repeated = [study for study in studies for _ in range(count)]
    texts = write_reports(model, repeated, decoding)
    return list(map(list, in_batches(texts, count)))
