"""A text cut into spans, with tags on its sentences at fault, and of a bounded size."""

from collections.abc import Callable, Sequence, Set

from radwright.labels.revision import Sentence
from radwright.scorecard.pages.cases import Span, Tag, TagKind

SHOWN_CHARACTERS = 5000
MOST_MARKS = 30


def tags(kind: TagKind, subjects: Set[str]) -> list[Tag]:
    """One, or none if there is no subject."""
    return [Tag(kind, sorted(subjects))] if subjects else []


def contradictions(sentence: Sentence, missed: Set[str], invented: Set[str]) -> list[Tag]:
    return tags("invented", sentence.stated & invented) + tags("denied", sentence.denied & missed)


def unmarked(text: str) -> list[Span]:
    return _shortened([Span(text)])


def marked(
    text: str,
    sentences: Sequence[Sentence],
    faults: Callable[[Sentence], Sequence[Tag]],
    read_as: str | None = None,
) -> list[Span]:
    """The sentences are those of `text`, or of `read_as`, which is it without its history."""
    spans: list[Span] = []
    shown = end = 0
    for sentence in sentences:
        words = sentence.text.removeprefix(". ").lstrip()  # a blanked history leaves a stop
        start = (read_as or text).index(words, end)
        end = start + len(words)
        if len(spans) < 2 * MOST_MARKS and (found := faults(sentence)):
            spans += [Span(text[shown:start]), Span(text[start:end], found)]
            shown = end
    return _shortened([*spans, Span(text[shown:])])


def _shortened(spans: Sequence[Span]) -> list[Span]:
    """Every span of a long text keeps its start, so that no mark is lost."""
    spans = [Span(text, span.tags) for span in spans if (text := span.text.strip())]
    if sum(len(span.text) for span in spans) <= SHOWN_CHARACTERS:
        return spans
    room = SHOWN_CHARACTERS // len(spans)
    return [Span(f"{s.text[:room]} […]", s.tags) if len(s.text) > room else s for s in spans]
