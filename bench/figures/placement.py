"""The tables of what forwarding costs, and of how well calls are placed."""

from .markdown import number, table
from .results import Result, Rows
from .runner import Runner

# Both tables judge the automatic placement, even where a CPU device was forced for the rest.
AUTOMATIC = {"OFFBLAS_MODE": "auto"}


def measure_overhead(runner: Runner) -> Rows:
    yield from runner.bench_section("overhead", variables=AUTOMATIC).items()


def measure_grid(runner: Runner) -> Rows:
    yield from runner.bench_section(
        "grid",
        runner.choose("--grid-gflop 5", "--grid-cases dgemm:8,dgemm:100"),
        AUTOMATIC,
    ).items()


def overhead_table(overhead: Result) -> str:
    rows = []
    for name, times in overhead.rows.items():
        without, added = times["without"], times["with"] - times["without"]
        if name == "a process":
            rows.append(
                [
                    "A process",
                    *(f"{number(1e3 * each, 2)} ms" for each in (without, added)),
                ]
            )
        else:
            cells = (
                f"{1e9 * each:.1f} ns".replace("-", "−") for each in (without, added)
            )
            rows.append([name.removeprefix("cblas_").replace(":", " "), *cells])
    return table(overhead, ["Call", "Without offblas", "Added by offblas"], rows)


def grid_table(grid: Result) -> str:
    columns = {
        "within_10_percent": "Within 10% of the better backend",
        "within_10_percent_and_20_ns": "Within 10% and 20 ns",
        "slower_than_host": "Over 100 µs and 10% slower than OpenBLAS",
    }
    counts = [len(grid.rows["cases"]), *(grid.rows[key] for key in columns)]
    return table(grid, ["Cases", *columns.values()], [[str(count) for count in counts]])
