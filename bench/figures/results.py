"""The measurements, as they are saved."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

# A contender that has no figures is {"absent": cause} or {"error": cause}.
Json = dict[str, Any]

# Measurements yield named rows one by one, so that a failure keeps those before it.
Rows = Iterator[tuple[str, Any]]


@dataclass
class Result:
    """One table's measurements."""

    hardware: str
    quick: bool
    rows: Json = field(default_factory=dict)
    seconds: float = 0
    unfinished: str = ""  # The cause, if the table broke off.

    def failures(self) -> list[str]:
        return [*filter(None, [self.unfinished]), *failures_in(self.rows)]


def failures_in(value: Any, path: str = "") -> Iterator[str]:
    if not isinstance(value, dict):
        return
    if "error" in value:
        yield f"{path}{value['error']}"
    if value.get("faults"):
        yield f"{path}{value['faults']} device faults"
    for key, inner in value.items():
        yield from failures_in(inner, f"{path}{key}: ")
