"""The table of GEMM's rounding errors."""

from .markdown import column, table
from .results import Result, Rows
from .runner import Runner
from .whole_calls import label


def measure(runner: Runner) -> Rows:
    yield from runner.bench_section("accuracy").items()


def input_label(name: str) -> str:
    """Turns "dgemm:64x64x64, exponents to 30" into "dgemm 64, wide"."""
    case, _, wide_exponents = name.partition(",")
    return label(case) + (", wide" if wide_exponents else "")


def error_table(accuracy: Result) -> str:
    columns = {
        "offblas": column("offblas", "typical", digits=2),
        "Portable kernel": column("portable", "typical", digits=2),
        "OpenBLAS": column("OpenBLAS", "typical", digits=2),
    }
    return table(accuracy, "Error", columns, input_label)
