"""The tables of the suite in calls.py: without offblas, with it, and ported to PyTorch."""

import json
import sys
from importlib import metadata, util

from .markdown import cell, ratio, table
from .results import Json, Result, Rows
from .runner import Runner

PACKAGES = {
    "numpy": "NumPy",
    "scipy": "SciPy",
    "scikit-learn": "scikit-learn",
    "torch": "PyTorch",
}


def time_calls(
    runner: Runner,
    names: list[str],
    options: str,
    variables: dict[str, str] | None = None,
) -> Json:
    """Runs one process, and returns its line for each call."""
    command = [
        sys.executable,
        "-B",
        "-m",
        "figures.time_calls",
        *names,
        *options.split(),
    ]
    outcome = runner.run(command + runner.choose([], ["--quick"]), variables)
    lines = (
        json.loads(line) for line in outcome.output.splitlines() if line.startswith("{")
    )
    found = {line["name"]: line for line in lines}
    if outcome.status != 0:
        if not names:
            raise RuntimeError(outcome.failure()["error"])
        # A process that dies after its last line has failed too.
        lost = [name for name in names if name not in found] or names[-1:]
        found |= dict.fromkeys(lost, outcome.failure())
    return found


def time_with_offblas(runner: Runner, name: str) -> Json:
    report = runner.scratch / f"{name}.jsonl"
    report.touch()
    variables = runner.preload | {"OFFBLAS_REPORT": str(report)}
    # At least two calls, since the first includes the device's start.
    times: Json = time_calls(runner, [name], "--seconds 3 --min-calls 2", variables)[
        name
    ]
    runner.stop_workers()
    processes = [json.loads(line) for line in report.read_text().splitlines()]
    times["faults"] = sum(process["faults"] for process in processes)
    times["on_device"] = sorted(
        {
            routine
            for process in processes
            for routine, counts in process["routines"].items()
            if counts["device_calls"]
        }
    )
    return times


def versions() -> list[str]:
    found = []
    for package, name in PACKAGES.items():
        for distribution in metadata.distributions(name=package):
            found.append(f"{name} {distribution.version}")
            break
    return found


def measure(runner: Runner) -> Rows:
    if util.find_spec("numpy") is None:
        return
    yield "versions", versions()
    calls = time_calls(runner, [], "--list")
    # One process for all ports, because PyTorch takes seconds to start.
    ports = time_calls(runner, list(calls), "--port --seconds 0.7 --min-calls 2")
    for name, call in calls.items():
        without = time_calls(runner, [name], "--seconds 2 --min-calls 1")[name]
        yield (
            name,
            {
                "label": call["label"],
                "without": without,
                "with": time_with_offblas(runner, name),
                "port": ports[name],
            },
        )


def suite_table(suite: Result) -> str:
    head = [
        "Call, in seconds",
        "Without",
        "With, first call",
        "With, best",
        "Times as fast",
        "PyTorch port",
        "On the device",
    ]
    rows = (
        [
            row["label"],
            cell(row["without"], "best"),
            cell(row["with"], "first"),
            cell(row["with"], "best"),
            ratio(row["without"], row["with"], "best"),
            cell(row["port"], "best"),
            ", ".join(row["with"]["on_device"]),
        ]
        for name, row in suite.rows.items()
        if name != "versions"
    )
    return f"{table(suite, head, rows)}\nPackages: {', '.join(suite.rows.get('versions', ['none']))}."
