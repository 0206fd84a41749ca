"""A sentence as the labeler reads it, with the findings of the rest of the body added."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from radwright.labels.builtin.domain import Topic
from radwright.labels.builtin.lexicon import WORD, Term, lowered
from radwright.labels.builtin.mentions import Claim, Reader
from radwright.labels.builtin.scope import sign_states
from radwright.labels.builtin.vocabulary import LIST_WORDS, SIGNS, Meaning
from radwright.labels.faithfulness.knowledge import SIGN_PHRASE, Word, look_up, traits_of
from radwright.labels.interface import ABSENT, PRESENT

_PHRASE_EDGES = LIST_WORDS | {"with", "break", "cue"}


@dataclass(frozen=True, slots=True)
class Parse:
    text: str
    """In lower case."""
    words: list[Word]
    offsets: list[int]
    """Where each word starts in the text."""
    phrases: list[int]
    """The number of each word's phrase. Commas, conjunctions and cues start a new one."""
    terms: list[Term]
    states: dict[Term, int]
    claims: list[Claim]
    foreign: bool
    traits: frozenset[str]

    @property
    def is_sequel(self) -> bool:
        """Whether it goes on with the sentence before it: "This may be pneumonia"."""
        return "sequel" in traits_of(self.words[:3])

    @property
    def has_negation(self) -> bool:
        return bool(self._negations())

    def word_at(self, offset: int) -> int:
        """The first word from a character on, or else the last word."""
        return min(bisect_left(self.offsets, offset), len(self.words) - 1)

    def phrase_of(self, term: Term) -> slice:
        first, last = self.phrases[term.start], self.phrases[term.end - 1]
        return slice(bisect_left(self.phrases, first), bisect_left(self.phrases, last + 1))

    def is_abnormal_at(self, index: int) -> bool:
        """False of a word within a denial or a statement that something is normal."""
        cues = self._negations()
        denials = [cue.start for cue in cues if cue.meaning.reach != "behind"]
        scope = bisect_left(denials, index)
        signs = [sign for sign in self.states if bisect_left(denials, sign.start) == scope]
        if not signs:
            return scope == 0 and len(cues) == len(denials)

        def distance(sign: Term) -> tuple[int, int]:
            return abs(self.phrases[sign.start] - self.phrases[index]), abs(sign.start - index)

        sign = min(signs, key=distance)
        return self.states[sign] != (PRESENT if sign.meaning.normal_when == PRESENT else ABSENT)

    def _negations(self) -> list[Term]:
        return [term for term in self.terms if term.role == "cue" and term.meaning.state == ABSENT]


def parse(sentence: str) -> Parse:
    return _reader().parse(sentence)


class _WholeBodyReader(Reader):
    def parse(self, sentence: str) -> Parse:
        text = lowered(sentence)
        matches = list(WORD.finditer(text))
        words = [look_up(match[0]) for match in matches]
        terms = _with_more_signs(self._lexicon.terms(text), words)
        topic, claims = self._read(terms)
        foreign = topic == Topic.FOREIGN
        edges = {term.start for term in terms if term.role in _PHRASE_EDGES}
        return Parse(
            text,
            words,
            [match.start() for match in matches],
            list(accumulate(int(index in edges) for index in range(len(words)))),
            terms,
            {} if foreign else sign_states(terms),
            claims,
            foreign,
            traits_of(words),
        )


_reader = cache(_WholeBodyReader)


def _with_more_signs(terms: list[Term], words: list[Word]) -> list[Term]:
    """The labeler's terms, with the signs of signs.toml in place of those that they overlap."""
    # A single word gives way to a longer phrase of the labeler's: "sternotomy wire".
    longer = {
        index
        for term in terms
        if term.role in SIGNS and term.end - term.start > 1
        for index in range(term.start, term.end)
    }
    found = [
        (word.sign, at, at + 1) for at, word in enumerate(words) if word.sign and at not in longer
    ]
    line = " ".join(word.text for word in words)
    for match in SIGN_PHRASE.finditer(line):
        start = line.count(" ", 0, match.start())
        found.append((str(match.lastgroup), start, start + match[0].count(" ") + 1))
    for name, start, end in found:
        last_word = words[end - 1].text
        meaning = _meaning(name, last_word)
        before = [term for term in terms if term.end <= start]
        after = [term for term in terms if term.start >= end]
        terms = [*before, Term(meaning.role, meaning, start, end, last_word), *after]
    return terms


def _meaning(name: str, word: str) -> Meaning:
    if name == "denial":
        return Meaning("cue", name, state=ABSENT)
    if name == "diagnosis":
        return Meaning(
            "noun", name, finding=word if word.endswith("is") else word.removesuffix("s")
        )
    return Meaning("noun", name, finding=name)
