"""The table of the calls in calls.py: without offblas, with it, and ported to PyTorch."""

import json
from importlib import metadata, util

from .markdown import column, ratio, table
from .results import Json, Result, Rows
from .runner import Runner, python_command

# The packages whose versions the table states, by their names on PyPI and in prose.
PACKAGES = {
    "numpy": "NumPy",
    "scipy": "SciPy",
    "scikit-learn": "scikit-learn",
    "torch": "PyTorch",
}


def time_calls(
    runner: Runner, names: list[str], options: str, **variables: str
) -> Json:
    """Runs time_calls.py in one process, and returns its line of JSON for each call, by name."""
    command = python_command("time_calls", *names, *options.split())
    outcome = runner.run(command + runner.choose([], ["--quick"]), variables)
    lines = (line for line in outcome.output.splitlines() if line.startswith("{"))
    found = {line["name"]: line for line in map(json.loads, lines)}
    if outcome.status != 0:
        if not names:
            raise RuntimeError(outcome.failure())
        # Blame the calls that printed no line, or the last call if the process died after it.
        lost = [name for name in names if name not in found] or names[-1:]
        found |= {name: {"error": outcome.failure()} for name in lost}
    return found


def time_with_offblas(runner: Runner, name: str) -> Json:
    """Times a call under the preload, and adds its faults and the routines that used the device."""
    report = runner.scratch / f"{name}.jsonl"
    report.touch()
    variables = runner.preload | {"OFFBLAS_REPORT": str(report)}
    # At least two calls, since the first includes the device's start.
    found = time_calls(runner, [name], "--seconds 3 --min-calls 2", **variables)
    runner.stop_workers()
    faults, on_device = 0, set[str]()
    for process in map(json.loads, report.read_text().splitlines()):
        faults += process["faults"]
        routines = process["routines"]
        on_device |= {each for each in routines if routines[each]["device_calls"]}
    return {**found[name], "faults": faults, "on_device": sorted(on_device)}


def versions() -> list[str]:
    """The name and version of each package that is installed, as in "NumPy 2.5.2"."""
    return [
        f"{name} {metadata.version(package)}"
        for package, name in PACKAGES.items()
        if any(metadata.distributions(name=package))
    ]


def measure(runner: Runner) -> Rows:
    if util.find_spec("numpy") is None:
        return
    yield "versions", versions()
    calls = time_calls(runner, [], "--list")
    # One process for all ports, because PyTorch takes seconds to start.
    ports = time_calls(runner, list(calls), "--port --seconds 0.7 --min-calls 2")
    for name, call in calls.items():
        row = {"label": call["label"], "port": ports[name]}
        row["without"] = time_calls(runner, [name], "--seconds 2 --min-calls 1")[name]
        row["with"] = time_with_offblas(runner, name)
        yield name, row


def suite_table(suite: Result) -> str:
    columns = {
        "Without": column("without", "best"),
        "With, first call": column("with", "first"),
        "With, best": column("with", "best"),
        "Times as fast": ratio("without", "with", "best"),
        "PyTorch port": column("port", "best"),
        "On the device": lambda row: ", ".join(row["with"]["on_device"]),
    }
    calls = {row["label"]: row for key, row in suite.rows.items() if key != "versions"}
    text = table(suite.with_rows(calls), "Call, in seconds", columns)
    return f"{text}\nPackages: {', '.join(suite.rows.get('versions', ['none']))}."
