"""Preference pairs as cases. What is missed, invented and removed is the pairs' own record."""

from collections.abc import Mapping, Sequence

import numpy as np

from radwright.labels import Labeler
from radwright.labels.revision import Sentence, read_sentences
from radwright.preferences.pair import Pair
from radwright.scorecard.pages.cases import Case, Casebook, Passage, Tag
from radwright.scorecard.pages.errors import KINDS, MOST_CASES, Errors
from radwright.scorecard.pages.marking import contradictions, marked, tags, unmarked


def pair_cases(pairs: Sequence[Pair], labeler: Labeler, summarised: Mapping[str, str]) -> Casebook:
    """`summarised` holds the findings by id, if the pairs are a summariser's."""
    errors = _errors(pairs)
    rows = errors.worst_rows(MOST_CASES)
    texts = [text for row in rows for text in (pairs[row].chosen, pairs[row].rejected)]
    sentences = dict(zip(texts, read_sentences(texts, labeler), strict=True))
    cases = []
    for row in rows:
        pair = pairs[row]
        given = [Passage("Findings", unmarked(summarised[pair.id]))] if summarised else []
        cases.append(Case(row, pair.id, [*given, *_passages(pair, sentences)]))
    return Casebook(errors, cases)


def _errors(pairs: Sequence[Pair]) -> Errors:
    findings = sorted({name for pair in pairs for name in (*pair.missed, *pair.invented)})
    made = np.zeros((len(pairs), 1, len(findings), len(KINDS)), np.bool_)
    for row, pair in enumerate(pairs):
        for kind, names in enumerate((pair.missed, pair.invented)):
            for name in names:
                made[row, 0, findings.index(name), kind] = True
    return Errors(["rejected"], findings, made)


def _passages(pair: Pair, sentences: Mapping[str, Sequence[Sentence]]) -> list[Passage]:
    missed, invented = set(pair.missed), set(pair.invented)

    def left_unsaid(sentence: Sentence) -> list[Tag]:
        return tags("missed", sentence.stated & missed)

    def removal(sentence: Sentence) -> list[Tag]:
        if sentence.text not in pair.removed_sentences:
            return []
        return [Tag("removed"), *contradictions(sentence, missed, invented)]

    return [
        Passage("Chosen", marked(pair.chosen, sentences[pair.chosen], left_unsaid)),
        Passage(
            "Rejected",
            marked(pair.rejected, sentences[pair.rejected], removal),
            tags("missed", missed) + tags("invented", invented),
            f"the report of {pair.rejected_id}" if pair.rejected_id else "",
        ),
        Passage("Sub-preferred", unmarked(pair.sub_preferred), remark="what is not removed"),
    ]
