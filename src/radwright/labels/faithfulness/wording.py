"""What can be told from the words alone, where no finding is known by name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from radwright.labels.faithfulness.flags import Flag
from radwright.labels.faithfulness.parsing import Parse
from radwright.labels.faithfulness.statements import Statement


@dataclass(frozen=True, slots=True)
class Phrase:
    number: int
    words: dict[str, str]
    """By their keys."""
    abnormal: bool

    @property
    def text(self) -> str:
        return " ".join(self.words.values())


def read_phrases(parse: Parse) -> Iterator[Phrase]:
    """The phrases that have something to say."""
    telling = [(index, word.key, word.text) for index, word in enumerate(parse.words) if word.key]
    for number, group in groupby(telling, key=lambda entry: parse.phrases[entry[0]]):
        entries = list(group)
        words = {key: text for _, key, text in entries}
        yield Phrase(number, words, parse.is_abnormal_at(entries[-1][0]))


def unnamed_phrases(parse: Parse, statements: Sequence[Statement]) -> list[Phrase]:
    """The phrases of a summary's sentence that describe the study, yet name no known finding."""
    if parse.foreign or parse.is_sequel or "advice" in parse.traits:
        return []
    named = {parse.phrases[statement.position] for statement in statements}
    return [
        phrase
        for phrase in read_phrases(parse)
        if phrase.number not in named
        # One word of a longer sentence is too little to go by, and "normal" denies nothing by name.
        and (len(phrase.words) > 1 or not parse.states)
        and (phrase.abnormal or parse.has_negation)
    ]


def check_wording(
    parse: Parse, claimed: Sequence[Phrase], found: Sequence[Phrase]
) -> Iterator[Flag]:
    """Flags a phrase that the findings hold only in the opposite sense, or a wholly new one."""
    for phrase in claimed:
        senses = {other.abnormal for other in found if phrase.words.keys() <= other.words.keys()}
        if senses == {not phrase.abnormal}:
            yield Flag("finding", phrase.text if phrase.abnormal else f"no {phrase.text}")
    stated = [phrase for phrase in claimed if phrase.abnormal]
    if stated and not parse.states:
        keys = {key for phrase in stated for key in phrase.words}
        if all(keys.isdisjoint(other.words) for other in found if other.abnormal):
            yield Flag("finding", stated[0].text)
