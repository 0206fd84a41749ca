"""Results as data, as terminal tables, as Markdown and LaTeX, and as HTML pages with cases."""

from radwright.scorecard.card import Scorecard
from radwright.scorecard.formats import FORMATS, claim_scorecard, is_page, write_scorecard
from radwright.scorecard.terminal import print_scorecard

__all__ = [
    "FORMATS",
    "Scorecard",
    "claim_scorecard",
    "is_page",
    "print_scorecard",
    "write_scorecard",
]
