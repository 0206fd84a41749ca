"""A scorecard in the terminal. A table that is too wide for it is continued below."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from radwright.scorecard.card import Scorecard
from radwright.scorecard.grids import Grid, all_grids, brief_grid
from radwright.scorecard.wording import (
    HEADLINE_SCORE,
    LOWER_IS_BETTER,
    extent,
    footnotes,
    one_line,
    unavailable,
    verdicts,
)

_LONG_HEADER = 12
_LOWER_MARK = "*"  # the words would take the room of two columns


def print_scorecard(card: Scorecard, *, brief: bool = False) -> None:
    """`brief` keeps to one screen: the main scores and the verdicts."""
    console = _console()
    for note in card.notes:
        console.print(one_line(note), style="yellow")
    console.print(extent(card), style="bold")
    grids = [brief_grid(card)] if brief else all_grids(card, [card.headline])
    print_grids(grids)
    if any(row[0].endswith(LOWER_IS_BETTER) for grid in grids for row in grid.rows):
        console.print(f"{_LOWER_MARK} Lower is better.")
    for line in footnotes(card):
        console.print(one_line(line))
    for line in unavailable(card):
        console.print(one_line(line), style="yellow", soft_wrap=True)  # a remedy may be copied
    console.print()
    for verdict in verdicts(card):
        gap = verdict.difference
        style = "green" if gap.beats else "red" if gap.loses else None
        console.print(one_line(verdict.sentence), style=style, soft_wrap=True)
    console.print(one_line(card.signature), style="dim", soft_wrap=True)


def print_grids(grids: Sequence[Grid]) -> None:
    console = _console()
    for grid in grids:
        console.print(f"\n{one_line(grid.title)}", style="bold", end="")
        for table in _tables(grid, console.width):
            console.print()
            console.print(table)
    console.print()


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def _tables(grid: Grid, room: int) -> Iterator[Table]:
    header = [one_line(name) for name in grid.header]
    header = [name.replace("_", "\n") if len(name) > _LONG_HEADER else name for name in header]
    rows = [[one_line(c).replace(LOWER_IS_BETTER, _LOWER_MARK) for c in row] for row in grid.rows]
    widths = [
        max(map(cell_len, [*name.split("\n"), *cells])) + 2
        for name, *cells in zip(header, *rows, strict=True)
    ]
    parts: list[list[int]] = []
    for column in range(1, len(header)):
        if not parts or sum(widths[n] for n in [*parts[-1], column]) - 2 > room:
            parts.append([0])
        parts[-1].append(column)

    for columns in parts:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
        for column in columns:
            table.add_column(header[column], justify="right" if column else "left", overflow="fold")
        for row in rows:
            style = "bold" if row[0] == HEADLINE_SCORE else None
            table.add_row(*(row[column] for column in columns), style=style)
        yield table
