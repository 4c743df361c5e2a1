"""The table of GEMM's rounding errors."""

from .markdown import cell, table
from .results import Result, Rows
from .runner import Runner
from .whole_calls import label


def measure(runner: Runner) -> Rows:
    yield from runner.bench_section("accuracy").items()


def error_table(accuracy: Result) -> str:
    rows = []
    for name, errors in accuracy.rows.items():
        case, _, wide = name.partition(",")
        cells = (
            cell(errors[each], "typical", digits=2)
            for each in ("offblas", "portable", "OpenBLAS")
        )
        rows.append([label(case) + (", wide" if wide else ""), *cells])
    return table(accuracy, ["Error", "offblas", "Portable kernel", "OpenBLAS"], rows)
