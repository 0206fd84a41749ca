"""The formats that a scorecard is written in. None of them holds report text."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

from radwright.core.errors import UserError
from radwright.core.files import StrPath, atomic, claim_file
from radwright.core.registry import Registry
from radwright.scorecard.card import Scorecard
from radwright.scorecard.markup import as_latex, as_markdown

FORMATS = Registry[Callable[[Scorecard], str]](
    "format",
    {
        "json": lambda card: json.dumps(card.to_dict(), indent=2),
        "markdown": as_markdown,
        "latex": as_latex,
        "html": "radwright.scorecard.pages.rendering:scorecard_page",
    },
)
_FORMAT_OF_SUFFIX = {".json": "json", ".md": "markdown", ".tex": "latex", ".html": "html"}


def claim_scorecard(
    path: StrPath | None, inputs: Iterable[StrPath], *, overwrite: bool
) -> Path | None:
    """Check, before any work is done, that a scorecard may be written at `path`, if given."""
    if path is None:
        return None
    if Path(path).suffix.lower() not in _FORMAT_OF_SUFFIX:
        raise UserError(
            f"{path} is not a scorecard. Use one of: {' '.join(_FORMAT_OF_SUFFIX)}, "
            "or --per-report for a table."
        )
    return claim_file(path, inputs, overwrite=overwrite)


def is_page(path: StrPath) -> bool:
    return _FORMAT_OF_SUFFIX.get(Path(path).suffix.lower()) == "html"


def write_scorecard(card: Scorecard, path: Path) -> None:
    render = FORMATS[_FORMAT_OF_SUFFIX[path.suffix.lower()]]
    with atomic(path) as draft:
        draft.write_text(render(card) + "\n", "utf-8")
