#!/usr/bin/env python3
"""Times whole unchanged programs without and with the preload, in turn, and prints medians."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PYTHON_WORK = [
    "matmul",
    "solve",
    "inv",
    "cholesky",
    "qr",
    "lu_factor",
    "cho_factor",
    "eigh",
    "svd",
]

# Prints its first and its best time after checking its result.
PYTHON_PROGRAM = """
import sys, time, numpy as np
from scipy import linalg
name, n = sys.argv[1], int(sys.argv[2])
a, x = np.random.rand(n, n) - 0.5, np.random.rand(n)
a += a.T + n * np.eye(n) * name.startswith("cho")
b, y = a.copy(), a @ x
work, error = {
    "matmul": (lambda: a @ b, lambda r: r @ x - a @ y),
    "solve": (lambda: np.linalg.solve(a, y), lambda r: a @ r - y),
    "inv": (lambda: np.linalg.inv(a), lambda r: a @ (r @ y) - y),
    "cholesky": (lambda: np.linalg.cholesky(a), lambda r: r @ (r.T @ x) - y),
    "qr": (lambda: np.linalg.qr(a), lambda r: r[0] @ (r[1] @ x) - y),
    "lu_factor": (lambda: linalg.lu_factor(a), lambda r: a @ linalg.lu_solve(r, y) - y),
    "cho_factor": (lambda: linalg.cho_factor(a), lambda r: a @ linalg.cho_solve(r, y) - y),
    "eigh": (lambda: np.linalg.eigh(a), lambda r: r[1] @ (r[0] * (r[1].T @ x)) - y),
    "svd": (lambda: np.linalg.svd(a), lambda r: r[0] @ (r[1] * (r[2] @ x)) - y),
}[name]
times = []
while len(times) < 20 and (sum(times) < 2 or (len(times) < 2 and times[0] < 4)):
    start = time.perf_counter()
    result = work()
    times.append(time.perf_counter() - start)
assert np.abs(error(result)).max() < 1e-4, "WRONG RESULT"
print(times[0], min(times))
"""


def run(command: list[str], variables: dict[str, str]) -> tuple[float, str]:
    """Returns the time of the whole process, and its output."""
    start = time.perf_counter()
    output = subprocess.check_output(command, env=os.environ | variables, text=True)
    return time.perf_counter() - start, output


def time_matmul(build: Path, preload: dict[str, str], size: str, turns: int) -> None:
    command = [str(build / "bench/matmul"), size, "d", "1"]
    samples: dict[str, list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        warm = preload | {"OFFBLAS_HOME": f"{folder}/warm"}
        run(
            [str(build / "bench/matmul"), "64", "d", "1"],
            warm | {"OFFBLAS_MODE": "device"},
        )
        for turn in range(turns):
            empty = preload | {
                "OFFBLAS_HOME": f"{folder}/{turn}",
                "CUDA_CACHE_PATH": f"{folder}/{turn}/driver",
            }
            for name, variables in {
                "without": {},
                "empty cache": empty,
                "warm": warm,
            }.items():
                whole, output = run(command, variables)
                call = float(re.findall(r"call 1: (\S+) s", output)[0])
                samples.setdefault(name, []).append((whole, call))
    for name, times in samples.items():
        whole, call = (statistics.median(column) for column in zip(*times))
        print(f"matmul {size:>6} {name:<12} process {whole:8.3f} s, call {call:8.3f} s")


def time_python(preload: dict[str, str], name: str, size: str, turns: int) -> None:
    command = [sys.executable, "-c", PYTHON_PROGRAM, name, size]
    samples: tuple[list[list[float]], ...] = ([], [])
    for turn in range(turns):
        for side in (turn % 2, 1 - turn % 2):
            output = run(command, preload if side else {})[1]
            samples[side].append([float(word) for word in output.split()])
    without, with_us = (map(statistics.median, zip(*side)) for side in samples)
    columns = (
        f"{label} {plain:7.3f} s without, {ours:7.3f} with ({plain / ours:5.2f}x)"
        for label, plain, ours in zip(("first", "best"), without, with_us)
    )
    print(f"{name:<10} {size:>6}", "; ".join(columns), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument(
        "program",
        choices=["matmul", "numpy"],
        help="the one-call matmul, with an empty cache and a warm one; or NumPy and SciPy",
    )
    parser.add_argument("sizes", nargs="+")
    parser.add_argument("--only", nargs="+", choices=PYTHON_WORK, default=PYTHON_WORK)
    parser.add_argument(
        "--turns", type=int, choices=range(1, 16), default=3, metavar="N"
    )
    options = parser.parse_args()
    build = options.build.resolve()
    subprocess.run([build / "bin/offblas", "devices"], check=True)
    preload = {"LD_PRELOAD": str(build / "lib/liboffblas.so")}
    for size in options.sizes:
        if options.program == "matmul":
            time_matmul(build, preload, size, options.turns)
        else:
            for name in options.only:
                time_python(preload, name, size, options.turns)


if __name__ == "__main__":
    main()
