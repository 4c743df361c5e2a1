"""The tables of programs so short that the time to start the worker matters to them."""

import json
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import accumulate

from .markdown import Column, number, table
from .results import Result, Rows
from .runner import Runner, Variables, python_command

REPEATS = 3
POOL_PROCESSES = 16
# The untimed runs of `matmul`, in which offblas fills its caches and leaves a worker running.
WARM_UP_RUNS = 4
# The delay that a series of products may suffer before it counts against offblas.
ALLOWED_DELAY_SECONDS = 0.03


def median_of(measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(REPEATS))


def empty_caches(runner: Runner) -> Variables:
    """Variables that point offblas and NVIDIA's driver at new, empty kernel caches."""
    folder = tempfile.mkdtemp(dir=runner.scratch)
    return {"OFFBLAS_HOME": folder, "CUDA_CACHE_PATH": f"{folder}/driver"}


def matmul(runner: Runner, size: int, variables: Variables, runs: int) -> float:
    """The median time of the one dgemm that bench/matmul.c makes, over several runs."""
    command = [runner.build / "bench/matmul", size, "d", 1]
    output = "".join(runner.output(command, variables) for _ in range(runs))
    return statistics.median(map(float, re.findall(r"call 1: (\S+) s", output)))


def products(
    runner: Runner, arguments: str, variables: Variables, offblas_run: bool = False
) -> list[float]:
    """Runs products.py, directly or under `offblas run`, and returns the times that it prints."""
    launcher = [runner.offblas, "run", "-q", "--"] if offblas_run else []
    script = python_command("products", *arguments.split())
    return list(json.loads(runner.output([*launcher, *script], variables)))


def repeated_matmul(runner: Runner, size: int, warm_size: int | None) -> Rows:
    """Runs `matmul SIZE` again and again from empty caches, then `matmul WARM_SIZE` on its worker."""
    variables = runner.preload | empty_caches(runner)
    matmul(runner, size, variables, WARM_UP_RUNS)
    times = {size: matmul(runner, size, variables, REPEATS)}
    if warm_size:
        times[warm_size] = matmul(runner, warm_size, variables, REPEATS)
    runner.stop_workers(variables)
    for each, seconds in times.items():
        state = "from its fifth run" if each == size else "with a warm worker"
        without = matmul(runner, each, {}, REPEATS)
        yield f"`matmul {each}`, {state}", {"without": without, "with": seconds}


def first_product(runner: Runner, caches: Variables) -> Rows:
    """A script that idles for a second, in which `offblas run` can start the worker."""
    size = runner.choose(4096, 128)

    def seconds(offblas_run: bool, idle: float = 1) -> float:
        runner.stop_workers(caches)
        arguments = f"{size} 1 --begin {time.time() + idle}"
        return products(runner, arguments, caches, offblas_run)[0]

    seconds(offblas_run=True, idle=runner.choose(3, 0))  # Fills the kernel caches.
    row = {
        "with": median_of(lambda: seconds(offblas_run=True)),
        "without": median_of(lambda: seconds(offblas_run=False)),
    }
    yield f"A script's first product of {size}, after 1 s, under `offblas run`", row


def process_pool(runner: Runner, caches: Variables) -> Rows:
    """A pool of single-threaded processes, which must start one worker and share it."""
    size, count = runner.choose((2000, 20), (100, 2))

    def seconds(preload: Variables) -> float:
        runner.stop_workers(caches)
        arguments = f"{size} {count} --processes {POOL_PROCESSES}"
        variables = caches | preload | {"OPENBLAS_NUM_THREADS": "1"}
        return products(runner, arguments, variables)[0]

    row = {
        "with": median_of(lambda: seconds(runner.preload)),
        "without": median_of(lambda: seconds({})),
    }
    pool = f"{POOL_PROCESSES} single-threaded processes"
    yield f"{pool}, each with {count} products of {size}", row


def measure_short_programs(runner: Runner) -> Rows:
    yield from repeated_matmul(runner, runner.choose(8192, 512), warm_size=None)
    yield from repeated_matmul(runner, *runner.choose((4096, 2048), (256, 128)))
    caches = empty_caches(runner)
    yield from first_product(runner, caches)
    yield from process_pool(runner, caches)


def short_programs_table(result: Result) -> str:
    columns: dict[str, Column] = {
        "Without": lambda row: number(1e3 * row["without"]),
        "With": lambda row: number(1e3 * row["with"]),
        "Times as fast": lambda row: number(row["without"] / row["with"], 2),
    }
    return table(result, "Time in ms", columns)


def worst_ratio(times: list[float], baseline: list[float]) -> float:
    """The furthest that a series ever lags its baseline, as a ratio of the time spent so far."""
    sums = zip(accumulate(times), accumulate(baseline), strict=True)
    return max((own - ALLOWED_DELAY_SECONDS) / other for own, other in sums)


def measure_fresh_machine(runner: Runner) -> Rows:
    """Times each product of a series that begins with empty caches and no worker."""
    for size, count in runner.choose([(2000, 100), (4000, 14), (8000, 2)], [(100, 3)]):
        series: dict[str, list[list[float]]] = {"without": [], "with": []}
        for _ in range(REPEATS):
            series["without"].append(products(runner, f"{size} {count}", {}))
            variables = runner.preload | empty_caches(runner)
            series["with"].append(products(runner, f"{size} {count}", variables))
            runner.stop_workers(variables)
        yield f"{count} products of {size}", series


def fresh_machine_table(result: Result) -> str:
    def worst(runs: list[list[float]], baselines: list[list[float]]) -> str:
        return number(statistics.median(map(worst_ratio, runs, baselines)))

    columns: dict[str, Column] = {
        "Without, s": lambda row: number(statistics.median(map(sum, row["without"]))),
        "With, s": lambda row: number(statistics.median(map(sum, row["with"]))),
        "Worst point": lambda row: worst(row["with"], row["without"]),
        # The control sets each run without offblas against the run before it, to show the noise.
        "Control": lambda row: worst(
            row["without"][1:] + row["without"][:1], row["without"]
        ),
    }
    return table(result, "Series", columns)
