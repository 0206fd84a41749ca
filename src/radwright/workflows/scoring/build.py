"""From checked predictions to a scorecard: the scores, the controls and their differences."""

from collections.abc import Mapping, Sequence

from radwright.metrics.bootstrap import Estimate
from radwright.metrics.controls import best_constant_report, commonest_report
from radwright.metrics.length import word_counts
from radwright.metrics.panel import Counts, Scores
from radwright.metrics.reports import Reports
from radwright.metrics.scorer import Scorer
from radwright.metrics.significance import Difference, paired_difference
from radwright.scorecard.card import (
    Group,
    ReferenceStyle,
    ReportScores,
    Result,
    Scorecard,
    Shuffled,
)
from radwright.studies.study import Study
from radwright.studies.table import StudyTable
from radwright.workflows.scoring.notes import Groups, scoring_notes
from radwright.workflows.scoring.summaries import MOST_SEARCHED, Precedents

CONTROLS = ("commonest_report", "best_constant", "nearest_report", "shuffled_images")


def build_scorecard(
    written: Mapping[str, Reports],
    table: StudyTable,
    scorer: Scorer,
    *,
    skipped: int,
    groups: Groups,
    shuffled: Shuffled | None,
    notes: Sequence[str],
) -> Scorecard:
    """`written` holds each system's reports for the scorer's studies."""
    ids = [study.id for study in scorer.studies]
    systems = list(written)
    headline = systems[-1]
    section = scorer.truth.section
    training = [study for study in table.studies if study.split == "train" and study.text(section)]
    precedents = Precedents(training, scorer.studies) if scorer.summaries else None
    if precedents is not None:
        groups = {**groups, **precedents.subsets(scorer.references)}
    notes = [*notes, *scoring_notes(written, table, scorer, groups)]

    constants = _constant_controls(training, scorer, notes)
    reports = {**written, **constants}
    if precedents is not None:
        reports |= _nearest_control(precedents, constants, scorer, notes)
    counts = {name: scorer.count(theirs) for name, theirs in reports.items()}
    if shuffled and len(ids) > 1:
        reports["shuffled_images"] = written[headline]
        counts["shuffled_images"] = scorer.count_shuffled(written[headline])
    elif shuffled:
        notes.append(f"There is no shuffled_{shuffled} control: it takes two studies or more.")
        shuffled = None

    rounds = scorer.resample(counts)
    results = {name: Result(_estimates(rounds[name]), _distinct(reports[name])) for name in reports}
    each = {name: scorer.panel.score_each(counts[name]) for name in systems}
    return Scorecard(
        n=len(ids),
        signature=scorer.signature,
        summaries=scorer.summaries,
        systems={name: results[name] for name in systems},
        controls={name: results[name] for name in results if name not in systems},
        scales=scorer.panel.scales,
        unavailable=scorer.panel.unavailable,
        differences=_differences(headline, rounds, each, scorer),
        groups={
            column: {v: _group(systems, counts, rows, scorer) for v, rows in values.items()}
            for column, values in groups.items()
        },
        findings={name: scorer.outcomes_by_finding(theirs) for name, theirs in written.items()},
        sides={name: scorer.sides_by_finding(theirs) for name, theirs in written.items()},
        constant_findings={name: _stated(theirs, scorer) for name, theirs in constants.items()},
        shuffled=shuffled,
        references=_style(scorer) if scorer.has_reference_text else None,
        skipped=skipped,
        notes=notes,
        report_scores=ReportScores(ids, each),
    )


def _constant_controls(
    training: Sequence[Study], scorer: Scorer, notes: list[str]
) -> dict[str, Reports]:
    """The controls that give every study one report. Why any is absent is added to `notes`."""
    if not training:
        notes.append("There are no constant controls: the table has no training reports.")
        return {}
    texts = {"commonest_report": commonest_report(training, scorer.truth.section)}
    if best := best_constant_report(training, scorer.truth):
        texts["best_constant"] = best
    else:
        notes.append("There is no best_constant control: no training study is abnormal.")
    return {name: scorer.read([text] * len(scorer.studies)) for name, text in texts.items()}


def _nearest_control(
    precedents: Precedents, constants: Mapping[str, Reports], scorer: Scorer, notes: list[str]
) -> dict[str, Reports]:
    """The control that copies an impression, or gives the commonest where there is none to copy."""
    if not len(precedents):
        notes.append("There is no nearest_report control: no training study has both sections.")
        return {}
    if len(precedents) > MOST_SEARCHED:
        notes.append(
            f"nearest_report searched {MOST_SEARCHED:,} of {len(precedents):,} training studies, "
            "and those with the same findings. Searching all might score higher."
        )
    commonest = constants["commonest_report"].originals[0]
    texts = [impression or commonest for impression in precedents.nearest_impressions()]
    return {"nearest_report": scorer.read(texts)}


def _estimates(rounds: Scores) -> dict[str, Estimate]:
    return {name: Estimate.from_rounds(values) for name, values in rounds.items()}


def _group(
    systems: Sequence[str], counts: Mapping[str, Counts], rows: list[int], scorer: Scorer
) -> Group:
    rounds = scorer.resample(counts, rows)
    return Group(
        n=len(rows),
        systems={name: _estimates(rounds[name]) for name in systems},
        controls={name: _estimates(rounds[name]) for name in rounds if name not in systems},
        differences=_differences(systems[-1], rounds, {}, scorer),
    )


def _differences(
    ours: str, rounds: Mapping[str, Scores], each: Mapping[str, Scores], scorer: Scorer
) -> dict[str, dict[str, Difference]]:
    return {name: _minus(ours, name, rounds, each, scorer) for name in rounds if name != ours}


def _minus(
    ours: str, theirs: str, rounds: Mapping[str, Scores], each: Mapping[str, Scores], scorer: Scorer
) -> dict[str, Difference]:
    paired = {name: (each[ours][name], values) for name, values in each.get(theirs, {}).items()}
    return {
        name: paired_difference(rounds[ours][name], rounds[theirs][name], scale, paired.get(name))
        for name, scale in scorer.panel.scales.items()
        if scale.better
    }


def _stated(reports: Reports, scorer: Scorer) -> list[str]:
    outcomes = scorer.outcomes_by_finding(reports)
    return [finding for finding, times in outcomes.items() if times["found"] or times["invented"]]


def _style(scorer: Scorer) -> ReferenceStyle:
    return ReferenceStyle(
        mean_length=float(word_counts(scorer.references).mean()),
        distinct_share=_distinct(scorer.references),
        scores=_estimates(scorer.resample_references()),
    )


def _distinct(reports: Reports) -> float:
    return len(reports.repeats()) / len(reports)
