"""The tables of what a call's surroundings cost it: the call before it, and the device's start."""

import json
import shutil
import statistics
from pathlib import Path

from .first_calls import REPEATS, empty_caches
from .markdown import Column, number, table
from .results import Json, Result, Rows
from .runner import Runner, Variables, python_command
from .whole_programs import counts_in, warm_worker

PACKAGE = Path(__file__).resolve().parents[2] / "python/offblas"


def run_series(
    runner: Runner, arguments: str, count: int, variables: Variables
) -> Json:
    """Makes one call of calls.py `count` times in a fresh process, and returns its figures."""
    report = runner.scratch / "series.jsonl"
    report.write_text("")
    options = f"{arguments} --seconds 0 --min-calls {count}".split()
    command = python_command("time_calls", *options, *runner.choose([], ["--quick"]))
    output = runner.output(command, variables | {"OFFBLAS_REPORT": str(report)})
    series: Json = json.loads(output)
    if cause := series.get("error") or series.get("absent"):
        raise RuntimeError(f"{arguments}: {cause}")
    return series | {"faults": counts_in(report)["faults"]}


def measure_alternating(runner: Runner) -> Rows:
    """Times products on the device, after a pause and right after a threaded call on the host."""
    warm_worker(runner)
    for order in runner.choose([1300, 2000], [200]):
        arguments = f"matmul --order {order} --after"
        row = {
            before: run_series(runner, f"{arguments} {before}", 15, runner.preload)
            for before in ("pause", "host")
        }
        yield row["pause"]["label"], row


def alternating_table(result: Result) -> str:
    def on_device(series: Json) -> float:
        """The median time of the calls that ran on the device. Raises ValueError if none did."""
        calls = zip(series["times"], series["used_device"], strict=True)
        return float(statistics.median(seconds for seconds, ran in calls if ran))

    columns: dict[str, Column] = {
        "After a pause": lambda row: number(1e3 * on_device(row["pause"])),
        "After a host call": lambda row: number(1e3 * on_device(row["host"])),
        "Ratio": lambda row: number(on_device(row["host"]) / on_device(row["pause"])),
    }
    return table(result, "Call on the device, in ms", columns)


def importable_package(runner: Runner) -> Variables:
    """Lays out the Python package and the build's library as pip does, and returns the PYTHONPATH."""
    site = runner.scratch / "site"
    shutil.copytree(PACKAGE, site / "offblas")
    (site / "offblas/lib").symlink_to(runner.build / "lib")
    return {"PYTHONPATH": f"{site}:{Path(__file__).resolve().parents[1]}"}


def measure_starts(runner: Runner) -> Rows:
    """Times a program's first calls, from three states of the machine."""
    package = importable_package(runner)

    def with_cached_kernels(arguments: str, count: int) -> Json:
        runner.stop_workers()
        return run_series(runner, arguments, count, runner.preload)

    def with_empty_caches(arguments: str, count: int) -> Json:
        variables = package | empty_caches(runner)
        series = run_series(runner, f"{arguments} --import-offblas", count, variables)
        runner.stop_workers(variables)
        return series

    def with_warm_worker(arguments: str, count: int) -> Json:
        warm_worker(runner)
        return run_series(runner, arguments, count, runner.preload)

    order = runner.choose(4000, 100)
    warm_worker(runner)  # Also stores the device's calibration beside the kernels.
    for state, run, arguments, count in [
        (
            "compiled kernels, no worker",
            with_cached_kernels,
            f"matmul --order {order}",
            8,
        ),
        (
            "empty caches, `import offblas`",
            with_empty_caches,
            f"eigh --order {order}",
            5,
        ),
        ("warm worker", with_warm_worker, "stack", 6),
    ]:
        runs = [run(arguments, count) for _ in range(runner.choose(REPEATS, 1))]
        runs.sort(key=lambda series: sum(series["times"]))
        faults = sum(series["faults"] for series in runs)
        row = {
            "without": run_series(runner, arguments, count, {}),
            "with": runs[len(runs) // 2] | {"faults": faults},
        }
        yield f"{count} of {row['with']['label']}; {state}", row


def starts_table(result: Result) -> str:
    def first_on_device(row: Json) -> str:
        used_device = row["with"]["used_device"]
        return str(used_device.index(True) + 1) if any(used_device) else "none"

    columns: dict[str, Column] = {
        "Without, s": lambda row: number(sum(row["without"]["times"])),
        "With, s": lambda row: number(sum(row["with"]["times"])),
        "First call on the device": first_on_device,
        "Best call, times as fast": lambda row: number(
            row["without"]["best"] / row["with"]["best"], 2
        ),
    }
    return table(result, "Series", columns)
