"""How long a report may be."""

from radwright.core.errors import UserError

MOST_CHARACTERS = 100_000


def check_length(text: str, place: str) -> None:
    """Refuse a text that is far longer than any report. `place` names its file and row."""
    if len(text) > MOST_CHARACTERS:
        raise too_long(place)


def too_long(place: str) -> UserError:
    return UserError(
        f"{place} holds more than {MOST_CHARACTERS:,} characters, the limit for a report. "
        "Shorten it, or look for reports that ran together, as they do after an unclosed quote."
    )
