"""Reports for any number of studies."""

from collections.abc import Sequence
from typing import Any

import torch

from radwright.core.progress import progress
from radwright.models.decoding import Decoding
from radwright.models.interface import ReportModel
from radwright.studies.study import Study


@torch.no_grad()
def write_reports(
    model: ReportModel[Any], studies: Sequence[Study], decoding: Decoding
) -> list[str]:
    model.eval()
    reports: list[str] = []
    with model.device.autocast(), progress("Writing reports", len(studies)) as advance:
        for batch in model.write(studies, decoding):
            reports += batch
            advance(len(batch))
    return reports


def sample_reports(
    model: ReportModel[Any], studies: Sequence[Study], count: int, decoding: Decoding
) -> list[list[str]]:
    """`count` reports for each study."""
    repeated = [study for study in studies for _ in range(count)]
    texts = write_reports(model, repeated, decoding)
    return [texts[start : start + count] for start in range(0, len(texts), count)]
