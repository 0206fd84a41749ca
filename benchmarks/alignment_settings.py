"""How alignment's settings change the result, from one base model. No test row is read.

Usage: python -m benchmarks.alignment_settings TABLE

A sixth of the training patients join `val`, which is otherwise too small to tell settings apart.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import radwright
from radwright.studies.table import read_studies
from radwright.studies.table_files import write_table

PAPER_WEIGHTS = {"align.beta": 0.3, "align.chosen_weight": 1}
TRIALS: dict[str, dict[str, Any]] = {
    "Defaults": {},
    "All normal pairs kept": {"pairs.normal_share": 1},
    "No normal pairs": {"pairs.normal_share": 0},
    "The paper's β and λ": PAPER_WEIGHTS,
    "The paper's β and λ, all normal pairs": PAPER_WEIGHTS | {"pairs.normal_share": 1},
    "β = 0.03, λ = 1, no normal pairs": {
        "align.beta": 0.03,
        "align.chosen_weight": 1,
        "pairs.normal_share": 0,
    },
    "λ = γ = 0 (DPO)": {"align.chosen_weight": 0, "align.sub_preferred_weight": 0},
    "Learning rate 3e-5": {"align.learning_rate": 3e-5},
}
COLUMNS = ("abnormal_f1", "abnormal_precision", "abnormal_recall", "bleu4", "mean_length")


def write_tuning_table(source: str, path: Path) -> None:
    studies = [study for study in read_studies(source).studies if study.split != "test"]
    moved = set(sorted({study.patient for study in studies})[::6])
    records = [
        {
            "id": study.id,
            "patient_id": study.patient,
            "split": "val" if study.patient in moved else study.split,
            "images": [str(image.absolute()) for image in study.images],
            "findings": study.findings,
        }
        for study in studies
    ]
    write_table(path, records)


def main(source: str) -> None:
    with TemporaryDirectory() as folder:
        table, reports = Path(folder, "studies.csv"), Path(folder, "reports.csv")
        write_tuning_table(source, table)

        def show(name: str, checkpoint: Path) -> None:
            radwright.generate(checkpoint, table, reports, split="val", overwrite=True)
            card = radwright.evaluate(reports, table)
            scores = " | ".join(f"{card.scores[column].value:.3f}" for column in COLUMNS)
            print(f"| {name} | {card.n} | {scores} |", flush=True)

        print(f"| Settings | Studies | {' | '.join(COLUMNS)} |")
        base = radwright.train(table, Path(folder, "base"))
        show("Base", base)
        for number, (name, settings) in enumerate(TRIALS.items()):
            output = Path(folder, str(number))
            show(name, radwright.align(base, table, output, method="rrg-dpo", settings=settings))


if __name__ == "__main__":
    main(sys.argv[1])
