"""RRG-DPO's Table 1: four X-ray models, each before and after alignment.

Usage: python -m recipes.rrg_dpo TABLE FOLDER [--models NAME...] [--preset paper] [--split test]

It continues from what FOLDER holds, so give each table, preset and seed a folder of its own. With
the paper's preset the scores are the paper's too, as far as their networks can be had.
"""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

import radwright
from radwright.scorecard import Scorecard
from radwright.scorecard.wording import p_value
from radwright.studies.table import read_studies
from radwright.studies.table_files import read_table
from radwright.workflows.evaluate import score_systems
from recipes.common import available, interval, once, predictions, print_table

MODELS = ("r2gen", "ekagen", "promptmrg", "r2gengpt")
SCORES = (
    *("abnormal_f1", "ce_precision", "ce_recall", "ce_f1", "bleu4", "meteor", "rouge_l"),
    *("radgraph_radcliq", "radcliq_2022", "ratescore"),
)

shown = partial(interval, scale=1, digits=3)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--split", default="test")
    asked = parser.parse_args()
    cards = {model: before_and_after(model, asked) for model in asked.models}

    scores = available(SCORES, cards.values())
    rows = [
        [f"{model}, {name}", *(shown(system.scores[score]) for score in scores)]
        for model, card in cards.items()
        for name, system in card.systems.items()
    ]
    print_table(["", *scores], rows)
    rows = [
        [model, *(gain(card, over) for over in ("base", "shuffled_images"))]
        for model, card in cards.items()
    ]
    print_table(["abnormal_f1, aligned", "minus the base", "minus shuffled images"], rows)


def before_and_after(model: str, asked: Namespace) -> Scorecard:
    table, folder = asked.table, asked.folder / model
    choices = {"preset": asked.preset, "seed": asked.seed}
    base = once(folder / "base", partial(radwright.train, table, model=model, **choices))
    align = partial(radwright.align, base, table, method="rrg-dpo", **choices)
    systems = {}
    for checkpoint in (base, once(folder / "aligned", align)):
        written = read_table(predictions(checkpoint, table, asked.split), ("id", "text")).columns
        systems[checkpoint.name] = dict(zip(written["id"], written["text"], strict=True))
    return score_systems(
        systems,
        read_studies(table),
        split=asked.split,
        section="findings",
        shuffled=True,
        from_images=True,
        protocol="rrg-dpo" if asked.preset == "paper" else "default",
    )


def gain(card: Scorecard, over: str) -> str:
    difference = card.differences[over]["abnormal_f1"]
    return f"{shown(difference)}, p {p_value(difference.p_bootstrap)}"


if __name__ == "__main__":
    main()
