"""R's linear models, and SciPy's indefinite and pivoted solvers. Runs one, and prints JSON."""

import shutil
import subprocess
from functools import partial
from importlib import import_module

import numpy as np

from .calls import random
from .programs import Program, Timed, run_one


def in_r(timed: str, rows: int, cols: int = 0, setup: str = "") -> Timed:
    """Times an R expression in a fresh R, on a random design `x` and a response `y`."""
    if shutil.which("Rscript") is None:
        raise ModuleNotFoundError("no Rscript")
    script = (
        f"set.seed(1); x = matrix(rnorm({rows} * {cols or rows}), {rows});"
        f"y = x[, 1] + rnorm({rows}); {setup}"
        f"seconds = system.time({{value = {timed}}})[[3]]; cat(value, max(seconds, 0.001))"
    )

    def run() -> tuple[float, float]:
        printed = subprocess.check_output(["Rscript", "-e", script], text=True)
        value, seconds = map(float, printed.split())
        return value, seconds

    return run


def interpolation(points: int) -> Timed:
    interpolator = import_module("scipy.interpolate").RBFInterpolator
    places = random(points, 3)
    values = np.sin(5 * places).sum(axis=1)
    return lambda: float(
        np.linalg.norm(interpolator(places, values)(random(10, 3, seed=1)))
    )


def gelsy(rows: int, cols: int) -> Timed:
    lstsq = import_module("scipy.linalg").lstsq
    a, b = random(rows, cols), random(rows, seed=1)
    return lambda: float(np.linalg.norm(lstsq(a, b, lapack_driver="gelsy")[0]))


def pivoted_qr(n: int) -> Timed:
    qr = import_module("scipy.linalg").qr
    a = random(n, n)
    return lambda: float(np.abs(qr(a, pivoting=True)[1].diagonal()).sum())


def solve(n: int, is_symmetric: bool) -> Timed:
    solver = import_module("scipy.linalg").solve
    a, b = random(n, n), random(n, seed=1)
    if is_symmetric:
        a += a.T.copy()
    return lambda: float(np.linalg.norm(solver(a, b)))


LM = "sum(coef(lm(y ~ x))^2, na.rm = TRUE)"
ALIASED = "x[, 2 * (6:15)] = x[, 1:10] + x[, 11];"

PROGRAMS = {
    "lm": Program("R's `lm`", partial(in_r, LM), (20000, 1000)),
    "wide_lm": Program("`lm`", partial(in_r, LM), (20000, 2000)),
    "aliased_lm": Program(
        "`lm` with ten aliased columns,",
        partial(in_r, LM, setup=ALIASED),
        (20000, 1200),
    ),
    "glm": Program(
        "`glm`, binomial,",
        partial(in_r, "deviance(glm(y > 0 ~ x, binomial))"),
        (20000, 400),
    ),
    "qr_solve": Program("`qr.solve`", partial(in_r, "sum(qr.solve(x, y)^2)"), (3000,)),
    "interpolation": Program("SciPy's `RBFInterpolator`", interpolation, (10000,)),
    "gelsy": Program("`lstsq` by `gelsy`", gelsy, (20000, 2000)),
    "pivoted_qr": Program("`qr` with pivoting", pivoted_qr, (5000,)),
    "solve": Program("`solve`", partial(solve, is_symmetric=False), (10000,)),
    "symmetric_solve": Program(
        "`solve`, symmetric,", partial(solve, is_symmetric=True), (10000,)
    ),
}

if __name__ == "__main__":
    run_one(PROGRAMS)
