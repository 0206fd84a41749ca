"""What is known of a text. Each distinct sentence is read once, and only as far as needed."""

from functools import cached_property, lru_cache

from radwright.labels.builtin.history import without_history
from radwright.labels.faithfulness.measurements import Measurement, read_measurements
from radwright.labels.faithfulness.parsing import parse
from radwright.labels.faithfulness.sides import Side, read_sides
from radwright.labels.faithfulness.statements import read_statements
from radwright.labels.faithfulness.verdicts import Verdict, read_verdicts
from radwright.labels.faithfulness.wording import Phrase, read_phrases, unnamed_phrases
from radwright.labels.interface import ABSENT
from radwright.studies.sentences import split_sentences

_REMEMBERED_SENTENCES = 2**14
_REMEMBERED_TEXTS = 2**11


class Sentence:
    def __init__(self, text: str) -> None:
        self.parse = parse(text)
        self.statements = list(read_statements(self.parse))

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return list(read_verdicts(self.parse, self.statements))

    @cached_property
    def sides(self) -> list[Side]:
        return list(read_sides(self.parse, self.statements))

    @cached_property
    def measurements(self) -> list[Measurement]:
        return list(read_measurements(self.parse, self.statements))

    @cached_property
    def phrases(self) -> list[Phrase]:
        return list(read_phrases(self.parse))

    @cached_property
    def unnamed_phrases(self) -> list[Phrase]:
        return unnamed_phrases(self.parse, self.statements)


_read_sentence = lru_cache(_REMEMBERED_SENTENCES)(Sentence)


class Reading:
    def __init__(self, text: str) -> None:
        self.sentences = list(map(_read_sentence, split_sentences(without_history(text))))
        statements = [each for sentence in self.sentences for each in sentence.statements]
        self.stated = [each for each in statements if each.state != ABSENT]
        self.denied = [each for each in statements if each.state == ABSENT]

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return [each for sentence in self.sentences for each in sentence.verdicts]

    @cached_property
    def sides(self) -> list[Side]:
        return [each for sentence in self.sentences for each in sentence.sides]

    @cached_property
    def measurements(self) -> list[Measurement]:
        return [each for sentence in self.sentences for each in sentence.measurements]

    @cached_property
    def phrases(self) -> list[Phrase]:
        return [each for sentence in self.sentences for each in sentence.phrases]


read = lru_cache(_REMEMBERED_TEXTS)(Reading)
