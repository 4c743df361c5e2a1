"""Programs that pass one large matrix again and again. Runs one, once, and prints JSON.

Each function makes its inputs and returns the part to be timed. That returns a number
which the runs with and without offblas must agree on, such as an objective's value.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module

import numpy as np

from .calls import Array, random, shifted
from .programs import Program, Timed, run_one

CG_STEPS = 250


def kernel_matrix(n: int) -> Array:
    """A positive definite covariance matrix, as in a Gaussian process."""
    points = 40 * random(n)
    a = np.subtract.outer(points, points)
    np.exp(np.negative(np.abs(a, out=a), out=a), out=a)
    a[np.diag_indices(n)] += 0.1
    return a


def cg(n: int) -> Timed:
    solve = import_module("scipy.sparse.linalg").cg
    a, b = kernel_matrix(n), random(n, seed=1)
    return lambda: float(b @ solve(a, b, rtol=0, maxiter=CG_STEPS)[0])


def cg_port(n: int) -> Timed:
    """The same steps as `cg`, written for PyTorch. Its time includes the upload."""
    torch = import_module("torch")
    if not torch.cuda.is_available():
        raise ModuleNotFoundError("no CUDA in PyTorch")

    def solve(a: Array, b: Array) -> float:
        matrix, residual = torch.from_numpy(a).cuda(), torch.from_numpy(b).cuda()
        x, direction = torch.zeros_like(residual), residual
        norm = residual @ residual
        for _ in range(CG_STEPS):
            image = matrix @ direction
            step = norm / (direction @ image)
            x, residual = x + step * direction, residual - step * image
            norm, previous = residual @ residual, norm
            direction = residual + norm / previous * direction
        return float(b @ x.cpu().numpy())

    solve(kernel_matrix(1000), random(1000))  # Starts CUDA, as a warm worker has.
    return partial(solve, kernel_matrix(n), random(n, seed=1))


def eigsh(n: int) -> Timed:
    solve = import_module("scipy.sparse.linalg").eigsh
    a, start = random(n, n), random(n)
    a += a.T.copy()
    return lambda: float(solve(a, k=6, which="LA", v0=start)[0].sum())


def logistic(rows: int, cols: int, classes: int = 2, steps: int = 300) -> Timed:
    model = import_module("sklearn.linear_model").LogisticRegression
    # Features of unlike scales make the solver take all its iterations.
    x = random(rows, cols)
    x *= np.geomspace(0.1, 10, cols)
    scores = x[:, -classes:] + 5 * random(rows, classes)
    labels = scores.argmax(axis=1)

    def fit() -> float:
        fitted = model(max_iter=steps, tol=0).fit(x, labels)
        return float(np.linalg.norm(fitted.coef_[:, -classes:]))

    return fit


def nmf(rows: int, cols: int) -> Timed:
    model = import_module("sklearn.decomposition").NMF
    x = random(rows, cols)
    x += 0.5
    options = {"init": "random", "random_state": 0, "max_iter": 100, "tol": 0}
    return lambda: float(model(20, **options).fit(x).reconstruction_err_)


def randomized_svd(rows: int, cols: int) -> Timed:
    decompose = import_module("sklearn.utils.extmath").randomized_svd
    x = random(rows, cols)
    return lambda: float(decompose(x, cols // 40, random_state=0)[1].sum())


def time_steps(n: int) -> Timed:
    linalg = import_module("scipy.linalg")
    implicit, explicit = shifted(random(n, n)), shifted(random(n, n, seed=1))

    def march() -> float:
        factors, u = linalg.lu_factor(implicit), random(n)
        for _ in range(100):
            u = linalg.lu_solve(factors, explicit @ u)
        return float(np.linalg.norm(u))

    return march


def changing(change: Callable[[Array], Array], period: int, n: int) -> Timed:
    """Multiplies by a matrix that `change` replaces before every `period`th call."""
    first, x = random(n, n), random(n)

    def run() -> float:
        a, total = first, 0.0
        for call in range(60 * min(period, 5) if change is not nudged else 300):
            if call % period == 0:
                a = change(a)
            total += float(np.linalg.norm(a @ x))
        return total

    return run


def rewritten(a: Array) -> Array:
    a *= 1.001
    return a


def nudged(a: Array) -> Array:
    a[len(a) // 2, 7] += 1
    return a


def reallocated(a: Array) -> Array:
    return a * 1.001


PROGRAMS = {
    "cg": Program(f"SciPy's `cg`, {CG_STEPS} steps,", cg, (14000,)),
    "cg_port": Program("`cg` in PyTorch", cg_port, (14000,)),
    "eigsh": Program("`eigsh`, 6 values,", eigsh, (12000,)),
    "logistic": Program("`LogisticRegression`, 300 steps,", logistic, (40000, 4000)),
    "ten_classes": Program(
        "The same with 10 classes, 100 steps,",
        partial(logistic, classes=10, steps=100),
        (40000, 4000),
    ),
    "nmf": Program("`NMF`, 20 components,", nmf, (20000, 8000)),
    "randomized_svd": Program("`randomized_svd`", randomized_svd, (40000, 4000)),
    "time_steps": Program("100 steps of `@` and `lu_solve`,", time_steps, (8000,)),
}
CHANGES = {
    f"{change.__name__}_{period}": Program(
        f"{what} before every {calls},", partial(changing, change, period), (6000,)
    )
    for what, change, period, calls in [
        ("Rewritten", rewritten, 1, "call"),
        ("Rewritten", rewritten, 3, "third call"),
        ("Rewritten", rewritten, 30, "thirtieth call"),
        ("One element changed", nudged, 1, "call"),
        ("Allocated afresh", reallocated, 1, "call"),
        ("Allocated afresh", reallocated, 3, "third call"),
    ]
}


if __name__ == "__main__":
    run_one(PROGRAMS | CHANGES)
