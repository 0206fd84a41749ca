"""A scorecard in words and rounded figures, the same in every format."""

from collections import defaultdict
from dataclasses import dataclass

from radwright.metrics.bootstrap import Estimate
from radwright.metrics.significance import Difference
from radwright.scorecard.card import Scorecard

HEADLINE_SCORE = "abnormal_f1"
LOWER_IS_BETTER = " (lower is better)"

_ROUGE_L = ("ROUGE-L", "Words shared with the true impression.")
SCORE_MEANINGS = {
    HEADLINE_SCORE: ("Abnormal F1", "Recall and precision in one figure."),
    "abnormal_recall": ("Recall", "Of the true findings, the share stated."),
    "abnormal_precision": ("Precision", "Of those stated, the true share."),
    "clinical_errors": ("Errors per report", "Missed plus invented. Lower is better."),
    "unfaithful_rate": ("Unfaithful", "The share flagged. Lower is better."),
    "rouge_l_stemmed": _ROUGE_L,
    "rouge_l": _ROUGE_L,
}
"""The title and the plain meaning of each main score."""
CONTROL_MEANINGS = {
    "commonest_report": "always the commonest report",
    "best_constant": "always the one report that scores best",
    "nearest_report": "copied from the nearest training study",
    "shuffled_images": "the model's report for another study",
}

_SUMMARY_FAULTS = ("clinical_errors", "unfaithful_rate")
_RATES_OF_REFERENCES = ("unfaithful_rate", "prior_rate", "communication_rate")


@dataclass(frozen=True)
class Verdict:
    sentence: str
    difference: Difference


def verdicts(card: Scorecard) -> list[Verdict]:
    """How the headline system fares against each other system and control."""
    found = []
    for score in main_scores(card) if card.summaries else [HEADLINE_SCORE]:
        for other, differences in card.differences.items():
            if score in _SUMMARY_FAULTS and other in card.controls:
                continue  # saying little is the way to have few faults, so that is no contest
            gap = differences[score]
            claim = f"{card.headline} {verb(gap)} {name_label(card, other)} in {score}"
            found.append(Verdict(f"{claim}: {gap.value:+.3f} ({interval(gap)})", gap))
    return found


def verb(gap: Difference) -> str:
    return "beats" if gap.beats else "loses to" if gap.loses else "does not beat"


def main_scores(card: Scorecard) -> list[str]:
    if card.summaries:
        return [_stemmed_rouge_l(card), HEADLINE_SCORE, *_SUMMARY_FAULTS]
    return [HEADLINE_SCORE, "abnormal_recall", "abnormal_precision", "clinical_errors"]


def _stemmed_rouge_l(card: Scorecard) -> str:
    """Summaries always have this variant, which one protocol calls plain `rouge_l`."""
    return "rouge_l_stemmed" if "rouge_l_stemmed" in card.scores else "rouge_l"


def name_label(card: Scorecard, name: str) -> str:
    """A system or control as people read it. In JSON, the shuffled control has one name."""
    return f"shuffled_{card.shuffled}" if card.shuffled and name == "shuffled_images" else name


def figure(value: float, score: str = "") -> str:
    return f"{value:.1f}" if score == "mean_length" else f"{value:.3f}"


def interval(estimate: Estimate, score: str = "") -> str:
    return f"{figure(estimate.low, score)} to {figure(estimate.high, score)}"


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def per_report_test(gap: Difference) -> str:
    """One cell, so that no layout parts the p-value from the difference that it tests."""
    if gap.mean_per_report is None:
        return ""
    return f"{gap.mean_per_report:+.3f} ({p_value(gap.p_wilcoxon)})"


def score_label(card: Scorecard, score: str) -> str:
    return score + LOWER_IS_BETTER if card.scales[score].better == "lower" else score


def one_line(text: str) -> str:
    """Without the line breaks and control codes by which a user's text could break a layout."""
    return "".join(mark if mark.isprintable() else " " for mark in text)


def unavailable(card: Scorecard) -> list[str]:
    scores_of_remedy = defaultdict(list)
    for score, remedy in card.unavailable.items():
        scores_of_remedy[remedy].append(score)
    return [f"Unavailable: {', '.join(names)}. {why}" for why, names in scores_of_remedy.items()]


def extent(card: Scorecard) -> str:
    scored = f"{card.n:,} {'study' if card.n == 1 else 'studies'} scored"
    wanted = "findings or an impression" if card.summaries else "a reference"
    return f"{scored}, {card.skipped:,} skipped for want of {wanted}" if card.skipped else scored


def footnotes(card: Scorecard) -> list[str]:
    lines = [
        f"{control} always states: {', '.join(findings) or 'no abnormal finding'}."
        for control, findings in card.constant_findings.items()
    ]
    if card.references:
        lines.append(
            f"The references have a mean_length of {card.references.mean_length:.1f} words "
            f"and a distinct_share of {figure(card.references.distinct_share)}."
        )
        lines += [
            f"The references' own {score} is {figure(own.value)} ({interval(own)})."
            for score, own in card.references.scores.items()
            if score in _RATES_OF_REFERENCES
        ]
    if card.summaries:
        rouge_l = _stemmed_rouge_l(card)
        lines.append(f"{rouge_l} is ROUGE-L as in summarisation papers: F1 on stemmed words.")
    return lines
