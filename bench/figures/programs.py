"""The tables of the C programs, which check their own results."""

import re
import shutil
import statistics

from . import machine
from .markdown import cell, ratio, table
from .results import Json, Result, Rows
from .runner import Runner

RANKS = 4


def time_matmul(runner: Runner, size: int, variables: dict[str, str]) -> Json:
    outcome = runner.run([runner.build / "bench/matmul", size, "d", 1], variables)
    if outcome.status != 0:
        return outcome.failure()
    call = float(re.findall(r"call 1: (\S+) s", outcome.output)[0])
    return {"process": outcome.seconds, "call": call}


def measure_matmul(runner: Runner) -> Rows:
    for size in runner.choose([2048, 4096, 8192], [64]):
        empty = runner.scratch / f"empty-{size}"
        caches = {"OFFBLAS_HOME": str(empty), "CUDA_CACHE_PATH": str(empty / "driver")}
        states = {
            "without": {},
            "empty": runner.preload | caches,
            "warm": runner.preload,
        }
        yield (
            str(size),
            {
                name: time_matmul(runner, size, variables)
                for name, variables in states.items()
            },
        )


def matmul_table(matmul: Result) -> str:
    def both(times: Json) -> str:
        call = f" ({cell(times, 'call', digits=2)})" if "call" in times else ""
        return cell(times, "process") + call

    rows = ([size, *map(both, states.values())] for size, states in matmul.rows.items())
    return table(matmul, ["Size", "Without", "Empty cache", "Warm cache"], rows)


def time_mpi(
    runner: Runner, block: int, products: int, variables: dict[str, str]
) -> Json:
    launcher = shutil.which("mpirun.openmpi") or shutil.which("mpirun")
    program = runner.build / "bench/mpi_matmul"
    if launcher is None or not program.exists():
        return {"absent": "no mpirun or no mpi_matmul"}
    # A thread limit shares out the cores, since binding fails where the topology is hidden.
    settings = {
        "OPENBLAS_NUM_THREADS": str(max(1, machine.cores() // RANKS)),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    }
    command = [launcher, "-n", RANKS, "--oversubscribe", "--bind-to", "none"]
    outcome = runner.run([*command, program, block, products], settings | variables)
    if outcome.status != 0:
        return outcome.failure()
    rates = [float(rate) for rate in re.findall(r"(\S+) TFLOP/s", outcome.output)]
    return {"tflops": statistics.median(rates[-(products // 3) :])}


def measure_mpi(runner: Runner) -> Rows:
    # Enough products for every rank's worker to start within the first two thirds.
    for block, products in runner.choose(
        [(512, 150), (1024, 30), (2048, 9)], [(64, 3)]
    ):
        states = {"with": runner.preload, "without": {}}
        yield (
            str(block),
            {
                name: time_mpi(runner, block, products, variables)
                for name, variables in states.items()
            },
        )


def mpi_table(mpi: Result) -> str:
    head = ["Block", "With offblas, TFLOP/s", "OpenBLAS, TFLOP/s", "Times OpenBLAS"]
    rows = (
        [
            block,
            cell(row["with"], "tflops"),
            cell(row["without"], "tflops"),
            ratio(row["with"], row["without"], "tflops"),
        ]
        for block, row in mpi.rows.items()
    )
    return table(mpi, head, rows)
