"""What a side or a size belongs to, as far as the words around it tell."""

from collections.abc import Iterable, Sequence

from radwright.labels.faithfulness.knowledge import grounds_of, names_of
from radwright.labels.faithfulness.parsing import Parse
from radwright.labels.faithfulness.statements import Statement

Context = dict[str, float]
"""The words and findings around a detail, each weighted by how close it is."""

_PER_PHRASE = 0.35  # what is left of a word's weight across a comma or a conjunction
_PER_WORD = 0.93
_FINDING = 1.5  # a finding says more than any other word
_GROUND = 1.0
_CLEARLY = 1.15  # how much better a rival must fit before a detail counts as misplaced


def context_at(index: int, parse: Parse, statements: Sequence[Statement]) -> Context:
    def closeness(position: int) -> float:
        phrases = abs(parse.phrases[position] - parse.phrases[index])
        return _PER_PHRASE**phrases * _PER_WORD ** abs(position - index)

    weighted = [(word.key, closeness(at)) for at, word in enumerate(parse.words) if word.key]
    for statement in statements:
        weight = closeness(statement.position)
        weighted += [(f"is {name}", _FINDING * weight) for name in names_of(statement.finding)]
        weighted += [(f"from {name}", _GROUND * weight) for name in grounds_of(statement.finding)]
    return dict(sorted(weighted, key=lambda pair: pair[1]))  # the greatest weight of each


def best_fit(claimed: Context, found: Iterable[Context]) -> float:
    """How well the likeliest of the findings' details fits one of the summary. 0 is not at all."""
    return max((_fit(claimed, context) for context in found), default=0.0)


def fits_clearly_better(rival: float, own: float) -> bool:
    return rival > _CLEARLY * own


def _fit(claimed: Context, found: Context) -> float:
    words = finding = 0.0
    for key, weight in claimed.items():
        relation, _, name = key.rpartition(" ")
        if relation:
            finding = max(finding, weight * found.get(f"is {name}", 0.0))
        else:
            words += weight * found.get(key, 0.0)
    return words + finding
