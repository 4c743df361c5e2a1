"""Times cuSOLVER through PyTorch, on data that is on the device, and prints JSON."""

import json
import statistics
import sys
import time
from importlib import import_module
from typing import Any

# Each case is timed this often, unless its calls add up to ENOUGH_SECONDS sooner.
REPEATS = 5
ENOUGH_SECONDS = 2


def median_seconds(torch: Any, case: str) -> float:
    """Times a case of `offblas bench`, such as dgetrf:8192, after one warm-up call."""
    routine, size = case.split(":")
    sizes = [int(each) for each in size.split("x")]
    rows, cols = sizes[0], sizes[1 if len(sizes) > 1 else 0]
    kind = {"s": torch.float32, "d": torch.float64, "z": torch.complex128}[routine[0]]
    # Transposing makes the matrix column-major, as cuSOLVER wants it.
    a = (torch.rand(cols, rows, dtype=kind, device="cuda") - 0.5).T
    if routine.endswith("potrf"):
        a.diagonal().add_(rows)
    factorise = {
        "getrf": torch.linalg.lu_factor_ex,
        "potrf": torch.linalg.cholesky_ex,
        "geqrf": torch.geqrf,
        "syevd": torch.linalg.eigh,
        "heevd": torch.linalg.eigh,
        "geev": torch.linalg.eig,
        "gesdd": lambda a: torch.linalg.svd(a, driver="gesvd"),
    }[routine[1:]]
    times: list[float] = []
    while len(times) < 2 or (len(times) <= REPEATS and sum(times) < ENOUGH_SECONDS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        factorise(a)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def main() -> None:
    try:
        torch = import_module("torch")
    except ModuleNotFoundError:
        torch = None
    found = {}
    if torch is not None and torch.cuda.is_available():
        torch.backends.cuda.preferred_linalg_library("cusolver")
        found = {case: median_seconds(torch, case) for case in sys.argv[1:]}
    print(json.dumps(found))


if __name__ == "__main__":
    main()
