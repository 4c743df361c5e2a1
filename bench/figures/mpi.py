"""The table of mpi_matmul, which checks its own results."""

import re
import shutil
import statistics

from . import machine
from .markdown import column, ratio, table
from .results import Json, Result, Rows
from .runner import Runner, Variables

RANKS = 4


def time_mpi(runner: Runner, block: int, products: int, variables: Variables) -> Json:
    """The median speed of the last third of the products, by when the worker has started."""
    launcher = shutil.which("mpirun.openmpi") or shutil.which("mpirun")
    program = runner.build / "bench/mpi_matmul"
    if launcher is None or not program.exists():
        return {"absent": "no mpirun or no mpi_matmul"}
    # Share out the cores by a thread limit: mpirun cannot bind ranks where a VM hides the topology.
    settings = {
        "OPENBLAS_NUM_THREADS": str(max(1, machine.cores() // RANKS)),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    }
    command = [launcher, "-n", RANKS, "--oversubscribe", "--bind-to", "none"]
    outcome = runner.run([*command, program, block, products], settings | variables)
    if outcome.status != 0:
        return {"error": outcome.failure()}
    rates = [float(rate) for rate in re.findall(r"(\S+) TFLOP/s", outcome.output)]
    return {"tflops": statistics.median(rates[-(products // 3) :])}


def measure_mpi(runner: Runner) -> Rows:
    # Smaller blocks get more products, so that the worker starts within the first two thirds.
    series = runner.choose({512: 150, 1024: 30, 2048: 9}, {64: 3})
    for block, products in series.items():
        with_offblas = time_mpi(runner, block, products, runner.preload)
        without = time_mpi(runner, block, products, {})
        yield str(block), {"with": with_offblas, "without": without}


def mpi_table(mpi: Result) -> str:
    columns = {
        "With offblas, TFLOP/s": column("with", "tflops"),
        "OpenBLAS, TFLOP/s": column("without", "tflops"),
        "Times OpenBLAS": ratio("with", "without", "tflops"),
    }
    return table(mpi, "Block", columns)
