"""A scorecard as Markdown, and as LaTeX tables for the booktabs package."""

import re
from collections.abc import Iterable

from radwright.scorecard.card import Scorecard
from radwright.scorecard.grids import Grid, all_grids
from radwright.scorecard.wording import extent, footnotes, one_line, unavailable, verdicts

# An underscore inside a word is plain text in Markdown, and score names read better unescaped.
_MARKDOWN_MARK = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_ESCAPES = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        **{mark: f"{{{mark}}}" for mark in "[]*"},  # which a row's end or a rule would take up
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}\allowbreak{}",
    }
)


def as_markdown(card: Scorecard) -> str:
    blocks = list(map(_markdown, _opening(card)))
    blocks += map(markdown_grid, all_grids(card, card.systems))
    blocks += [*map(_markdown, _closing(card)), f"    {one_line(card.signature)}"]
    return "\n\n".join(blocks)


def markdown_grid(grid: Grid) -> str:
    rule = "|---|" + "--:|" * (len(grid.header) - 1)
    header, *rows = (f"| {' | '.join(map(_markdown, r))} |" for r in [grid.header, *grid.rows])
    return "\n".join([f"### {_markdown(grid.title)}", "", header, rule, *rows])


def as_latex(card: Scorecard) -> str:
    blocks = [r"% Needs \usepackage{booktabs}", *map(_latex, _opening(card))]
    for grid in all_grids(card, card.systems):
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{_latex(grid.title)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(grid.header) - 1)}}}",
            r"\toprule",
            _latex_row(grid.header),
            r"\midrule",
            *map(_latex_row, grid.rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
        blocks.append("\n".join(lines))
    blocks += [*map(_latex, _closing(card)), rf"\texttt{{{_latex(card.signature)}}}"]
    return "\n\n".join(blocks)


def _opening(card: Scorecard) -> list[str]:
    return [*card.notes, f"{extent(card)}."]


def _closing(card: Scorecard) -> list[str]:
    return [*footnotes(card), *unavailable(card), *(v.sentence for v in verdicts(card))]


def _markdown(text: str) -> str:
    return _MARKDOWN_MARK.sub(r"\\\g<0>", one_line(text))


def _latex(text: str) -> str:
    return one_line(text).translate(_LATEX_ESCAPES)


def _latex_row(cells: Iterable[str]) -> str:
    return " & ".join(map(_latex, cells)) + r" \\"
