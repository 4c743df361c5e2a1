"""Times single calls on a matrix that is resident, or on PyTorch's copy, and prints JSON."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from .calls import Array, random
from .results import Json

# The calls before the timed ones, in which offblas watches and uploads the matrix.
WARM_UP_CALLS = 30
TIMED_CALLS = 200


def median_seconds(run: Callable[[], object]) -> float:
    times = []
    for _ in range(WARM_UP_CALLS + TIMED_CALLS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times[WARM_UP_CALLS:])


def operands(routine: str, n: int) -> tuple[Array, Array]:
    """A column-major matrix and a vector. For getrs the matrix holds tame LU factors."""
    a = random(n, n).T
    if routine == "dgetrs":
        a *= n**-0.5
        a[np.diag_indices(n)] += 1
    return a, random(n)


def with_blas(routine: str, n: int) -> Json:
    """Times whole calls through SciPy, and checks the last result without any BLAS."""
    linalg = import_module("scipy.linalg")
    a, x = operands(routine, n)
    matrix = a.T if routine == "dgemv T" else a
    if routine == "dgetrs":
        run = partial(linalg.lapack.dgetrs, a, np.arange(n, dtype=np.int32), x)
    else:
        run = partial(linalg.blas.dgemv, 1, a, x, trans=routine == "dgemv T")
    seconds = median_seconds(run)
    if routine == "dgetrs":
        middle = np.einsum("ij,j", np.triu(a), run()[0])
        actual, expected = middle + np.einsum("ij,j", np.tril(a, -1), middle), x
    else:
        actual, expected = run(), np.einsum("ij,j", matrix, x)
    if not np.abs(actual - expected).max() < 1e-11 * np.abs(expected).max():
        return {"error": "WRONG RESULT"}
    return {"seconds": seconds}


def with_cuda(torch: Any, routine: str, n: int) -> Json:
    """Times cuBLAS or cuSOLVER on operands that are all on the device already."""
    a = torch.rand(n, n, dtype=torch.float64, device="cuda").T
    x = torch.rand(n, dtype=torch.float64, device="cuda")
    if routine == "dgetrs":
        factors, pivots = torch.linalg.lu_factor(a)
        compute = partial(torch.linalg.lu_solve, factors, pivots, x[:, None])
    else:
        compute = partial(torch.mv, a.T if routine == "dgemv T" else a, x)
    return {"seconds": median_seconds(lambda: (compute(), torch.cuda.synchronize()))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", metavar="ROUTINE:ORDER")
    parser.add_argument("--cuda", action="store_true", help="time NVIDIA's libraries")
    options = parser.parse_args()
    found: Json = {}
    for case in options.cases:
        routine, order = case.split(":")
        try:
            if options.cuda:
                torch = import_module("torch")
                if not torch.cuda.is_available():
                    raise ModuleNotFoundError("no CUDA in PyTorch")
                torch.backends.cuda.preferred_linalg_library("cusolver")
                found[case] = with_cuda(torch, routine, int(order))
            else:
                found[case] = with_blas(routine, int(order))
        except ModuleNotFoundError as error:
            found[case] = {"absent": str(error)}
    print(json.dumps(found))


if __name__ == "__main__":
    main()
