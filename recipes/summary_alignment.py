"""What alignment does to a summariser's clinical errors, over several seeds.

Usage: python -m recipes.summary_alignment OPENI_FOLDER RUN_FOLDER [--seeds 3] [--split test]

RUN_FOLDER is that of `radwright run` on the folder's studies.csv, and gives seed 0. Its base model
is aligned again with each other seed, which draws other pairs and another order. The interval
resamples studies, so it holds none of the variation in training a base model.
"""

from argparse import ArgumentParser
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

import radwright
from radwright.labels import load_labeler, positive
from radwright.metrics.bootstrap import Estimate, resampled_totals
from recipes.common import interval, mark, once, predictions, print_table

SCORES = ("clinical_errors", "mesh_errors", "rouge_l_stemmed", "unfaithful_rate")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("openi", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", default="test")
    asked = parser.parse_args()
    table, base = asked.openi / "studies.csv", asked.run / "base"

    run_mark = mark(asked.run / "aligned" / "radwright.json", table)
    aligned = [asked.run / "aligned"] + [
        once(
            asked.run / f"aligned-{seed}-{run_mark}",
            partial(radwright.align, base, table, seed=seed),
        )
        for seed in range(1, asked.seeds)
    ]
    before, *afters = (
        each_report(predictions(checkpoint, table, asked.split), asked.openi)
        for checkpoint in (base, *aligned)
    )
    systems = {"Base": before} | {f"Seed {seed}": after for seed, after in enumerate(afters)}
    systems["Mean of seeds"] = np.mean(afters, axis=0)

    # Studies are resampled, and every system gets the same ones. Open-i has one study a patient.
    totals = resampled_totals(systems, list(map(str, range(len(before)))))
    rows = [[name, *cells(rounds[0], len(before))] for name, rounds in totals.items()]
    start, end = totals["Base"], totals["Mean of seeds"]
    changes = np.hstack([end[:, :2] / start[:, :2] - 1, (end - start)[:, 2:] / len(before)])
    rows.append(["Change, %; points", *(interval(Estimate.from_rounds(c)) for c in changes.T)])
    print_table(["", *SCORES], rows)


def each_report(written: Path, openi: Path) -> NDArray[np.float64]:
    """[studies, SCORES]"""
    card = radwright.evaluate(written, openi / "studies.csv", section="impression")
    ids, scores = card.report_scores.ids, card.report_scores.systems[card.headline]
    scores = scores | {"mesh_errors": mesh_errors(written, openi / "mesh_labels.csv", ids)}
    return np.column_stack([scores[name] for name in SCORES])


def mesh_errors(written: Path, mesh: Path, ids: Sequence[str]) -> NDArray[np.float64]:
    """The coding covers the findings too, so even a true impression misses some of it."""
    rows = pl.DataFrame({"id": ids})
    for path in (written, mesh):
        rows = rows.join(pl.read_csv(path), on="id", how="left", maintain_order="left")
    labeler = load_labeler(labels="openi")
    stated = positive(labeler.label(rows["text"].fill_null("").to_list()))
    coded = rows.select(labeler.findings).cast(pl.Float64).to_numpy()
    return np.nansum(abs(stated - coded), axis=1)  # a study that was not coded has no errors


def cells(totals: NDArray[np.float64], count: int) -> list[str]:
    return [*(f"{n:.4g}" for n in totals[:2]), *(f"{100 * n / count:.1f}" for n in totals[2:])]


if __name__ == "__main__":
    main()
