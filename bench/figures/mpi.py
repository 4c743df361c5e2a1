"""The table of mpi_matmul, which checks its own results."""

import re
import shutil
import statistics

from . import machine
from .markdown import cell, ratio, table
from .results import Json, Result, Rows
from .runner import Runner

RANKS = 4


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
    # Enough products for the worker to start within the first two thirds.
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
