"""Draws the docs' plots as SVG: whole applications, NumPy's calls, and dgemm's speed against size."""

import io
from typing import TYPE_CHECKING

from .markdown import number
from .results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# From the Okabe-Ito palette, which colour-blind readers can tell apart.
COLOURS = {
    "offblas": "#0072b2",
    "NVBLAS": "#009e73",
    "OpenBLAS": "#d55e00",
    "limit": "#888888",
}
# The functions of calls.py that the plot of NumPy's calls shows.
HEADLINE = ("matmul", "solve", "inv", "cholesky", "qr", "eigh", "svd", "lstsq")


def new_axes(inches: tuple[float, float] = (7.5, 4.3)) -> "Axes":
    # Imported here, so that a machine without matplotlib can still measure.
    import matplotlib.figure

    # Keep text as text, and derive the SVG's ids from a fixed salt instead of a random one.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "offblas"})
    return matplotlib.figure.Figure(figsize=inches, layout="constrained").subplots()


def as_svg(axes: "Axes") -> str:
    """Leaves out the date and matplotlib's version, so that the same figures give the same file."""
    svg = io.StringIO()
    figure = axes.figure.figure
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def square_dgemm_rates(gemm: Result, contender: str) -> dict[int, float]:
    """A contender's GFLOP/s by the order of the matrices, wherever it was measured."""
    rates = {}
    for case, row in (gemm.rows["double"] | gemm.rows["large"]).items():
        order = case.removeprefix("dgemm:")
        if order.isdigit() and (seconds := row.get(contender, {}).get("warm_seconds")):
            rates[int(order)] = row["flops"] / seconds / 1e9
    return rates


def speed_plot(gemm: Result) -> str:
    """One curve for each contender, of whole dgemm calls' speed against their size."""
    axes = new_axes()
    for contender, colour in COLOURS.items():
        if rates := square_dgemm_rates(gemm, contender):
            axes.loglog(rates.keys(), rates.values(), ".-", c=colour, label=contender)
    device = gemm.rows["machine"].get("device", "no device")
    axes.set(title=f"Whole dgemm calls on {device}", xlabel="Size", ylabel="GFLOP/s")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(color="#dddddd")
    axes.legend()
    return as_svg(axes)


def programs_plot(suite: Result) -> str:
    """A pair of bars for each headline call: its time without offblas, and with it."""
    axes = new_axes()
    rows = [suite.rows[name] for name in HEADLINE]
    positions = range(len(rows))
    for side, backend, shift in ("without", "OpenBLAS", -0.2), ("with", "offblas", 0.2):
        times = [row[side]["best"] for row in rows]
        centres = [position + shift for position in positions]
        bars = axes.barh(centres, times, height=0.4, color=COLOURS[backend])
        bars.set_label(f"{side} offblas")
        axes.bar_label(bars, [f"{number(time)} s" for time in times], padding=3)
    axes.set_yticks(positions, [row["label"].replace("`", "") for row in rows])
    speedups = [number(row["without"]["best"] / row["with"]["best"], 2) for row in rows]
    right_axis = axes.secondary_yaxis("right")
    right_axis.set_ticks(positions, [f"{speedup}× as fast" for speedup in speedups])
    axes.set_title("Unchanged NumPy calls")
    axes.set_xlabel(f"Seconds, best of repeated calls\n{suite.hardware}")
    axes.margins(x=0.12, y=0.02)  # Leaves room for the longest bar's label.
    axes.invert_yaxis()
    axes.legend()
    return as_svg(axes)


def times_plot(times: dict[str, tuple[float, float]], title: str, hardware: str) -> str:
    """A row for each program, best gain first: its seconds with offblas, over those without."""
    labels = sorted(times, key=lambda label: times[label][1] / times[label][0])
    before, after = zip(*(times[label] for label in labels), strict=True)
    axes = new_axes((9, 1.3 + 0.18 * len(labels)))
    positions = range(len(labels))
    # The bar in front is narrower, so that both stay visible where offblas is slower.
    axes.barh(positions, before, height=0.8, color="#f0b48a", label="without offblas")
    axes.barh(
        positions, after, height=0.5, color=COLOURS["offblas"], label="with offblas"
    )
    axes.set_yticks(positions, labels)
    outcomes = [
        f"{number(old)} s → {number(new)} s, {number(old / new, 2)}×"
        for old, new in zip(before, after, strict=True)
    ]
    axes.secondary_yaxis("right").set_ticks(positions, outcomes)
    axes.set_title(title, pad=26)  # Leaves room for the legend.
    axes.set_xlabel(f"Seconds on {hardware}")
    axes.margins(y=0.01)
    axes.invert_yaxis()
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return as_svg(axes)
