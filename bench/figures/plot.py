"""Draws dgemm's speed against size, and whole NumPy calls, as SVG."""

import math
from collections.abc import Iterable
from html import escape

from .markdown import number
from .results import Result

LEFT, RIGHT, TOP, BOTTOM = 64, 590, 48, 372
COLOURS = {
    "offblas": "#0072b2",
    "NVBLAS": "#009e73",
    "OpenBLAS": "#d55e00",
    "limit": "#888",
}
HEADLINE = ("matmul", "solve", "inv", "cholesky", "qr", "eigh", "svd", "lstsq")


class Axis:
    """A logarithmic axis that spans whole powers of its base."""

    def __init__(
        self, base: int, values: Iterable[float], start: int, end: int
    ) -> None:
        powers = [math.log2(value) / math.log2(base) for value in values]
        low = math.floor(min(powers))
        high = max(low + 1, math.ceil(max(powers)))
        self.ticks = [math.pow(base, power) for power in range(low, high + 1)]
        self._start, self._end = start, end

    def pixel(self, value: float) -> float:
        share = math.log(value / self.ticks[0], self.ticks[-1] / self.ticks[0])
        return self._start + share * (self._end - self._start)


def text(x: float, y: float, anchor: str, words: str, colour: str = "#333") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def rule(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="#ddd"/>'


def curves_of(gemm: Result) -> dict[str, dict[int, float]]:
    """Each contender's GFLOP/s, by the size of a square dgemm."""
    curves: dict[str, dict[int, float]] = {}
    for name in COLOURS:
        for case, row in (gemm.rows["double"] | gemm.rows["large"]).items():
            size = case.removeprefix("dgemm:")
            if size.isdigit() and (seconds := row.get(name, {}).get("warm_seconds")):
                curves.setdefault(name, {})[int(size)] = row["flops"] / seconds / 1e9
    return curves


def speed_plot(gemm: Result) -> str:
    curves = curves_of(gemm)
    sizes = Axis(2, (size for curve in curves.values() for size in curve), LEFT, RIGHT)
    rates = Axis(
        10, (rate for curve in curves.values() for rate in curve.values()), BOTTOM, TOP
    )
    device = gemm.rows["machine"].get("device", "no device")
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 420" font-family="sans-serif" font-size="13">',
        '<rect width="700" height="420" fill="white"/>',
        text(LEFT, 24, "start", f"Whole dgemm calls, GFLOP/s: {device}"),
        text((LEFT + RIGHT) / 2, BOTTOM + 38, "middle", "size"),
    ]
    for size in sizes.ticks:
        x = sizes.pixel(size)
        parts += [rule(x, TOP, x, BOTTOM), text(x, BOTTOM + 18, "middle", f"{size:g}")]
    for rate in rates.ticks:
        y = rates.pixel(rate)
        parts += [rule(LEFT, y, RIGHT, y), text(LEFT - 6, y + 4, "end", f"{rate:g}")]
    for line, (name, curve) in enumerate(curves.items(), 1):
        points = " ".join(
            f"{sizes.pixel(size):.1f},{rates.pixel(rate):.1f}"
            for size, rate in sorted(curve.items())
        )
        parts += [
            f'<polyline points="{points}" fill="none" stroke="{COLOURS[name]}" stroke-width="2"/>',
            text(RIGHT + 16, TOP + 20 * line, "start", name, COLOURS[name]),
        ]
    return "\n".join([*parts, "</svg>\n"])


def programs_plot(suite: Result) -> str:
    rows = [suite.rows[name] for name in HEADLINE]
    left, width, pitch = 160, 420, 36
    height = 84 + pitch * len(rows)
    scale = width / max(row["without"]["best"] for row in rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 {height}" font-family="sans-serif" font-size="13">',
        f'<rect width="700" height="{height}" fill="white"/>',
        text(12, 24, "start", "Unchanged NumPy calls"),
        text(left + 110, 24, "start", "without offblas", COLOURS["OpenBLAS"]),
        text(left + 230, 24, "start", "with offblas", COLOURS["offblas"]),
        text(688, 24, "end", "times as fast"),
        text(
            12,
            height - 12,
            "start",
            f"Best of repeated calls. {suite.hardware}.",
            "#666",
        ),
    ]
    for index, row in enumerate(rows):
        top = 44 + pitch * index
        times = [row[side]["best"] for side in ("without", "with")]
        parts.append(text(left - 8, top + 18, "end", row["label"].replace("`", "")))
        parts.append(text(688, top + 18, "end", f"{number(times[0] / times[1], 2)}×"))
        for y, seconds, name in zip((top, top + 14), times, ("OpenBLAS", "offblas")):
            parts += [
                f'<rect x="{left}" y="{y}" width="{scale * seconds:.1f}" height="13" fill="{COLOURS[name]}"/>',
                text(
                    left + scale * seconds + 5,
                    y + 11,
                    "start",
                    f"{number(seconds, 2)} s",
                ),
            ]
    return "\n".join([*parts, "</svg>\n"])
