"""What is measured, and where in the docs it goes."""

from collections.abc import Callable
from dataclasses import dataclass

from . import (
    accuracy,
    applications,
    emulation,
    first_calls,
    mpi,
    placement,
    plot,
    series,
    suite,
    whole_calls,
    whole_programs,
)
from .results import Result, Rows
from .runner import Runner

# The measurements, by the names that --only takes. The most important come first, since a slow
# machine may run out of time.
TABLES: dict[str, Callable[[Runner], Rows]] = {
    "applications": applications.measure,
    "python": suite.measure,
    "iterative": whole_programs.measure_iterative,
    "resident": whole_programs.measure_calls,
    "changing": whole_programs.measure_changing,
    "statistics": whole_programs.measure_statistics,
    "nonsymmetric": whole_programs.measure_nonsymmetric,
    "short": first_calls.measure_short_programs,
    "fresh": first_calls.measure_fresh_machine,
    "starts": series.measure_starts,
    "alternating": series.measure_alternating,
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
    "drawn": placement.measure_drawn_in_python,
    "drawn-r": placement.measure_drawn_in_r,
}


@dataclass
class Figure:
    """A table or plot in the docs, and the measurement that it is drawn from."""

    measurement: str  # A key of TABLES.
    render: Callable[[Result], str]
    # The NAME in the page's <!-- figures: NAME -->, or None if the figure is the whole file.
    marker: str | None
    path: str = "docs/benchmarks.md"


FIGURES = [
    Figure(
        "applications", applications.picture, marker=None, path="docs/applications.svg"
    ),
    Figure("applications", applications.caption, "applications", "README.md"),
    Figure("applications", applications.applications_table, "applications"),
    Figure("gemm", whole_calls.headline_table, "headline", "README.md"),
    Figure("python", plot.programs_plot, marker=None, path="docs/programs.svg"),
    Figure("gemm", plot.speed_plot, marker=None, path="docs/speed.svg"),
    Figure("gemm", whole_calls.machine_table, "machine"),
    Figure("python", suite.suite_table, "python"),
    Figure("iterative", whole_programs.programs_table, "iterative", "docs/resident.md"),
    Figure("resident", whole_programs.calls_table, "resident", "docs/resident.md"),
    Figure("changing", whole_programs.programs_table, "changing", "docs/resident.md"),
    Figure(
        "statistics",
        whole_programs.statistics_table,
        "statistics",
        "docs/statistics.md",
    ),
    Figure(
        "nonsymmetric",
        whole_programs.statistics_table,
        "nonsymmetric",
        "docs/nonsymmetric.md",
    ),
    Figure("gemm", whole_calls.gemm_table, "gemm"),
    Figure("gemm", whole_calls.kernel_table, "kernels"),
    Figure("emulation", emulation.emulation_table, "emulation"),
    Figure("long", emulation.long_call_table, "long"),
    Figure("level3", whole_calls.level3_table, "level3"),
    Figure("factorisations", whole_calls.lapack_table, "factorisations"),
    Figure("eigenvalues", whole_calls.lapack_table, "eigenvalues"),
    Figure("gemv", whole_calls.gemv_table, "gemv"),
    Figure("short", first_calls.short_programs_table, "short"),
    Figure("fresh", first_calls.fresh_machine_table, "fresh"),
    Figure("starts", series.starts_table, "starts"),
    Figure("alternating", series.alternating_table, "alternating"),
    Figure("overhead", placement.overhead_table, "overhead"),
    Figure("placement", placement.grid_table, "placement"),
    Figure("drawn", placement.drawn_table, "drawn"),
    Figure("drawn-r", placement.drawn_table, "drawn-r"),
    Figure("accuracy", accuracy.error_table, "accuracy", "docs/accuracy.md"),
    Figure(
        "factorisations", whole_calls.residual_table, "residuals", "docs/accuracy.md"
    ),
    Figure("mpi", mpi.mpi_table, "mpi", "docs/mpi.md"),
]
