"""The tables of short programs, to which the worker's start matters."""

import json
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import accumulate

from .markdown import number, table
from .results import Result, Rows
from .runner import Runner

REPEATS = 3
POOL_PROCESSES = 16

Variables = dict[str, str]


def median_of(measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(REPEATS))


def empty_caches(runner: Runner) -> Variables:
    folder = tempfile.mkdtemp(dir=runner.scratch)
    return {"OFFBLAS_HOME": folder, "CUDA_CACHE_PATH": f"{folder}/driver"}


def matmul(runner: Runner, size: int, variables: Variables) -> float:
    output = runner.output([runner.build / "bench/matmul", size, "d", 1], variables)
    return float(re.findall(r"call 1: (\S+) s", output)[0])


def products(
    runner: Runner, words: str, variables: Variables, launch: bool = False
) -> list[float]:
    launcher = [runner.offblas, "run", "-q", "--"] if launch else []
    script = [sys.executable, "-B", "-m", "figures.products", *words.split()]
    return list(json.loads(runner.output([*launcher, *script], variables)))


def workers(runner: Runner, variables: Variables) -> int:
    devices = json.loads(
        runner.output([runner.offblas, "devices", "--json"], variables)
    )
    return sum(len(device["workers"]) for device in devices)


def repeated_matmul(runner: Runner, size: int, warm_size: int | None) -> Rows:
    variables = runner.preload | empty_caches(runner)
    runs = [matmul(runner, size, variables) for _ in range(4 + REPEATS)]
    times = {size: statistics.median(runs[4:])}
    if warm_size:
        times[warm_size] = median_of(lambda: matmul(runner, warm_size, variables))
    runner.stop_workers(variables)
    for each, seconds in times.items():
        state = "from its fifth run" if each == size else "with a warm worker"
        without = statistics.median(matmul(runner, each, {}) for _ in range(REPEATS))
        yield f"`matmul {each}`, {state}", {"without": without, "with": seconds}


def measure_short_programs(runner: Runner) -> Rows:
    yield from repeated_matmul(runner, runner.choose(8192, 512), None)
    yield from repeated_matmul(runner, *runner.choose((4096, 2048), (256, 128)))

    size = runner.choose(4096, 128)
    variables = empty_caches(runner)
    products(
        runner, f"{size} 1 --begin {time.time() + runner.choose(3, 0)}", variables, True
    )

    def first_product(launch: bool) -> float:
        runner.stop_workers(variables)
        words = f"{size} 1 --begin {time.time() + 1}"
        return products(runner, words, variables, launch)[0]

    yield (
        f"A script's first product of {size}, after 1 s, under `offblas run`",
        {
            "with": median_of(lambda: first_product(True)),
            "without": median_of(lambda: first_product(False)),
        },
    )

    size, count = runner.choose((2000, 20), (100, 2))
    contexts = []

    def pool(preload: Variables) -> float:
        runner.stop_workers(variables)
        words = f"{size} {count} --processes {POOL_PROCESSES}"
        settings = variables | preload | {"OPENBLAS_NUM_THREADS": "1"}
        seconds = products(runner, words, settings)[0]
        if preload:
            contexts.append(workers(runner, variables))
        return seconds

    yield (
        f"{POOL_PROCESSES} single-threaded processes, each with {count} products of {size}",
        {
            "with": median_of(lambda: pool(runner.preload)),
            "without": median_of(lambda: pool({})),
            "workers": max(contexts),
        },
    )


def short_programs_table(result: Result) -> str:
    rows = (
        [
            label,
            number(1e3 * row["without"]),
            number(1e3 * row["with"]),
            number(row["without"] / row["with"], 2),
        ]
        for label, row in result.rows.items()
    )
    return table(result, ["Time in ms", "Without", "With", "Times as fast"], rows)


def worst_ratio(times: list[float], without: list[float]) -> float:
    """Of the time spent so far, less 30 ms, at any point of the series."""
    sums = zip(accumulate(times), accumulate(without), strict=True)
    return max((own - 0.03) / other for own, other in sums)


def measure_fresh_machine(runner: Runner) -> Rows:
    for size, count in runner.choose([(2000, 100), (4000, 14), (8000, 2)], [(100, 3)]):
        series: dict[str, list[list[float]]] = {"without": [], "with": []}
        for _ in range(REPEATS):
            series["without"].append(products(runner, f"{size} {count}", {}))
            variables = runner.preload | empty_caches(runner)
            series["with"].append(products(runner, f"{size} {count}", variables))
            runner.stop_workers(variables)
        yield f"{count} products of {size}", series


def fresh_machine_table(result: Result) -> str:
    def worst(runs: list[list[float]], others: list[list[float]]) -> str:
        return number(statistics.median(map(worst_ratio, runs, others)))

    head = ["Series", "Without, s", "With, s", "Worst point", "Control"]
    rows = (
        [
            label,
            number(statistics.median(map(sum, row["without"]))),
            number(statistics.median(map(sum, row["with"]))),
            worst(row["with"], row["without"]),
            worst(row["without"][1:] + row["without"][:1], row["without"]),
        ]
        for label, row in result.rows.items()
    )
    return table(result, head, rows)
