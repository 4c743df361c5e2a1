"""The tables of BLAS and LAPACK calls that `offblas bench` times beside their peers."""

import json
import re

from . import machine
from .markdown import Column, cell, column, number, ratio, table, text_table
from .results import Json, Result, Rows
from .runner import Runner, python_command

PLOTTED_SIZES = (256, 512, 1024, 2048, 4096, 8192)
FACTORISATIONS = ("getrf", "potrf", "geqrf")


def by_case(entries: list[Json]) -> Json:
    """Turns a list from `offblas bench --json` into rows: each case's flops and contenders."""
    return {
        entry["case"]: {"flops": entry["flops"], **entry["contenders"]}
        for entry in entries
    }


def time_cases(runner: Runner, arguments: str, **variables: str) -> Json:
    """The rows of the whole calls that `offblas bench ARGUMENTS` times."""
    return by_case(runner.bench(arguments, variables)["whole_calls"])


def measure_gemm(runner: Runner) -> Rows:
    # The Limit column needs a kernel's rate, so each precision is also timed --on-device.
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
    # OpenBLAS is left out of the largest products, since it would take minutes.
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
    cases = f"dsyrk:{size} dsymm:{size} dtrsm:{size}"
    yield from time_cases(runner, f"--peers nvblas --nvblas-tiles 4096 {cases}").items()
    batch = runner.choose("dgemm:512:count=200", "dgemm:16:count=4")
    yield from time_cases(runner, f"--peers openblas {batch}").items()


def beside_cusolver(runner: Runner, rows: Json) -> Rows:
    """Adds cuSOLVER's time to each row, if PyTorch can reach a CUDA device."""
    peer = python_command("cusolver", *rows)
    for case, seconds in json.loads(runner.output(peer)).items():
        rows[case]["cuSOLVER"] = {"warm_seconds": seconds}
    yield from rows.items()


def measure_eigenvalues(runner: Runner) -> Rows:
    cases = runner.choose(
        "dsyevd:2048 ssyevd:8192 zheevd:4096 dgesdd:2048", "dsyevd:64"
    )
    rows = time_cases(runner, f"--peers openblas {cases}")
    # OpenBLAS is slow at these sizes, and the table of NumPy calls already has its times.
    large = runner.choose("dsyevd:8192 dgesdd:4096 dgeev:4096 dgeev:8192", "dgesdd:64")
    rows |= time_cases(runner, f"--peers none {large}")
    yield from beside_cusolver(runner, rows)


def measure_factorisations(runner: Runner) -> Rows:
    shapes = runner.choose([("d", 2048), ("d", 8192), ("s", 4096)], [("d", 64)])
    cases = " ".join(
        f"{precision}{name}:{size}"
        for name in FACTORISATIONS
        for precision, size in shapes
    )
    tall = runner.choose("dgeqrf:100000x300", "dgeqrf:1000x30")
    rows = time_cases(runner, f"--peers openblas {cases} {tall}")
    # OpenBLAS is left out at the largest order, since it would take half a minute.
    order = runner.choose(16384, 512)
    largest = f"--peers none dgetrf:{order} dpotrf:{order}"
    rows |= time_cases(runner, largest)
    yield from beside_cusolver(runner, rows)
    # Repeat the largest cases with device memory for only a third of the matrix's 8-byte elements.
    third = str(order * order * 8 // 3)
    for case, row in time_cases(runner, largest, OFFBLAS_DEVICE_MEMORY=third).items():
        yield f"{case}:in a third of its memory", row


def measure_gemv(runner: Runner) -> Rows:
    # Left to itself, offblas keeps gemv on the host.
    arguments = f"--peers openblas dgemv:{runner.choose(8192, 64)}"
    yield from time_cases(runner, arguments, OFFBLAS_MODE="device").items()


def label(case: str) -> str:
    """Turns dgemm:64x64x8:beta=1 into "dgemm 64 × 64 × 8, beta 1"."""
    routine, size, *options = case.split(":")
    sizes = size.split("x")
    size = sizes[0] if len(set(sizes)) == 1 else " × ".join(sizes)
    words = (
        option.replace("count=", "batch of ").replace("=", " ") for option in options
    )
    return ", ".join([f"{routine} {size}", *words])


def tflops(contender: str, key: str = "warm_seconds") -> Column:
    """A column that shows a contender's speed in TFLOP/s, from its time under `key`."""

    def text(row: Json) -> str:
        figures = row.get(contender, {})
        if key not in figures:
            return cell(figures, key)  # Blank, or "failed".
        return number(row["flops"] / figures[key] / 1e12)

    return text


def milliseconds(contender: str) -> Column:
    return column(contender, "warm_seconds", scale=1e3)


def speedup_over(peer: str) -> Column:
    """A column that shows how many times as fast as a peer offblas is."""
    return ratio(peer, "offblas", "warm_seconds")


def whole_products(gemm: Result) -> Json:
    """The rows of all whole GEMM calls, with the square dgemms first."""
    rows = gemm.rows["double"] | gemm.rows["large"]
    squares = {case: rows[case] for case in rows if re.fullmatch(r"dgemm:\d+", case)}
    return squares | dict(rows)


def machine_table(gemm: Result) -> str:
    facts = gemm.rows["machine"]
    head = ["Driver", "OpenBLAS", "Link up, GB/s", "Link down, GB/s", "`memcpy`, GB/s"]
    rates = (cell(facts, key, scale=1e-9, digits=2) for key in ("up", "down", "memcpy"))
    cells = [facts.get("driver", ""), facts["openblas"], *rates]
    return text_table(gemm, head, [cells])


def gemm_table(gemm: Result) -> str:
    columns = {
        "offblas": tflops("offblas"),
        "NVBLAS": tflops("NVBLAS"),
        "OpenBLAS": tflops("OpenBLAS"),
        "Limit": tflops("limit"),
        "Times NVBLAS": speedup_over("NVBLAS"),
        "Host memory, MiB": column("offblas", "extra_host_mib", digits=1),
    }
    products = gemm.with_rows(whole_products(gemm))
    return table(products, "Whole call, TFLOP/s", columns, label)


def kernel_table(gemm: Result) -> str:
    columns = {
        "offblas, packing included": tflops("offblas", "seconds"),
        "Portable kernel": tflops("portable", "seconds"),
        "cuBLAS": tflops("cuBLAS", "seconds"),
    }
    kernels = gemm.with_rows(gemm.rows["kernels"])
    return table(kernels, "On the device, TFLOP/s", columns, label)


def level3_table(level3: Result) -> str:
    # Each case has one peer: OpenBLAS for the batch, which NVBLAS lacks, and NVBLAS for the rest.
    over_nvblas, over_openblas = speedup_over("NVBLAS"), speedup_over("OpenBLAS")
    columns = {
        "offblas": tflops("offblas"),
        "NVBLAS": tflops("NVBLAS"),
        "A loop over OpenBLAS": tflops("OpenBLAS"),
        "Times the peer": lambda row: over_nvblas(row) or over_openblas(row),
    }
    return table(level3, "Whole call, TFLOP/s", columns, label)


def gemv_table(gemv: Result) -> str:
    columns = {
        "offblas, ms": milliseconds("offblas"),
        "OpenBLAS, ms": milliseconds("OpenBLAS"),
        "Times OpenBLAS": speedup_over("OpenBLAS"),
    }
    return table(gemv, "Whole call", columns, label)


def lapack_table(result: Result) -> str:
    columns = {
        "offblas": milliseconds("offblas"),
        "OpenBLAS": milliseconds("OpenBLAS"),
        "cuSOLVER, without copies": milliseconds("cuSOLVER"),
        "Times OpenBLAS": speedup_over("OpenBLAS"),
    }
    return table(result, "Time in ms", columns, label)


def residual_table(factorisations: Result) -> str:
    contenders = ("offblas", "OpenBLAS")
    columns = {name: column(name, "residual", digits=2) for name in contenders}
    return table(factorisations, "Residual", columns, label)


def headline_table(gemm: Result) -> str:
    """The README's excerpt of the GEMM table. A quick run lacks its cases, and shows all rows."""
    rows = whole_products(gemm)
    if not gemm.quick:
        shown = ("dgemm:2048", "dgemm:4096", "dgemm:8192", "sgemm:16384")
        rows = {case: rows[case] for case in shown}
    columns = {name: tflops(name) for name in ("offblas", "NVBLAS", "OpenBLAS")}
    return table(gemm.with_rows(rows), "Call", columns, label)
