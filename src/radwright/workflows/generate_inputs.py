"""The studies that `generate` is given: tables, images, volumes, text and benchmark files."""

import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from radwright.core import processes
from radwright.core.errors import Problems, UserError, shown
from radwright.core.files import StrPath
from radwright.imaging.formats import is_description
from radwright.models.interface import Input
from radwright.studies.limits import MOST_CHARACTERS, check_length
from radwright.studies.sections import split_sections
from radwright.studies.study import Study
from radwright.studies.submissions import read_radsum23, read_rexrank
from radwright.studies.table import StudyTable, read_studies
from radwright.studies.table_files import LIST_SEPARATOR, SUFFIXES
from radwright.workflows.inputs import check_inputs, input_column

STANDARD_INPUT = "-"

_MOST_BYTES = 4 * MOST_CHARACTERS


def read_inputs(
    names: Sequence[str],
    findings: str | Sequence[str | None] | None,
    reads: Input,
    split: str | None,
    image_root: StrPath | None,
) -> list[Study]:
    tables = [name for name in names if Path(name).suffix.lower() in SUFFIXES]
    if split and not tables:
        raise UserError("A split is part of a table, and no input is a table. Drop --split.")
    if image_root and not any(is_rexrank(name, reads) for name in names):
        raise UserError("--image-root is for a ReXrank JSON file, and no input is one. Drop it.")
    if reads != "text" and (findings is not None or STANDARD_INPUT in names):
        raise UserError("This checkpoint reads images, not text. Give it image files or a table.")

    cells = [findings] if isinstance(findings, str) else [] if findings is None else findings
    texts = (cell if isinstance(cell, str) else "" for cell in cells)  # a data frame's gaps
    found = [study_of_report(str(number), text) for number, text in enumerate(texts, 1)]
    for name in names:
        if name in tables:
            found += _rows_of(name, reads, split)
        elif is_rexrank(name, reads):
            found += read_rexrank(name, image_root or Path(name).parent)
        elif reads != "text":
            found.append(Study(name, image_names=tuple(name.split(LIST_SEPARATOR))))
        elif Path(name).suffix.lower() == ".tok":
            found += read_radsum23(name)
        else:  # standard input can be read only once
            found.append(processes.from_first(partial(_study_of_file, name)))

    studies: dict[str, Study] = {}
    problems = Problems(", ".join(tables) or "The input")
    for study in found:
        if studies.setdefault(study.id, study) is not study:
            problems.add("Id in two inputs", "Generate for one at a time.", study.place)
    check_inputs(found, reads, problems)
    problems.raise_if_any()
    return found


def is_rexrank(name: str, reads: Input) -> bool:
    return (
        reads == "xray" and Path(name).suffix.lower() == ".json" and not is_description(Path(name))
    )


def _study_of_file(name: str) -> Study:
    shown_name = "Standard input" if name == STANDARD_INPUT else _shown_path(name)
    try:
        stdin = name == STANDARD_INPUT
        with nullcontext(sys.stdin.buffer) if stdin else Path(name).open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        # What is past the limit may end in half a character. It is refused for its length.
        text = content.decode("utf-8-sig", "ignore" if len(content) > _MOST_BYTES else "strict")
    except OSError as error:
        raise UserError(
            f"Cannot read {shown_name} ({error.strerror}). "
            "Give a text file, a table, or - for standard input. "
            "In Python, pass text as findings=."
        ) from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UserError(
            f"{shown_name} is not UTF-8 text, and this checkpoint reads findings. Save it so."
        )
    study = study_of_report("stdin" if name == STANDARD_INPUT else name, text)
    if not study.findings:
        raise UserError(
            f"{shown_name} has no findings to summarise. Check its text and its headings."
        )
    return study


def _shown_path(name: str) -> str:
    """Findings given in place of a path must not reach the message. pathlib raises on long ones."""
    return name if name.lower().endswith(".txt") or os.path.exists(name) else shown(name)  # noqa: PTH110


def _rows_of(path: StrPath, reads: Input, split: str | None) -> list[Study]:
    table = read_studies(path, [input_column(reads)])
    rows = table.in_split(split)
    return rows if shows_splits(table, split) else [replace(row, split="") for row in rows]


def shows_splits(table: StudyTable, split: str | None) -> bool:
    """Some models treat training rows differently, and a split that was dealt here marks none."""
    return bool(split) or "split" in table.cells.columns


def study_of_report(name: str, report: str) -> Study:
    """Bare findings, or a whole report, whose own impression is never read."""
    check_length(report, name)
    sections = split_sections(report)
    return Study(name, indication=sections["indication"], findings=sections["findings"])
