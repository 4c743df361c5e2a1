"""The tables of BLAS and LAPACK calls that `offblas bench` times beside their peers."""

import json
import re
import sys
from collections.abc import Sequence

from . import machine
from .markdown import blank, cell, number, ratio, table
from .results import Json, Result, Rows
from .runner import Runner

PLOTTED_SIZES = (256, 512, 1024, 2048, 4096, 8192)
FACTORISATIONS = ("getrf", "potrf", "geqrf")


def by_case(entries: list[Json]) -> Json:
    return {
        entry["case"]: {"flops": entry["flops"], **entry["contenders"]}
        for entry in entries
    }


def time_cases(
    runner: Runner, arguments: str, variables: dict[str, str] | None = None
) -> Rows:
    yield from by_case(runner.bench(arguments, variables)["whole_calls"]).items()


def measure_gemm(runner: Runner) -> Rows:
    # A run gives a limit only to the precisions that it times on the device.
    squares = " ".join(f"dgemm:{size}" for size in PLOTTED_SIZES)
    double = runner.bench(
        "--peers openblas,nvblas,cublas --nvblas-tiles 4096,8192 --on-device "
        + runner.choose(
            f"dgemm:8192 {squares} dgemm:8192x8192x256:beta=1",
            "dgemm:64 dgemm:64 dgemm:128 dgemm:64x64x8:beta=1",
        )
    )
    yield "machine", double["machine"] | {"openblas": machine.openblas_version(runner)}
    yield "double", by_case(double["whole_calls"])
    # OpenBLAS would take minutes over these.
    large = runner.bench(
        "--peers nvblas,cublas --nvblas-tiles 8192 --on-device "
        + runner.choose(
            "sgemm:8192,dgemm:8192,cgemm:4096,zgemm:4096 dgemm:16384 sgemm:16384 cgemm:4096 zgemm:4096",
            "dgemm:64 dgemm:256",
        )
    )
    yield "large", by_case(large["whole_calls"])
    yield "kernels", by_case(large["on_device"])


def measure_level3(runner: Runner) -> Rows:
    size = runner.choose(8192, 64)
    yield from time_cases(
        runner,
        f"--peers nvblas --nvblas-tiles 4096 dsyrk:{size} dsymm:{size} dtrsm:{size}",
    )
    yield from time_cases(
        runner,
        "--peers openblas " + runner.choose("dgemm:512:count=200", "dgemm:16:count=4"),
    )


def beside_cusolver(runner: Runner, rows: Json) -> Rows:
    peer = [sys.executable, "-B", "-m", "figures.cusolver", *rows]
    for case, seconds in json.loads(runner.output(peer)).items():
        rows[case]["cuSOLVER"] = {"warm_seconds": seconds}
    yield from rows.items()


def measure_eigenvalues(runner: Runner) -> Rows:
    cases = runner.choose(
        "dsyevd:2048 ssyevd:8192 zheevd:4096 dgesdd:2048", "dsyevd:64"
    )
    rows = dict(time_cases(runner, f"--peers openblas {cases}"))
    # The suite of NumPy's calls has the host's times for these.
    large = runner.choose("dsyevd:8192 dgesdd:4096", "dgesdd:64")
    rows |= time_cases(runner, f"--peers none {large}")
    yield from beside_cusolver(runner, rows)


def measure_factorisations(runner: Runner) -> Rows:
    shapes = runner.choose([("d", 2048), ("d", 8192), ("s", 4096)], [("d", 64)])
    cases = " ".join(
        f"{precision}{name}:{size}"
        for name in FACTORISATIONS
        for precision, size in shapes
    )
    rows = dict(time_cases(runner, f"--peers openblas {cases}"))
    # OpenBLAS would take half a minute over these.
    order = runner.choose(16384, 512)
    largest = f"--peers none dgetrf:{order} dpotrf:{order}"
    rows |= time_cases(runner, largest)
    yield from beside_cusolver(runner, rows)
    third = {"OFFBLAS_DEVICE_MEMORY": str(order * order * 8 // 3)}
    for case, row in time_cases(runner, largest, third):
        yield f"{case}:in a third of its memory", row


def measure_gemv(runner: Runner) -> Rows:
    yield from time_cases(
        runner,
        f"--peers openblas dgemv:{runner.choose(8192, 64)}",
        {"OFFBLAS_MODE": "device"},
    )


def label(case: str) -> str:
    """Turns dgemm:64x64x8:beta=1 into "dgemm 64 × 64 × 8, beta 1"."""
    routine, size, *options = case.split(":")
    sizes = size.split("x")
    size = sizes[0] if len(set(sizes)) == 1 else " × ".join(sizes)
    words = (
        option.replace("count=", "batch of ").replace("=", " ") for option in options
    )
    return ", ".join([f"{routine} {size}", *words])


def tflops(row: Json, names: Sequence[str], key: str = "warm_seconds") -> list[str]:
    contenders = (row.get(name, {}) for name in names)
    return [
        number(row["flops"] / each[key] / 1e12) if key in each else blank(each)
        for each in contenders
    ]


def times(row: Json, peer: str) -> str:
    return ratio(row.get(peer, {}), row["offblas"], "warm_seconds")


def products(gemm: Result) -> Json:
    """The square dgemms by size, and then the rest."""
    rows = gemm.rows["double"] | gemm.rows["large"]
    return dict(
        sorted(rows.items(), key=lambda row: not re.fullmatch(r"dgemm:\d+", row[0]))
    )


def machine_table(gemm: Result) -> str:
    facts = gemm.rows["machine"]
    head = ["Driver", "OpenBLAS", "Link up, GB/s", "Link down, GB/s", "`memcpy`, GB/s"]
    rates = (cell(facts, key, 1e-9, 2) for key in ("up", "down", "memcpy"))
    return table(gemm, head, [[facts.get("driver", ""), facts["openblas"], *rates]])


def gemm_table(gemm: Result) -> str:
    head = [
        "Whole call, TFLOP/s",
        "offblas",
        "NVBLAS",
        "OpenBLAS",
        "Limit",
        "Times NVBLAS",
        "Host memory, MiB",
    ]
    rows = (
        [
            label(case),
            *tflops(row, ["offblas", "NVBLAS", "OpenBLAS", "limit"]),
            times(row, "NVBLAS"),
            cell(row["offblas"], "extra_host_mib", digits=1),
        ]
        for case, row in products(gemm).items()
    )
    return table(gemm, head, rows)


def kernel_table(gemm: Result) -> str:
    head = [
        "On the device, TFLOP/s",
        "offblas, packing included",
        "Portable kernel",
        "cuBLAS",
    ]
    rows = (
        [label(case), *tflops(row, ["offblas", "portable", "cuBLAS"], "seconds")]
        for case, row in gemm.rows["kernels"].items()
    )
    return table(gemm, head, rows)


def level3_table(level3: Result) -> str:
    head = [
        "Whole call, TFLOP/s",
        "offblas",
        "NVBLAS",
        "A loop over OpenBLAS",
        "Times the peer",
    ]
    rows = (
        [
            label(case),
            *tflops(row, ["offblas", "NVBLAS", "OpenBLAS"]),
            times(row, "NVBLAS") or times(row, "OpenBLAS"),
        ]
        for case, row in level3.rows.items()
    )
    return table(level3, head, rows)


def time_table(result: Result) -> str:
    head = ["Whole call", "offblas, ms", "OpenBLAS, ms", "Times OpenBLAS"]
    rows = (
        [
            label(case),
            *(cell(row[name], "warm_seconds", 1e3) for name in ("offblas", "OpenBLAS")),
            times(row, "OpenBLAS"),
        ]
        for case, row in result.rows.items()
    )
    return table(result, head, rows)


def factorisation_table(result: Result) -> str:
    contenders = ("offblas", "OpenBLAS", "cuSOLVER")
    head = [
        "Time in ms",
        "offblas",
        "OpenBLAS",
        "cuSOLVER, without copies",
        "Times OpenBLAS",
    ]
    rows = (
        [
            label(case),
            *(cell(row.get(name, {}), "warm_seconds", 1e3) for name in contenders),
            times(row, "OpenBLAS"),
        ]
        for case, row in result.rows.items()
    )
    return table(result, head, rows)


def residual_table(factorisations: Result) -> str:
    rows = (
        [
            label(case),
            *(
                cell(row.get(name, {}), "residual", digits=2)
                for name in ("offblas", "OpenBLAS")
            ),
        ]
        for case, row in factorisations.rows.items()
    )
    return table(factorisations, ["Residual", "offblas", "OpenBLAS"], rows)


def headline_table(gemm: Result) -> str:
    measured = products(gemm)
    shown = ["dgemm:2048", "dgemm:4096", "dgemm:8192", "sgemm:16384"]
    peers = ["offblas", "NVBLAS", "OpenBLAS"]
    rows = (
        [label(case), *tflops(measured[case], peers)]
        for case in (measured if gemm.quick else shown)
    )
    return table(gemm, ["Call", *peers], rows)
