"""The tables of what forwarding costs, and of how well calls are placed."""

import json
import math
import secrets
import statistics
from collections.abc import Callable
from pathlib import Path

from .markdown import number, text_table
from .results import Json, Result, Rows
from .runner import Runner, python_command

# These tables judge the automatic placement, so they override an OFFBLAS_MODE=device that was set to
# run the other tables on a CPU device.
AUTOMATIC = {"OFFBLAS_MODE": "auto"}


def measure_overhead(runner: Runner) -> Rows:
    yield from runner.bench_section("overhead", **AUTOMATIC).items()


def measure_grid(runner: Runner) -> Rows:
    cases = runner.choose("--grid-gflop 5", "--grid-cases dgemm:8,dgemm:100")
    yield from runner.bench_section("grid", cases, **AUTOMATIC).items()


def measure_drawn_in_python(runner: Runner) -> Rows:
    return measure_drawn(runner, python_command("drawn_calls"))


def measure_drawn_in_r(runner: Runner) -> Rows:
    return measure_drawn(runner, ["Rscript", Path(__file__).with_name("drawn_calls.R")])


def measure_drawn(runner: Runner, program: list[object]) -> Rows:
    """Times the same freshly drawn calls without offblas, on the device alone, and as placed."""
    seed = secrets.randbelow(1_000_000)
    command = [*program, seed, *runner.choose((200, 16_000, 60), (30, 300, 1))]
    preload = runner.preload | {"OFFBLAS_REPORT": str(runner.scratch / "drawn.jsonl")}
    # The device's first run builds all kernels, and leaves a warm worker for the next two.
    setups = [
        ("without", {}),
        ("device", preload | {"OFFBLAS_MODE": "device"}),
        ("device", preload | {"OFFBLAS_MODE": "device"}),
        ("with", preload | AUTOMATIC),
        ("control", {}),
    ]
    runs = {name: json.loads(runner.output(command, each)) for name, each in setups}
    for index, host in enumerate(runs["without"]):
        row: Json = {name: calls[index] for name, calls in runs.items()}
        for call in row.values():
            if not math.isclose(call["fingerprint"], host["fingerprint"], rel_tol=1e-3):
                call["error"] = "WRONG RESULT"
        yield f"{host['label']} (call {index} of seed {seed})", row


def drawn_table(drawn: Result) -> str:
    """Counts the misplaced calls. The control is a second run without offblas, and shows the noise."""
    rows = list(drawn.rows.values())

    def count_slower(contender: str, factor: float, *peers: str) -> str:
        slower = (
            row[contender]["seconds"] > factor * min(row[p]["seconds"] for p in peers)
            for row in rows
        )
        return str(sum(slower))

    def median_error(estimate: Callable[[Json], float]) -> str:
        """How far an estimate of the saving is from the measured one, where the device ran."""
        errors = [
            abs(estimate(row) / saving(row, "without") - 1)
            for row in rows
            if row["with"].get("claimed_saving")
        ]
        return f"{statistics.median(errors):.0%}" if errors else ""

    def saving(row: Json, baseline: str) -> float:
        return float(row[baseline]["seconds"] - row["with"]["seconds"])

    cells = {
        "Calls": str(len(rows)),
        "Over 10% slower than the host": count_slower("with", 1.1, "without"),
        "The same, in the control": count_slower("control", 1.1, "without"),
        "Over 25% slower than the better side": count_slower(
            "with", 1.25, "without", "device"
        ),
        "Median error of the summary's gain": median_error(
            lambda row: row["with"]["claimed_saving"]
        ),
        "The same, of the gain over the control": median_error(
            lambda row: saving(row, "control")
        ),
    }
    # An R program cannot read its own report, so it tells of no claimed savings.
    filled = {heading: text for heading, text in cells.items() if text}
    return text_table(drawn, list(filled), [filled.values()])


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
