"""Synthetic chest X-rays and CTs whose findings are drawn in the pixels, with reports to match."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from radwright.core.files import atomic
from radwright.core.progress import progress
from radwright.imaging.phantoms import ct, xray
from radwright.imaging.phantoms.case import Case, random_case
from radwright.imaging.phantoms.report import Wording
from radwright.studies.table_files import write_table

_SPLIT_OF_TENTH = ["train"] * 7 + ["val"] + ["test"] * 2


class _Kind(NamedTuple):
    prevalence: Mapping[str, float]
    wording: Wording
    save: Callable[[Path, Case, np.random.Generator], None]
    suffix: str


def write_phantoms(folder: Path, count: int, seed: int) -> Path:
    """Write `count` X-ray studies, one a patient, and return the path of their table."""
    return _write(_Kind(xray.PREVALENCE, xray.WORDING, xray.save, ".png"), folder, count, seed)


def write_ct_phantoms(folder: Path, count: int, seed: int) -> Path:
    """Write `count` CT studies, one a patient, and return the path of their table."""
    return _write(_Kind(ct.PREVALENCE, ct.WORDING, ct.save, ".nii"), folder, count, seed)


def _write(kind: _Kind, folder: Path, count: int, seed: int) -> Path:
    rng = np.random.default_rng(seed)
    records = []
    with atomic(folder) as draft, progress("Drawing phantoms", count) as advance:
        (draft / "images").mkdir(parents=True)
        for number in range(count):
            name, case = f"{number + 1:04}", random_case(kind.prevalence, rng)
            image = f"images/{name}{kind.suffix}"
            kind.save(draft / image, case, rng)
            records.append(
                {
                    "id": name,
                    "patient_id": name,
                    "split": _SPLIT_OF_TENTH[number % 10],
                    "images": image,
                    "findings": kind.wording.describe(case, rng),
                    "true_labels": list(case) or ["No Finding"],
                }
            )
            advance(1)
        write_table(draft / "studies.csv", records)
    return folder / "studies.csv"
