"""What a reader of one study cannot know: earlier studies, and calls or messages."""

import re

from radwright.studies.sentences import split_sentences

_PRIOR = re.compile(r"\b(?:stable|unchanged|interval|(?:prior|previous) (?:study|exam))", re.I)
_COMMUNICATION = re.compile(r"\b(?:discussed with|communicated to|telephone)", re.I)


def refers_to_prior(text: str) -> bool:
    return bool(_PRIOR.search(text))


def mentions_communication(text: str) -> bool:
    return bool(_COMMUNICATION.search(text))


def without_hindsight(text: str) -> str:
    if not mentions_communication(text):
        return text
    return " ".join(s for s in split_sentences(text) if not mentions_communication(s))
