#!/usr/bin/env python3
"""Times whole unchanged programs without and with the preload, in turn.

usage: programs.py BUILD matmul SIZE...   the one-call matmul, with an empty cache and a warm one
       programs.py BUILD numpy SIZE...    NumPy's matmul, svd, eigh, qr and cholesky
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TURNS = 3

# Each prints its first and its best time after checking its result.
NUMPY_PROGRAM = """
import sys, time, numpy as np
name, n = sys.argv[1], int(sys.argv[2])
a, x = np.random.rand(n, n) - 0.5, np.random.rand(n)
a = a + a.T + n * np.eye(n) * (name == "cholesky")
work, product = {
    "matmul": (lambda a, b=a.copy(): a @ b, lambda r: np.linalg.solve(a, r @ x)),
    "svd": (np.linalg.svd, lambda r: r[0] @ (r[1] * (r[2] @ x))),
    "eigh": (np.linalg.eigh, lambda r: r[1] @ (r[0] * (r[1].T @ x))),
    "qr": (np.linalg.qr, lambda r: r[0] @ (r[1] @ x)),
    "cholesky": (np.linalg.cholesky, lambda r: r @ (r.T @ x)),
}[name]
times = []
while sum(times) < 1 and len(times) < 20:
    start = time.perf_counter()
    result = work(a)
    times.append(time.perf_counter() - start)
assert np.allclose(product(result), a @ x, atol=1e-3), "WRONG RESULT"
print(f"first {times[0]:7.3f} s, best {min(times):7.3f} s", end="")
"""


def run(command: list[str], variables: dict[str, str]) -> tuple[float, str]:
    """Returns the time of the whole process, and its output."""
    start = time.perf_counter()
    output = subprocess.check_output(command, env=os.environ | variables, text=True)
    return time.perf_counter() - start, output


def time_matmul(build: Path, preload: dict[str, str], size: str) -> None:
    command = [str(build / "bench/matmul"), size, "d", "1"]
    samples: dict[str, list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        warm = preload | {"OFFBLAS_HOME": f"{folder}/warm"}
        run(
            [str(build / "bench/matmul"), "64", "d", "1"],
            warm | {"OFFBLAS_MODE": "device"},
        )
        for turn in range(TURNS):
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


def time_numpy(preload: dict[str, str], size: str) -> None:
    for name in ["matmul", "cholesky", "qr", "eigh", "svd"]:
        command = [sys.executable, "-c", NUMPY_PROGRAM, name, size]
        without, with_us = (run(command, each)[1] for each in ({}, preload))
        print(f"{name:<8} {size:>6} without: {without}; with: {with_us}")


def main() -> None:
    if len(sys.argv) < 4 or sys.argv[2] not in ("matmul", "numpy"):
        sys.exit(__doc__)
    build = Path(sys.argv[1]).resolve()
    subprocess.run([build / "bin/offblas", "devices"], check=True)
    preload = {"LD_PRELOAD": str(build / "lib/liboffblas.so")}
    for size in sys.argv[3:]:
        if sys.argv[2] == "matmul":
            time_matmul(build, preload, size)
        else:
            time_numpy(preload, size)


if __name__ == "__main__":
    main()
