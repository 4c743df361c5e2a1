"""The tables of what counting costs, how true the summary is, and how `offblas report` scales."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from .markdown import number, table
from .placement import AUTOMATIC
from .results import Json, Result, Rows
from .runner import Runner


def measure_counting(runner: Runner) -> Rows:
    command = [
        runner.offblas,
        "run",
        "--",
        runner.offblas,
        "bench",
        "--json",
        "--overhead",
    ]
    times = json.loads(runner.run(command, AUTOMATIC).output)["overhead"]
    yield from ((name, row) for name, row in times.items() if name != "a process")


def time_report(runner: Runner, line: str, count: int) -> Json:
    path = runner.scratch / "long.jsonl"
    fields = json.loads(line)
    with path.open("w") as file:
        for index in range(count):
            fields |= {
                "pid": index,
                "rank": index * 7919 % 4096,
                "node": f"node{index % 512}",
            }
            file.write(json.dumps(fields) + "\n")
    start = time.perf_counter()
    process = subprocess.Popen(
        [runner.offblas, "report", path], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"offblas report ended with {status}")
    return {"seconds": time.perf_counter() - start, "mib": usage.ru_maxrss / 1024}


def measure_summary(runner: Runner) -> Rows:
    report = runner.scratch / "mixed.jsonl"
    script = Path(__file__).with_name("mixed_script.py")
    command = [
        runner.offblas,
        "run",
        "--",
        sys.executable,
        script,
        runner.choose(2000, 200),
    ]
    timers = json.loads(
        runner.run(command, AUTOMATIC | {"OFFBLAS_REPORT": str(report)}).output
    )
    routines = json.loads(runner.output([runner.offblas, "report", "--json", report]))[
        "routines"
    ]
    yield (
        "script",
        {name: {"own": own, "summary": routines[name]} for name, own in timers.items()},
    )
    line = min(report.read_text().splitlines(), key=len)
    counts = runner.choose((100_000, 1_000_000), (100, 1000))
    yield "report", {str(count): time_report(runner, line, count) for count in counts}


def script_table(summary: Result) -> str:
    head = [
        "Routine",
        "Calls made",
        "Calls in the summary",
        "The script's timer, s",
        "The summary, s",
    ]
    rows = (
        [
            name,
            f"{row['own']['calls']:,}",
            f"{row['summary']['device_calls'] + row['summary']['host_calls']:,}",
            number(row["own"]["seconds"], 3),
            number(
                row["summary"]["device_seconds"] + row["summary"]["host_seconds"], 3
            ),
        ]
        for name, row in summary.rows["script"].items()
    )
    return table(summary, head, rows)


def report_table(summary: Result) -> str:
    rows = (
        [f"{int(count):,}", number(row["seconds"], 3), number(row["mib"], 3)]
        for count, row in summary.rows["report"].items()
    )
    return table(summary, ["Lines", "Seconds", "Peak memory, MiB"], rows)
