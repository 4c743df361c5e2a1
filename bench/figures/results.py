"""The results of measurements, in the form that --save writes and --from reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

# A contender is one of the libraries or setups that a table compares. Its entry in a row holds its
# figures, or {"absent": cause} if the machine lacks it, or {"error": cause} if it failed.
Json = dict[str, Any]

# Measurements yield named rows one by one, so that a failure does not lose the earlier rows.
Rows = Iterator[tuple[str, Any]]


@dataclass
class Result:
    """The rows of one measurement, from which one or more tables or plots are drawn."""

    hardware: str
    quick: bool  # Measured on tiny sizes, and so never written to the docs.
    rows: Json = field(default_factory=dict)
    seconds: float = 0
    unfinished: str = ""  # The cause, if the measurement broke off.

    def with_rows(self, rows: Json) -> "Result":
        """A copy that holds other rows, for a table that shows only a part of the result."""
        return replace(self, rows=rows)

    def failures(self) -> list[str]:
        return [*filter(None, [self.unfinished]), *failures_in(self.rows)]


def failures_in(value: Any, path: str = "") -> Iterator[str]:
    """Every error and device fault in nested JSON, each prefixed by the keys that lead to it."""
    if not isinstance(value, dict):
        return
    if "error" in value:
        yield f"{path}{value['error']}"
    if value.get("faults"):
        yield f"{path}{value['faults']} device faults"
    for key, inner in value.items():
        yield from failures_in(inner, f"{path}{key}: ")
