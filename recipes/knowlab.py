"""KnowLab's Tables 3 and 4: a broad corpus first, then the target, with and without freezing.

Usage: python -m recipes.knowlab BROAD.csv TARGET.csv FOLDER [--models NAME...] [--quick STUDIES]

Without --quick this is the paper's preset, which wants a GPU. With it, each stage is one epoch
over at most that many studies, with a rate and a batch that suit so few, and decoding is in int8.
"""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import polars as pl

import radwright
from radwright.scorecard import Scorecard
from recipes.common import available, interval, mark, once, predictions, print_table

SCORES = ("bleu4", "rouge_l", "bertscore", "chexbert_f1_micro_5", "radgraph_partial", "abnormal_f1")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for name in ("broad", "target", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--models", nargs="+", default=["facebook/bart-base", "google-t5/t5-base"])
    parser.add_argument("--quick", type=int, metavar="STUDIES")
    parser.add_argument("--split", default="test")
    asked = parser.parse_args()

    variant = f"{asked.quick or 'paper'}-{mark(asked.broad, asked.target)}"
    broad_cards, target_cards, gains = {}, {}, []
    for model in asked.models:
        name = Path(model).name
        first, systems = train_all(
            model, asked.broad, asked.target, asked.folder / f"{name}-{variant}", asked.quick
        )
        written = predictions(first, asked.broad, asked.split)
        broad_cards[name] = radwright.evaluate(written, asked.broad, protocol="radsum23")
        baseline = predictions(systems["one stage"], asked.target, asked.split)
        for label, checkpoint in systems.items():
            written = predictions(checkpoint, asked.target, asked.split)
            if written == baseline:
                card, gain = radwright.evaluate(written, asked.target, protocol="radsum23"), ""
            else:
                card = radwright.compare([baseline, written], asked.target, protocol="radsum23")
                gain = interval(card.differences[baseline.stem]["rouge_l"])
            target_cards[f"{name}, {label}"] = card
            gains.append(gain)

    print("Table 3: the broad corpus\n")
    print_table(*grid(broad_cards))
    print("Table 4: the target corpus\n")
    header, rows = grid(target_cards)
    with_gains = [[*row, gain] for row, gain in zip(rows, gains, strict=True)]
    print_table([*header, "rouge_l − one stage's"], with_gains)


def train_all(
    model: str, broad: Path, target: Path, folder: Path, quick: int | None
) -> tuple[Path, dict[str, Path]]:
    """Stage one, and the three systems for the target. Both second stages start from that one."""
    settings: dict[str, Any] = {}
    if quick:
        broad, target = (
            training_sample(table, folder / f"{name}.csv", quick)
            for name, table in {"broad": broad, "target": target}.items()
        )
        rate = 1e-3 if "t5" in model.lower() else 1e-4
        settings = {"train.epochs": 1, "train.learning_rate": rate, "train.batch_size": 8}
        settings |= {"model.unseen_token_step": 32, "decoding.quantise": True}

    def trained(name: str, start: str | Path, table: Path, frozen: int = 0) -> Path:
        changes = settings | {"train.freeze_last": frozen}
        return once(
            folder / name,
            lambda path: radwright.train(
                table, path, model=start, preset="paper", settings=changes
            ),
        )

    first = trained("first-stage", model, broad)
    return first, {
        "one stage": trained("one-stage", model, target),
        "two stages": trained("two-stages", first, target),
        "two stages, frozen": trained("two-stages-frozen", first, target, frozen=2),
    }


def training_sample(table: Path, path: Path, count: int) -> Path:
    """With one epoch there is nothing for val rows to choose, so there are none."""
    rows = pl.read_csv(table, infer_schema=False).drop_nulls(["findings", "impression"])
    path.parent.mkdir(parents=True, exist_ok=True)
    rows.filter(split="train").sample(fraction=1, shuffle=True, seed=0).head(count).write_csv(path)
    return path


def grid(cards: dict[str, Scorecard]) -> tuple[list[str], list[list[str]]]:
    names = available(SCORES, cards.values())
    rows = [[label, *(interval(card.scores[n]) for n in names)] for label, card in cards.items()]
    return ["Model", *names], rows


if __name__ == "__main__":
    main()
