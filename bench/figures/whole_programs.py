"""The tables of whole programs, and of calls whose matrix stays on the device between calls."""

import json
import math
from collections.abc import Callable
from functools import partial
from importlib import import_module, util
from pathlib import Path

from .markdown import column, ratio, table
from .results import Json, Result, Rows
from .runner import Runner, Variables, python_command

# How far the results of a program may differ with and without offblas. Hundreds of
# steps of an optimiser that has not converged magnify the differences in rounding.
TOLERANCE = 1e-3

# A program runs this many times, each in a fresh process, and the run with the median time counts.
# A program that takes longer than LONG_SECONDS runs only once, since its time varies little.
RUNS = 3
LONG_SECONDS = 5


def median_run(runner: Runner, run: Callable[[], Json]) -> Json:
    """Repeats a run, and returns the figures of the median one, or of one that had a fault."""
    runs = [run()]
    if runs[0].get("seconds", math.inf) < LONG_SECONDS:
        runs += [run() for _ in range(runner.choose(RUNS, 1) - 1)]
        runs.sort(key=lambda each: float(each["seconds"]))
    return next((each for each in runs if each.get("faults")), runs[len(runs) // 2])


def with_offblas(runner: Runner, command: list[object]) -> tuple[Json, Json]:
    """Runs a command with default settings. Returns its JSON, and counts from its report."""
    report = runner.scratch / "resident.jsonl"
    report.write_text("")
    variables: Variables = runner.preload | {
        "OFFBLAS_REPORT": str(report),
        "OFFBLAS_RESIDENT": "1",
    }
    return json.loads(runner.output(command, variables)), counts_in(report)


def counts_in(report: Path) -> Json:
    """Adds up the faults, the time in BLAS and LAPACK, and the resident calls of a report file."""
    processes = [json.loads(line) for line in report.read_text().splitlines()]
    routines = [each for process in processes for each in process["routines"].values()]
    return {
        "faults": sum(process["faults"] for process in processes),
        "call_seconds": sum(
            each["device_seconds"] + each["host_seconds"] for each in routines
        ),
        "resident_calls": sum(each["resident_calls"] for each in routines),
    }


def mark_wrong_results(row: Json) -> None:
    """Gives an error to each run whose result differs from that of the run without offblas."""
    expected = row["without"].get("value")
    if expected is None:
        return
    for figures in (each for each in row.values() if "value" in each):
        if not math.isclose(figures["value"], expected, rel_tol=TOLERANCE):
            figures["error"] = f"WRONG RESULT: {figures['value']}"


def warm_worker(runner: Runner) -> None:
    """Leaves a worker running that has built and calibrated the kernels."""
    calls = python_command(
        "time_calls", "solve", "qr", "--seconds", runner.choose(2, 0)
    )
    command = [
        runner.offblas,
        "run",
        "-q",
        "--",
        *calls,
        "--order",
        runner.choose(4096, 100),
    ]
    runner.run(command, {"OFFBLAS_RESIDENT": "1"})


def measure_programs(runner: Runner, module: str, group: str) -> Rows:
    """Runs each program of a group without offblas, and with a warm worker."""
    if util.find_spec("numpy") is None:
        return
    names = list(getattr(import_module(f"figures.{module}"), group))

    def command_of(name: str) -> list[object]:
        return python_command(module, name, *runner.choose([], ["--quick"]))

    def alone(name: str) -> Json:
        return dict(json.loads(runner.output(command_of(name))))

    def preloaded(name: str) -> Json:
        printed, counts = with_offblas(runner, command_of(name))
        return printed | counts

    warm_worker(runner)
    for name in (each for each in names if not each.endswith("_port")):
        row = {
            "without": median_run(runner, partial(alone, name)),
            "with": median_run(runner, partial(preloaded, name)),
        }
        if f"{name}_port" in names:
            row["port"] = median_run(runner, partial(alone, f"{name}_port"))
        mark_wrong_results(row)
        yield row["without"]["label"], row


def measure_iterative(runner: Runner) -> Rows:
    return measure_programs(runner, "iterative_programs", "PROGRAMS")


def measure_changing(runner: Runner) -> Rows:
    return measure_programs(runner, "iterative_programs", "CHANGES")


def measure_statistics(runner: Runner) -> Rows:
    # Calls in device mode have the worker build every kernel that these programs need.
    runner.bench("--peers none dsytrf:256 dgeqp3:256", {"OFFBLAS_MODE": "device"})
    return measure_programs(runner, "statistics_programs", "PROGRAMS")


def measure_nonsymmetric(runner: Runner) -> Rows:
    runner.bench("--peers none dgeev:256 zgeev:256", {"OFFBLAS_MODE": "device"})
    return measure_programs(runner, "nonsymmetric_programs", "PROGRAMS")


def statistics_table(result: Result) -> str:
    columns = {
        "Without": column("without", "seconds"),
        "With": column("with", "seconds"),
        "Times as fast": ratio("without", "with", "seconds"),
        "Of that in BLAS and LAPACK": column("with", "call_seconds"),
    }
    return table(result, "Program, in seconds", columns)


def programs_table(result: Result) -> str:
    columns = {
        "Without": column("without", "seconds"),
        "With": column("with", "seconds"),
        "Times as fast": ratio("without", "with", "seconds"),
        "Resident calls": column("with", "resident_calls", digits=1),
    }
    if any("port" in row for row in result.rows.values()):
        columns["PyTorch port"] = column("port", "seconds")
    return table(result, "Program, in seconds", columns)


def measure_calls(runner: Runner) -> Rows:
    if util.find_spec("numpy") is None:
        return
    cases = runner.choose(
        [
            "dgemv N:4096",
            "dgemv T:4096",
            "dgemv N:16384",
            "dgemv T:16384",
            "dgetrs:8192",
        ],
        ["dgemv T:200", "dgetrs:200"],
    )
    command = python_command("resident_calls", *cases)
    warm_worker(runner)
    own, counts = with_offblas(runner, command)
    cuda = json.loads(runner.output([*command, "--cuda"]))
    for case in cases:
        yield case.replace(":", " "), {"with": own[case] | counts, "cuda": cuda[case]}


def calls_table(result: Result) -> str:
    columns = {
        "offblas, whole call": column("with", "seconds", scale=1e3),
        "cuBLAS or cuSOLVER, on the device": column("cuda", "seconds", scale=1e3),
        "Ratio": ratio("with", "cuda", "seconds"),
    }
    return table(result, "Call, in ms", columns)
