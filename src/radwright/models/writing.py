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
