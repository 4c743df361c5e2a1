"""Nonsymmetric eigenproblems and matrix equations. Runs one, once, and prints JSON."""

from functools import partial
from importlib import import_module

import numpy as np

from .calls import random, shifted
from .programs import Program, Timed, run_one


def eig(n: int, is_complex: bool = False) -> Timed:
    a = random(n, n) + 1j * random(n, n, seed=1) if is_complex else random(n, n)

    def solve() -> float:
        values, vectors = np.linalg.eig(a)
        # Neither sum depends on the order of the eigenvalues or on the vectors' signs.
        return float(np.abs(values).sum() * np.abs(vectors[0]).sum())

    return solve


def lyapunov(n: int) -> Timed:
    solve = import_module("scipy.linalg").solve_continuous_lyapunov
    a, q = -shifted(random(n, n)), random(n, n, seed=1)
    return lambda: float(np.linalg.norm(solve(a, q)))


def square_root(n: int) -> Timed:
    sqrtm = import_module("scipy.linalg").sqrtm
    a = shifted(random(n, n))
    return lambda: float(np.abs(sqrtm(a)[0]).sum())


PROGRAMS = {
    "eig": Program("NumPy's `eig`", eig, (2048,)),
    "large_eig": Program("`eig`", eig, (4096,)),
    "complex_eig": Program("`eig`, complex,", partial(eig, is_complex=True), (2000,)),
    "lyapunov": Program("SciPy's `solve_continuous_lyapunov`", lyapunov, (2000,)),
    "square_root": Program("`sqrtm`", square_root, (3000,)),
}

if __name__ == "__main__":
    run_one(PROGRAMS)
