"""A scorecard's tables as plain text cells, which each format lays out and escapes."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from radwright.metrics.bootstrap import Estimate
from radwright.metrics.clinical import OUTCOMES
from radwright.scorecard.card import BY_FINDINGS, BY_IMPRESSION, Scorecard
from radwright.scorecard.wording import (
    figure,
    interval,
    main_scores,
    name_label,
    p_value,
    per_report_test,
    score_label,
)

_BRIEF_SCORES = (
    "abnormal_f1",
    "abnormal_precision",
    "abnormal_recall",
    "ce_f1",
    "bleu4",
    "rouge_l",
    "mean_length",
    "distinct_share",
)
_SUBSETS = {BY_IMPRESSION: "{} studies", BY_FINDINGS: "{} findings"}


@dataclass(frozen=True)
class Grid:
    title: str
    header: list[str]
    rows: list[list[str]]
    """The first cell of each names it."""


def all_grids(card: Scorecard, intervals_of: Collection[str]) -> list[Grid]:
    subsets = [_summary_grid(card)] if card.summaries else []
    return [_scores(card, intervals_of), *subsets, *detail_grids(card)]


def brief_grid(card: Scorecard) -> Grid:
    if card.summaries:
        return _summary_grid(card)
    grid = _scores(card, intervals_of=())
    return replace(grid, rows=[row for row in grid.rows if row[0] in _BRIEF_SCORES])


def detail_grids(card: Scorecard) -> list[Grid]:
    return [*_findings(card), *_groups(card), *_differences(card)]


def summary_parts(card: Scorecard) -> dict[str, Mapping[str, Mapping[str, Estimate]]]:
    """By title, the scores of each system and control on all studies and on each subset."""
    everyone = card.systems | card.controls
    return {
        f"all studies ({card.n:,})": {name: result.scores for name, result in everyone.items()},
        **{
            f"{title.format(value)} ({group.n:,})": group.systems | group.controls
            for by, title in _SUBSETS.items()
            for value, group in card.groups.get(by, {}).items()
        },
    }


def _summary_grid(card: Scorecard) -> Grid:
    names = [name_label(card, name) for name in card.systems | card.controls]
    rows = []
    for title, results in summary_parts(card).items():
        rows.append([title, *("" for _ in names)])
        rows += [
            [f"  {score_label(card, score)}", *(figure(r[score].value) for r in results.values())]
            for score in main_scores(card)
        ]
    return Grid("Summaries", ["score", *names], rows)


def _differences(card: Scorecard) -> Iterator[Grid]:
    header = ["score", "difference", "95% interval", "p bootstrap", "mean per report (p Wilcoxon)"]
    for other in list(card.systems)[:-1]:
        rows = [
            [
                score_label(card, score),
                f"{gap.value:+.3f}",
                interval(gap),
                p_value(gap.p_bootstrap),
                per_report_test(gap),
            ]
            for score, gap in card.differences[other].items()
        ]
        yield Grid(f"{card.headline} minus {other}", header, rows)


def _groups(card: Scorecard) -> Iterator[Grid]:
    for column, groups in card.groups.items():
        if column in _SUBSETS:
            continue
        for system in card.systems:
            rows = [["studies", *(f"{group.n:,}" for group in groups.values())]]
            for score in card.scores:
                estimates = (group.systems[system][score] for group in groups.values())
                cells = (f"{figure(e.value, score)} ({interval(e, score)})" for e in estimates)
                rows.append([score_label(card, score), *cells])
            yield Grid(f"{system} by {column}", ["score", *groups], rows)


def _scores(card: Scorecard, intervals_of: Collection[str]) -> Grid:
    columns = [["score", *(score_label(card, score) for score in card.scores), "distinct_share"]]
    for name, result in (card.systems | card.controls).items():
        scores = result.scores.items()
        values = (figure(estimate.value, score) for score, estimate in scores)
        columns.append([name_label(card, name), *values, figure(result.distinct_share)])
        if name in intervals_of:
            columns.append(["95% interval", *(interval(e, score) for score, e in scores), ""])
    header, *rows = map(list, zip(*columns, strict=True))
    return Grid("Scores", header, rows)


def _findings(card: Scorecard) -> Iterator[Grid]:
    for system, findings in card.findings.items():
        sides = {
            name: f"{n['wrong']:,} of {n['compared']:,}" for name, n in card.sides[system].items()
        }
        header = ["finding", *OUTCOMES, *(["wrong side"] if sides else [])]
        rows = [
            [name, *(f"{n:,}" for n in counts.values()), sides.get(name, "")][: len(header)]
            for name, counts in findings.items()
        ]
        if rows:
            yield Grid(f"{system} by finding", header, rows)
