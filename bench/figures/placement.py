"""The tables of what forwarding costs, and of how well calls are placed."""

from .markdown import number, text_table
from .results import Result, Rows
from .runner import Runner

# Both tables judge the automatic placement, so they override an OFFBLAS_MODE=device that was set to
# run the other tables on a CPU device.
AUTOMATIC = {"OFFBLAS_MODE": "auto"}


def measure_overhead(runner: Runner) -> Rows:
    yield from runner.bench_section("overhead", **AUTOMATIC).items()


def measure_grid(runner: Runner) -> Rows:
    cases = runner.choose("--grid-gflop 5", "--grid-cases dgemm:8,dgemm:100")
    yield from runner.bench_section("grid", cases, **AUTOMATIC).items()


def overhead_cells(name: str, times: dict[str, float]) -> list[str]:
    """The line of one call, in nanoseconds, or of a process's start, in milliseconds."""
    seconds = times["without"], times["with"] - times["without"]
    if name == "a process":
        return ["A process", *(f"{number(1e3 * each, 2)} ms" for each in seconds)]
    cells = (f"{1e9 * each:.1f} ns".replace("-", "−") for each in seconds)
    return [name.removeprefix("cblas_").replace(":", " "), *cells]


def overhead_table(overhead: Result) -> str:
    rows = (overhead_cells(name, times) for name, times in overhead.rows.items())
    return text_table(overhead, ["Call", "Without offblas", "Added by offblas"], rows)


def grid_table(grid: Result) -> str:
    columns = {
        "within_10_percent": "Within 10% of the better backend",
        "within_10_percent_and_20_ns": "Within 10% and 20 ns",
        "slower_than_host": "Over 100 µs and 10% slower than OpenBLAS",
    }
    counts = [len(grid.rows["cases"]), *(grid.rows[key] for key in columns)]
    return text_table(
        grid, ["Cases", *columns.values()], [[str(count) for count in counts]]
    )
