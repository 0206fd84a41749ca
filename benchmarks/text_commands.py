"""The commands that need no model, at a usual size and at ten times that.

Each runs as a whole process, and as a Python function in a new process that has imported it.
The reports are distinct. A fifth of a table is scored, against the reports of its
neighbouring rows, and the rest is the training split. The larger size gets one round.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import polars as pl

import radwright
from benchmarks.corpus import distinct_reports
from benchmarks.import_speed import write_download
from benchmarks.timing import Given, Row, Timing, race, timed, timed_process
from radwright.core.progress import console

PACKAGES = ("numpy", "typer")
STUDIES, IMPORTED, SCALE = 3000, 1000, 10
HELP_ROUNDS = 9


@dataclass(frozen=True)
class Job:
    work: str
    command: list[object]
    function: str
    arguments: list[object]
    keywords: dict[str, object]


def measure(given: Given) -> Iterator[Row]:
    asking = partial(timed_process, ["-m", "radwright", "--help"])
    yield Row("`radwright --help`", race({"help": asking}, HELP_ROUNDS)["help"].seconds)

    reports = distinct_reports(given.data, SCALE * STUDIES)
    usual_jobs = jobs(reports.head(STUDIES), IMPORTED, given.scratch / "usual")
    large_jobs = jobs(reports, SCALE * IMPORTED, given.scratch / "large")
    for usual, large in zip(usual_jobs, large_jobs, strict=True):
        for way, run in (("command", as_command), ("function", as_function)):
            seconds = race({way: partial(run, usual)}, given.rounds)[way].seconds
            longer = run(large).seconds
            remark = f"{SCALE}× the input: {longer:.1f} s, {longer / seconds:.1f}× as long"
            yield Row(f"{usual.work}, as a {way}", seconds, remark=remark)


def jobs(reports: pl.DataFrame, imported: int, folder: Path) -> list[Job]:
    folder.mkdir()
    table, first, second, written = (folder / f"{name}.csv" for name in ("table", "a", "b", "out"))
    scored = len(reports) // 5
    split = pl.when(pl.row_index() < scored).then(pl.lit("test")).otherwise(pl.lit("train"))
    # The split joins the name, as one patient would otherwise straddle the two.
    reports.with_columns(split=split, patient_id=split + pl.col("patient_id")).write_csv(table)
    for path, shift in ((first, -1), (second, -2)):
        reports.select("id", text=pl.col("findings").shift(shift)).head(scored).write_csv(path)
    images, texts = folder / "jpg", folder / "text"
    write_download(images, texts, reports.head(imported))

    output, keywords = ["-o", written, "--overwrite"], {"output": written, "overwrite": True}
    return [
        Job(
            f"`label`: {len(reports):,} reports",
            ["label", table, *output],
            "label",
            [table],
            keywords,
        ),
        Job(
            f"`pairs`: {len(reports) - scored:,} training reports",
            ["pairs", table, *output],
            "pairs",
            [table],
            keywords,
        ),
        Job(
            f"`evaluate`: {scored:,} reports",
            ["evaluate", first, table],
            "evaluate",
            [first, table],
            {},
        ),
        Job(
            f"`compare`: two files of {scored:,} reports",
            ["compare", first, second, "--against", table],
            "compare",
            [[first, second], table],
            {},
        ),
        Job(
            f"`import mimic-cxr`: {imported:,} reports",
            ["import", "mimic-cxr", images, "--reports", texts, *output],
            "import_studies",
            ["mimic-cxr", images],
            {"reports": texts, **keywords},
        ),
    ]


def as_command(job: Job) -> Timing:
    return timed_process(["-m", "radwright", *job.command])


def as_function(job: Job) -> Timing:
    """A process remembers the sentences and words that it has read, so each call gets its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return Timing(pool.submit(_seconds_of_call, job).result(), None)


def _seconds_of_call(job: Job) -> float:
    console.quiet = True
    function = getattr(radwright, job.function)
    return timed(lambda: function(*job.arguments, **job.keywords)).seconds
