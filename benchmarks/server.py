"""The server with 16 clients and with one, and beside the Python function that it calls.

The X-ray generator has the default size and a clinical decoder, and is trained here on a part of
`cxr`. The summariser is `--summariser`. Each client sends its next request once it has an answer,
and no two requests of a run have the same input. The clients share the server's cores. The Python
function is given one study at a time, with its model loaded.
"""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import httpx2

import radwright
from benchmarks.timing import Given, Row, race, timed
from radwright.studies.study import Study
from radwright.studies.table import read_studies
from radwright.studies.table_files import write_table
from radwright.workflows.generate_inputs import study_of_report
from radwright.workflows.generated import reports_by_id
from radwright.workflows.task import open_checkpoint

PACKAGES = ("torch", "fastapi", "uvicorn")

CLIENTS = 16
REQUESTS = 64
MOST_ROUNDS = 2
TRAINING_STUDIES = 300


def measure(given: Given) -> Iterator[Row]:
    cxr = read_studies(given.data / "cxr" / "studies.csv")
    generator = _train_generator(cxr.in_split("train")[:TRAINING_STUDIES], given.scratch)
    uploads = [Study(s.id, image_names=s.image_names, folder=s.folder) for s in cxr.in_split("val")]
    yield from rows_for("X-rays", generator, uploads[: REQUESTS + 1], given)
    if given.summariser:
        openi = read_studies(given.data / "openi" / "studies.csv").in_split("val")
        texts = dict.fromkeys(study.findings for study in openi if study.findings)
        pasted = [study_of_report(str(n), text) for n, text in enumerate(texts)]
        yield from rows_for("summaries", given.summariser, pasted[: REQUESTS + 1], given)


def rows_for(kind: str, checkpoint: Path, studies: Sequence[Study], given: Given) -> Iterator[Row]:
    """The first study only warms the models up."""
    loaded = open_checkpoint(checkpoint, {})
    with (
        served(checkpoint, "--corrections", given.scratch / kind) as (url, _),
        httpx2.Client(base_url=url, timeout=None, trust_env=False) as client,
    ):

        def over_http(study: Study) -> str:
            files = [("files", (path.name, path.read_bytes())) for path in study.images]
            answer = client.post("/api/drafts", files=files, data={"findings": study.findings})
            return answer.raise_for_status().json()["drafts"][0]["text"]

        def in_python(study: Study) -> str:
            return reports_by_id(loaded, [study], seed=0)[study.id]

        def from_all_clients() -> list[str]:
            with ThreadPoolExecutor(CLIENTS) as clients:
                return list(clients.map(over_http, rest))

        first, *rest = studies
        over_http(first)
        in_python(first)
        contestants = {
            "many": lambda: timed(from_all_clients),
            "one": lambda: timed(lambda: list(map(over_http, rest))),
            "python": lambda: timed(lambda: list(map(in_python, rest))),
        }
        many, one, python = race(contestants, min(given.rounds, MOST_ROUNDS)).values()

    for ours, clients, theirs, peer in (
        (many, f"{CLIENTS} clients", one, "One client"),
        (one, "one client", python, "Python, one study a call"),
    ):
        same = sum(a == b for a, b in zip(ours.result, theirs.result, strict=True))
        rate, words = len(rest) / ours.seconds, len(" ".join(ours.result).split()) / len(rest)
        remark = f"{rate:.1f} a second, {words:.0f} words each, no errors, {same} texts the same"
        yield Row(
            f"Serve {len(rest)} {kind}, {clients}", ours.seconds, peer, theirs.seconds, remark
        )


@contextmanager
def served(
    *arguments: object, log: IO[str] | None = None
) -> Iterator[tuple[str, subprocess.Popen]]:
    """`radwright serve` on a free port: its address, and its process."""
    command = [sys.executable, "-m", "radwright", "serve", "--port=0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server:
        try:
            if not (url := server.stdout.readline().strip()):
                raise subprocess.CalledProcessError(server.wait(), command)
            yield url, server
        finally:
            server.terminate()


def _train_generator(studies: Sequence[Study], scratch: Path) -> Path:
    table = scratch / "studies.csv"
    rows = ({"images": str(s.images[0].resolve()), "findings": s.findings} for s in studies)
    write_table(table, [row | {"split": "train"} for row in rows])
    base = radwright.train(table, scratch / "base", settings={"train.epochs": 15})
    return radwright.align(base, table, scratch / "generator", method="clinical")
