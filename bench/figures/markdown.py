"""Formats numbers and tables."""

import math
from collections.abc import Iterable, Sequence

from .results import Json, Result


def number(value: float, digits: int = 3) -> str:
    """Rounds to significant digits, but never rounds off whole units."""
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(0, digits - 1 - magnitude)}f}".replace("-", "−")


def blank(contender: Json) -> str:
    return "failed" if "error" in contender else ""


def cell(contender: Json, key: str, scale: float = 1, digits: int = 3) -> str:
    return (
        number(scale * contender[key], digits) if key in contender else blank(contender)
    )


def ratio(above: Json, below: Json, key: str) -> str:
    return (
        number(above[key] / below[key], 2) if above.get(key) and below.get(key) else ""
    )


def table(result: Result, head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "|" + "".join(f" {text} |" if text else " |" for text in cells)

    lines = [line(head), "|" + "---|" * len(head), *map(line, rows)]
    return "\n".join([*lines, "", f"Measured on {result.hardware}."])
