"""BLEU, both kinds of ROUGE and CIDEr, beside pycocoevalcap and rouge-score.

The pairs are distinct reports. Our time includes tokenising, and pycocoevalcap is handed its tokens
for free. Neither peer has a setting for speed. METEOR is not timed, as both sides run the same Java
program; the tests compare it through the functions here.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from io import StringIO
from typing import Any

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu as CocoBleu
from pycocoevalcap.cider.cider import Cider as CocoCider
from pycocoevalcap.meteor.meteor import Meteor as CocoMeteor
from pycocoevalcap.rouge.rouge import Rouge as CocoRouge
from rouge_score.rouge_scorer import RougeScorer

from benchmarks.corpus import distinct_reports
from benchmarks.timing import Given, Row, timed
from radwright.metrics import METRICS
from radwright.metrics.bootstrap import ROUNDS, resampled_totals
from radwright.metrics.metric import Floats
from radwright.metrics.reports import Reports, as_references, tokenize

PACKAGES = ("numpy", "pycocoevalcap", "rouge-score")
TIMED_METRICS = ("bleu", "rouge_l", "rouge", "cider")
PAIRS = 20_000
STEMMED_ROUGE = {"rouge1": "rouge1", "rouge2": "rouge2", "rouge_l_stemmed": "rougeL"}

Captions = dict[int, list[str]]
Scores = dict[str, tuple[float, Any]]
"""By name: the score of the corpus, and each report's own."""


def unlabelled(texts: Sequence[str]) -> Reports:
    tokens = [list(map(sys.intern, tokenize(text))) for text in texts]
    return Reports(
        texts, texts, tokens, np.zeros((len(texts), 0), bool), np.zeros(len(texts), bool)
    )


def our_counts(
    metrics: Iterable[str], predictions: Sequence[str], references: Sequence[str]
) -> dict[str, Floats]:
    ours, theirs = unlabelled(predictions), as_references(unlabelled(references))
    return {name: METRICS[name]().count(ours, theirs) for name in metrics}


def our_scores(totals: dict[str, Floats]) -> dict[str, Floats]:
    by_metric = (METRICS[name]().score(total) for name, total in totals.items())
    return {name: values for scores in by_metric for name, values in scores.items()}


def captions(texts: Sequence[str]) -> Captions:
    return {row: [" ".join(tokenize(text))] for row, text in enumerate(texts)}


def coco_scores(predictions: Captions, references: Captions) -> Scores:
    with redirect_stdout(StringIO()):
        bleu = zip(*CocoBleu().compute_score(references, predictions), strict=True)
    return {
        **{f"bleu{order}": scores for order, scores in enumerate(bleu, start=1)},
        "rouge_l": CocoRouge().compute_score(references, predictions),
        "cider": CocoCider().compute_score(references, predictions),
    }


def coco_meteor(predictions: Captions, references: Captions) -> Scores:
    return {"meteor": CocoMeteor().compute_score(references, predictions)}


def rouge_scores(predictions: Sequence[str], references: Sequence[str]) -> Scores:
    scorer = RougeScorer(list(STEMMED_ROUGE.values()), use_stemmer=True)
    pairs = list(map(scorer.score, references, predictions))
    each = {name: [pair[kind].fmeasure for pair in pairs] for name, kind in STEMMED_ROUGE.items()}
    return {name: (float(np.mean(values)), values) for name, values in each.items()}


def largest_differences(counts: dict[str, Floats], theirs: Scores) -> dict[str, float]:
    """For each score, over the corpus and every single report."""
    ours = our_scores({name: np.vstack([rows.sum(axis=0), rows]) for name, rows in counts.items()})
    return {name: float(np.abs(ours[name] - np.hstack(theirs[name])).max()) for name in ours}


def measure(given: Given) -> Iterator[Row]:
    """One round, as a second would find our stems remembered."""
    reports = distinct_reports(given.data, 2 * PAIRS)["findings"].to_list()
    texts = reports[:PAIRS], reports[PAIRS:]
    for_coco = list(map(captions, texts))
    ours = timed(lambda: our_counts(TIMED_METRICS, *texts))
    theirs = timed(lambda: coco_scores(*for_coco) | rouge_scores(*texts))
    difference = max(largest_differences(ours.result, theirs.result).values())
    yield Row(
        f"BLEU, ROUGE and CIDEr of {PAIRS:,} distinct pairs",
        ours.seconds,
        "pycocoevalcap and rouge-score",
        theirs.seconds,
        f"No score of the corpus or of a report differs by more than {difference:.0e}; one round",
    )
    patients = list(map(str, range(PAIRS)))
    rounds = timed(lambda: our_scores(resampled_totals(ours.result, patients)))
    yield Row(f"The same with {ROUNDS:,} bootstrap rounds", ours.seconds + rounds.seconds)
