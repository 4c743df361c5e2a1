"""What is measured, and where in the docs it goes."""

from collections.abc import Callable
from dataclasses import dataclass

from . import (
    accuracy,
    emulation,
    first_calls,
    mpi,
    placement,
    plot,
    suite,
    whole_calls,
)
from .results import Rows
from .runner import Runner

# The most important come first, since a slow machine may run out of time.
TABLES: dict[str, Callable[[Runner], Rows]] = {
    "python": suite.measure,
    "short": first_calls.measure_short_programs,
    "fresh": first_calls.measure_fresh_machine,
    "gemm": whole_calls.measure_gemm,
    "factorisations": whole_calls.measure_factorisations,
    "eigenvalues": whole_calls.measure_eigenvalues,
    "emulation": emulation.measure,
    "long": emulation.measure_long_call,
    "level3": whole_calls.measure_level3,
    "accuracy": accuracy.measure,
    "mpi": mpi.measure_mpi,
    "gemv": whole_calls.measure_gemv,
    "overhead": placement.measure_overhead,
    "placement": placement.measure_grid,
}


@dataclass
class Figure:
    path: str
    marker: str | None  # None for a whole file.
    tables: list[str]
    render: Callable[..., str]  # Takes the Result of each of those tables.


BENCHMARKS = "docs/benchmarks.md"
FIGURES = [
    Figure("README.md", "headline", ["gemm"], whole_calls.headline_table),
    Figure("docs/programs.svg", None, ["python"], plot.programs_plot),
    Figure("README.md", "short", ["short"], first_calls.short_programs_table),
    Figure("docs/speed.svg", None, ["gemm"], plot.speed_plot),
    Figure(BENCHMARKS, "machine", ["gemm"], whole_calls.machine_table),
    Figure(BENCHMARKS, "python", ["python"], suite.suite_table),
    Figure(BENCHMARKS, "gemm", ["gemm"], whole_calls.gemm_table),
    Figure(BENCHMARKS, "kernels", ["gemm"], whole_calls.kernel_table),
    Figure(BENCHMARKS, "emulation", ["emulation"], emulation.emulation_table),
    Figure(BENCHMARKS, "long", ["long"], emulation.long_call_table),
    Figure(BENCHMARKS, "level3", ["level3"], whole_calls.level3_table),
    Figure(
        BENCHMARKS,
        "factorisations",
        ["factorisations"],
        whole_calls.factorisation_table,
    ),
    Figure(BENCHMARKS, "eigenvalues", ["eigenvalues"], whole_calls.factorisation_table),
    Figure(BENCHMARKS, "gemv", ["gemv"], whole_calls.time_table),
    Figure(BENCHMARKS, "short", ["short"], first_calls.short_programs_table),
    Figure(BENCHMARKS, "fresh", ["fresh"], first_calls.fresh_machine_table),
    Figure(BENCHMARKS, "overhead", ["overhead"], placement.overhead_table),
    Figure(BENCHMARKS, "placement", ["placement"], placement.grid_table),
    Figure("docs/accuracy.md", "accuracy", ["accuracy"], accuracy.error_table),
    Figure(
        "docs/accuracy.md", "residuals", ["factorisations"], whole_calls.residual_table
    ),
    Figure("docs/mpi.md", "mpi", ["mpi"], mpi.mpi_table),
]
