"""Formats numbers and tables as Markdown, and puts them into the pages of the docs."""

import math
import re
from collections.abc import Callable, Iterable

from .results import Json, Result

# Gives the text of one cell, from a row that maps each contender's name to its figures.
Column = Callable[[Json], str]


def number(value: float, digits: int = 3) -> str:
    """Rounds to significant digits, but never rounds off whole units."""
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(0, digits - 1 - magnitude)}f}".replace("-", "−")


def cell(figures: Json, key: str, scale: float = 1, digits: int = 3) -> str:
    """One of a contender's figures. A missing one is blank, unless the contender failed."""
    if key in figures:
        return number(scale * figures[key], digits)
    return "failed" if "error" in figures else ""


def column(contender: str, key: str, scale: float = 1, digits: int = 3) -> Column:
    """A column that shows the figure `key` of one contender."""
    return lambda row: cell(row.get(contender, {}), key, scale, digits)


def ratio(numerator: str, denominator: str, key: str) -> Column:
    """A column that divides two contenders' figures, and is blank unless both have one."""

    def text(row: Json) -> str:
        above, below = (row.get(name, {}).get(key) for name in (numerator, denominator))
        return number(above / below, 2) if above and below else ""

    return text


def text_table(result: Result, head: list[str], rows: Iterable[Iterable[str]]) -> str:
    """A table of finished cells, followed by a line that names the hardware."""

    def line(cells: Iterable[str]) -> str:
        return "|" + "".join(f" {text} |" if text else " |" for text in cells)

    lines = [line(head), "|" + "---|" * len(head), *map(line, rows)]
    return "\n".join([*lines, "", f"Measured on {result.hardware}."])


def table(
    result: Result,
    title: str,
    columns: dict[str, Column],
    label: Callable[[str], str] = str,
) -> str:
    """A table with a line for each of the result's rows, and `columns` by their headings.

    The first column has the heading `title`, and shows what `label` makes of each row's name.
    """
    lines = (
        [label(name), *(text_of(row) for text_of in columns.values())]
        for name, row in result.rows.items()
    )
    return text_table(result, [title, *columns], lines)


def replace_block(page: str, marker: str, text: str) -> str:
    """Replaces what lies between <!-- figures: MARKER --> and <!-- end --> in a page."""
    block = (
        rf"(?s)(<!-- figures: {re.escape(marker)} -->\n)(?:(?!<!--).)*(<!-- end -->)"
    )
    page, count = re.subn(block, lambda ends: f"{ends[1]}\n{text}\n\n{ends[2]}", page)
    if count != 1:
        raise ValueError(f"found {count} pairs of markers for {marker}, not one")
    return page
