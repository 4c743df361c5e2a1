"""The suite of NumPy, SciPy and scikit-learn calls. To add one, write a function under @call.

Such a function makes its inputs without any level 3 call, which would start the device early.
It imports what it needs beyond NumPy itself, so that a missing package costs only its own rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass
class Work:
    inputs: list[Array]
    # From the inputs to an array, or a tuple of them.
    run: Callable[..., Any]
    # From those arrays to pairs of vectors that must agree.
    check: Callable[..., list[tuple[Any, Any]]]
    # As `run`, given the torch module and the inputs on the device.
    port: Callable[..., Any] | None = None


@dataclass
class Call:
    label: str
    sizes: tuple[int, ...]
    prepare: Callable[..., Work]


CALLS: dict[str, Call] = {}


def call(label: str, *sizes: int) -> Callable[[Callable[..., Work]], None]:
    def register(prepare: Callable[..., Work]) -> None:
        CALLS[prepare.__name__] = Call(label, sizes, prepare)

    return register


def random(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng([seed, *shape]).uniform(-0.5, 0.5, shape)


def symmetric(n: int) -> Array:
    a = random(n, n)
    return a + a.T


def shifted(a: Array) -> Array:
    """Adds enough to a random matrix's diagonal to make it well conditioned and definite."""
    a[np.diag_indices_from(a)] += 2 * len(a) ** 0.5
    return a


@call("`a @ b`", 8000)
def matmul(n: int) -> Work:
    a, b, x = random(n, n), random(n, n, seed=1), random(n)
    return Work(
        [a, b], np.matmul, lambda c: [(c @ x, a @ (b @ x))], lambda torch, a, b: a @ b
    )


@call("`solve`", 8192)
def solve(n: int) -> Work:
    a = random(n, n)
    b = a @ random(n)
    return Work(
        [a, b],
        np.linalg.solve,
        lambda x: [(a @ x, b)],
        lambda torch, a, b: torch.linalg.solve(a, b),
    )


@call("`inv`", 8192)
def inv(n: int) -> Work:
    # Reversing the rows makes the factorisation pivot.
    a, x = shifted(random(n, n))[::-1].copy(), random(n)
    return Work(
        [a],
        np.linalg.inv,
        lambda inverse: [(a @ (inverse @ x), x)],
        lambda torch, a: torch.linalg.inv(a),
    )


@call("`cholesky`", 8192)
def cholesky(n: int) -> Work:
    a, x = shifted(symmetric(n)), random(n)
    return Work(
        [a],
        np.linalg.cholesky,
        lambda lower: [(lower @ (x @ lower), a @ x)],
        lambda torch, a: torch.linalg.cholesky(a),
    )


@call("`qr`", 6000)
def qr(n: int) -> Work:
    a, x = random(n, n), random(n)
    return Work(
        [a],
        np.linalg.qr,
        lambda q, r: [(q @ (np.triu(r) @ x), a @ x), (q @ (x @ q), x)],
        lambda torch, a: torch.linalg.qr(a),
    )


def eigenproblem(n: int, solver: Callable[..., Any]) -> Work:
    a, x = symmetric(n), random(n)
    return Work(
        [a],
        solver,
        lambda w, v: [(v @ (w * (x @ v)), a @ x), (v @ (x @ v), x)],
        lambda torch, a: torch.linalg.eigh(a),
    )


@call("`eigh`", 4096)
def eigh(n: int) -> Work:
    return eigenproblem(n, np.linalg.eigh)


@call("`eigh`", 8192)
def large_eigh(n: int) -> Work:
    return eigenproblem(n, np.linalg.eigh)


@call("`svd`", 4096)
def svd(n: int) -> Work:
    a, x = random(n, n), random(n)
    return Work(
        [a],
        np.linalg.svd,
        lambda u, s, vt: [
            (u @ (s * (vt @ x)), a @ x),
            (u @ (x @ u), x),
            (vt @ (x @ vt), x),
        ],
        lambda torch, a: torch.linalg.svd(a),
    )


@call("`lstsq`", 20000, 2000)
def lstsq(m: int, n: int) -> Work:
    a, b = random(m, n), random(m)
    return Work(
        [a, b],
        lambda a, b: np.linalg.lstsq(a, b, rcond=None)[0],
        lambda x: [((a @ x) @ a, b @ a)],
        lambda torch, a, b: torch.linalg.lstsq(a, b[:, None]).solution[:, 0],
    )


@call("SciPy's `lu_factor`", 8000)
def lu_factor(n: int) -> Work:
    linalg = import_module("scipy.linalg")
    a = random(n, n)
    b = a @ random(n)

    def port(torch: Any, a: Any) -> Any:
        lu, pivots = torch.linalg.lu_factor(a)
        return lu, pivots - 1

    return Work(
        [a],
        linalg.lu_factor,
        lambda lu, pivots: [(a @ linalg.lu_solve((lu, pivots), b), b)],
        port,
    )


@call("SciPy's `cho_factor`", 8000)
def cho_factor(n: int) -> Work:
    linalg = import_module("scipy.linalg")
    a, b = shifted(symmetric(n)), random(n)
    return Work(
        [a],
        lambda a: linalg.cho_factor(a)[0],
        lambda upper: [(a @ linalg.cho_solve((upper, False), b), b)],
        lambda torch, a: torch.linalg.cholesky(a, upper=True),
    )


@call("SciPy's `solve_triangular`", 8000, 4000)
def solve_triangular(n: int, columns: int) -> Work:
    linalg = import_module("scipy.linalg")
    a, b, x = np.triu(shifted(random(n, n))), random(n, columns), random(columns)
    return Work(
        [a, b],
        linalg.solve_triangular,
        lambda solution: [(a @ (solution @ x), b @ x)],
        lambda torch, a, b: torch.linalg.solve_triangular(a, b, upper=True),
    )


@call("SciPy's `eigh`", 4096)
def scipy_eigh(n: int) -> Work:
    return eigenproblem(n, import_module("scipy.linalg").eigh)


@call("scikit-learn's full `PCA`", 20000, 2000)
def pca(m: int, n: int) -> Work:
    decomposition = import_module("sklearn.decomposition")
    data, x = random(m, n), random(n)

    def run(data: Array) -> Any:
        model = decomposition.PCA(svd_solver="full").fit(data)
        return model.explained_variance_, model.components_

    def check(variances: Array, axes: Array) -> list[tuple[Any, Any]]:
        scores = data @ x
        covariance_x = (scores - scores.mean()) @ data / (m - 1)
        return [((variances * (axes @ x)) @ axes, covariance_x), (axes @ (x @ axes), x)]

    def port(torch: Any, data: Any) -> Any:
        _, s, vt = torch.linalg.svd(data - data.mean(0), full_matrices=False)
        return s**2 / (m - 1), vt

    return Work([data], run, check, port)


@call("scikit-learn's Gaussian process, `fit`", 6000)
def gaussian_process(n: int) -> Work:
    module = import_module("sklearn.gaussian_process")
    points, y, noise = random(n, 8), random(n), 0.1

    def run(points: Array, y: Array) -> Any:
        model = module.GaussianProcessRegressor(
            module.kernels.RBF(), alpha=noise, optimizer=None
        )
        return model.fit(points, y).alpha_

    def check(weights: Array) -> list[tuple[Any, Any]]:
        rows = slice(None, None, 1 + n // 100)
        kernel = np.exp(-0.5 * ((points[rows, None] - points) ** 2).sum(axis=2))
        return [(kernel @ weights + noise * weights[rows], y[rows])]

    def port(torch: Any, points: Any, y: Any) -> Any:
        kernel = torch.exp(-0.5 * torch.cdist(points, points) ** 2)
        kernel.diagonal().add_(noise)
        return torch.cholesky_solve(y[:, None], torch.linalg.cholesky(kernel))[:, 0]

    return Work([points, y], run, check, port)
