"""The manual's pages, with their code blocks, links and anchors."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [
    str(path.relative_to(ROOT))
    for path in (*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md")))
]
_UNNAMED = {"fence": "sh", "code_block": "text"}
"""The language of a fenced block that names none, and of an indented one."""


class Block(NamedTuple):
    line: int
    language: str
    code: str


def read_page(page):
    return (ROOT / page).read_text("utf-8")


def blocks(markdown):
    return [
        Block(token.map[0] + 1, token.info.strip() or _UNNAMED[token.type], token.content)
        for token in _parse(markdown)
        if token.type in _UNNAMED
    ]


def links(markdown):
    """The targets of links and pictures, other than web addresses."""
    parts = (part for token in _parse(markdown) for part in token.children or ())
    targets = (part.attrs.get("href") or part.attrs.get("src") for part in parts)
    return [target for target in targets if target and "://" not in target]


def anchors(markdown):
    """Those that GitHub gives the headings."""
    tokens = _parse(markdown)
    headings = (tokens[n + 1].content for n, t in enumerate(tokens) if t.type == "heading_open")
    names = Counter(re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


def _parse(markdown):
    return MarkdownIt().enable("table").parse(markdown)
