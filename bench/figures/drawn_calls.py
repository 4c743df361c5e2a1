"""Times NumPy and SciPy calls that are drawn at random, each once, and prints them as JSON.

The same seed gives the same calls, so runs without and with offblas can be compared call by call.
"""

import argparse
import json
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from .own_report import total_so_far
from .results import Json

SMALLEST_SIZE = 100
PRECISIONS = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
# No operand has more elements than this, so that making the inputs does not take most of the time.
MOST_ELEMENTS = 50e6


@dataclass
class Kind:
    """One function of a matrix `a`. It returns an array whose absolute values are unique."""

    run: Callable[[Any], Any]
    # Its cost on the host, as a multiple of the flops of a product with the matrix's shape.
    weight: float
    matrix: str = "square"  # Or "definite", or "any" for tall and wide shapes too.


def kinds_of_both(package: str, linalg: Any) -> dict[str, Kind]:
    """The functions that numpy.linalg and scipy.linalg have in common, from one of the two."""
    functions = {
        "solve": Kind(lambda a: linalg.solve(a, a[:, :3] + 1), 1),
        "inv": Kind(linalg.inv, 2),
        "cholesky": Kind(linalg.cholesky, 1, "definite"),
        "lstsq": Kind(lambda a: linalg.lstsq(a, a[:, 0] + 1)[0], 10, "any"),
        "svd": Kind(lambda a: linalg.svd(a, full_matrices=False)[1], 30, "any"),
        "eigh": Kind(lambda a: linalg.eigh(a)[0], 10, "definite"),
        "eigvalsh": Kind(linalg.eigvalsh, 5, "definite"),
        "eig": Kind(lambda a: np.sort(np.abs(linalg.eig(a)[0])), 100),
    }
    return {f"{package} {name}": kind for name, kind in functions.items()}


def kinds() -> dict[str, Kind]:
    # NumPy's solvers compute single precision in double, and SciPy's do not. Both are drawn.
    scipy = import_module("scipy.linalg")
    shared = kinds_of_both("NumPy", np.linalg) | kinds_of_both("SciPy", scipy)
    return shared | {
        "a @ b": Kind(lambda a: a @ a[::-1].T[:, : min(a.shape)].copy(), 1, "any"),
        "a.T @ a": Kind(lambda a: a.T @ a if len(a) > len(a.T) else a @ a.T, 1, "any"),
        "NumPy qr": Kind(lambda a: np.linalg.qr(a)[0], 6, "any"),
        "SciPy qr": Kind(lambda a: scipy.qr(a, mode="economic")[0], 6, "any"),
        # Rounding may decide between pivots of like size, but hardly changes R's diagonal.
        "pivoted qr": Kind(
            lambda a: scipy.qr(a, mode="r", pivoting=True)[0].diagonal(), 10, "any"
        ),
        "eigh, ten pairs": Kind(
            lambda a: scipy.eigh(a, subset_by_index=[0, 9])[0], 5, "definite"
        ),
        "lu_factor": Kind(lambda a: scipy.lu_factor(a)[0], 1),
        "ldl": Kind(lambda a: scipy.solve(a, a[0] + 1, assume_a="her"), 3, "definite"),
        "solve_triangular": Kind(lambda a: scipy.solve_triangular(a, a.T), 1),
    }


def fingerprint(result: Any) -> float:
    """A weighted sum of the absolute values off the heavy diagonal, which would hide the rest."""
    sizes = np.abs(result).astype(np.float64)
    if sizes.ndim == 2:
        np.fill_diagonal(sizes, 0)
    weights = np.random.default_rng(0).random(len(sizes))
    return float(np.einsum("i,i...->...", weights, sizes).sum())


def draw(seed: int, largest: int, most_flops: float) -> Iterator[tuple[str, Kind, Any]]:
    """Endless calls, each with its label and its matrix. Sizes are uniform in their logarithm."""
    random, all_kinds = np.random.default_rng(seed), kinds()
    while True:
        name, letter = random.choice(list(all_kinds)), random.choice(list(PRECISIONS))
        kind, is_complex = all_kinds[name], letter in "cz"
        rows, cols = np.geomspace(SMALLEST_SIZE, largest, 10_000, dtype=int)[
            random.integers(10_000, size=2)
        ].tolist()
        if kind.matrix != "any" or random.random() < 1 / 3:
            cols = rows
        flops = (8 if is_complex else 2) * kind.weight * rows * cols * min(rows, cols)
        if flops > most_flops or rows * cols > MOST_ELEMENTS:
            continue
        a: Any = random.random((rows, cols), dtype=np.float32) - 0.5
        if is_complex:
            a = a + 1j * a[::-1, ::-1]
        if kind.matrix == "definite":
            a = a + a.conj().T
        # A heavy diagonal makes every matrix well conditioned, so that results can be compared.
        np.einsum("ii->i", a[:cols, :rows])[:] += 4 * math.sqrt(max(rows, cols))
        yield f"{name} {letter} {rows} × {cols}", kind, a.astype(PRECISIONS[letter])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("largest", type=int, help="the most rows or columns")
    parser.add_argument("gflop", type=float, help="the most work in one call")
    options = parser.parse_args()
    calls = draw(options.seed, options.largest, 1e9 * options.gflop)
    timed: list[Json] = []
    while len(timed) < options.count:
        label, kind, a = next(calls)
        saved_before = total_so_far("saved_seconds")
        start = time.perf_counter()
        result = kind.run(a)
        seconds = time.perf_counter() - start
        timed.append(
            {
                "label": label,
                "seconds": seconds,
                "claimed_saving": total_so_far("saved_seconds") - saved_before,
                "fingerprint": fingerprint(result),
            }
        )
    print(json.dumps(timed))


if __name__ == "__main__":
    main()
