"""`radwright pairs` on as many training reports as the paper has, all distinct.

The command is timed once, as a whole process. The search is then timed alone, for every report,
and checked on a sample against brute force with the same exclusions; a neighbour that ties with
the last true one counts. FAISS's flat index gets that sample in one batch, where it is quickest,
and is spared the exclusions. Its time, and the sentence encoder's, are scaled to the full size.
"""

from collections.abc import Iterator, Sequence

import faiss
import numpy as np
import polars as pl

from benchmarks.corpus import distinct_reports
from benchmarks.timing import Given, Row, timed, timed_process
from radwright.preferences.candidates import ReportPool
from radwright.preferences.curation import PairSettings
from radwright.retrieval.cells import NOBODY, Rows
from radwright.retrieval.embedders import Vectors, embed
from radwright.studies.study import Study
from radwright.studies.table import read_studies

PACKAGES = ("numpy", "faiss-cpu", "torch", "transformers")
REPORTS, SAMPLE, ENCODED = 270_790, 8192, 2048
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
COUNT = PairSettings().candidates


def measure(given: Given) -> Iterator[Row]:
    table, output = given.scratch / "studies.csv", given.scratch / "pairs.jsonl"
    distinct_reports(given.data, REPORTS).with_columns(split=pl.lit("train")).write_csv(table)
    command = timed_process(["-m", "radwright", "pairs", table, "-o", output])
    written = output.read_bytes().count(b"\n")
    yield Row(
        f"`pairs` on {REPORTS:,} distinct reports, as a whole process",
        command.seconds,
        remark=f"{command.result:.1f} GB at most; {written:,} pairs; one round",
    )
    studies = read_studies(table).studies
    yield search(studies)
    yield encoding([study.findings for study in studies[:ENCODED]])


def search(studies: Sequence[Study]) -> Row:
    pool = ReportPool(studies, "findings")
    vectors = embed(pool.texts, "lexical", {})
    ours = timed(lambda: pool.nearest(vectors, COUNT))

    sample = np.random.default_rng(1).choice(len(vectors), SAMPLE, replace=False)
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    flat = timed(lambda: index.search(vectors[sample], COUNT + 1))
    patients = np.unique([study.patient for study in studies], return_inverse=True)[1]
    return Row(
        f"Its search alone: {COUNT} neighbours for each report",
        ours.seconds,
        f"FAISS flat, extrapolated from {SAMPLE:,} queries",
        flat.seconds * len(vectors) / SAMPLE,
        f"{recall(ours.result, vectors, patients, sample):.2%} of their exact neighbours",
    )


def recall(found: Rows, vectors: Vectors, patients: Rows, sample: Rows) -> float:
    right = 0
    for queries in np.array_split(sample, len(sample) // 128 + 1):
        likeness = vectors[queries] @ vectors.T
        likeness[patients[queries, None] == patients] = -np.inf
        last = np.partition(likeness, -COUNT, axis=1)[:, [-COUNT]]
        ours = np.take_along_axis(likeness, found[queries], axis=1)
        right += int(((ours >= last - 1e-6) & (found[queries] != NOBODY)).sum())
    return right / (len(sample) * COUNT)


def encoding(texts: Sequence[str]) -> Row:
    embed(["Downloaded and imported."], ENCODER, {})
    loading = timed(lambda: embed(["Loaded."], ENCODER, {})).seconds
    seconds = timed(lambda: embed(texts, ENCODER, {})).seconds - loading
    return Row(
        f"Embedding {len(texts):,} of them with all-MiniLM-L6-v2",
        seconds,
        remark=f"Extrapolated to {REPORTS:,}: {seconds * REPORTS / len(texts) / 60:.0f} minutes, "
        "before the search",
    )
