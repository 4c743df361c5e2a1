"""The suite of NumPy, SciPy and scikit-learn calls. To add one, write a function under @call.

The function takes the call's sizes and returns a Work. It must make its inputs without any level 3
BLAS call, which would start the device before the timing begins. It imports SciPy or scikit-learn
itself, so that a missing package costs only the rows that need it.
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
    """The inputs of one call, with the ways to run it, check it and port it."""

    inputs: list[Array]
    # Takes the inputs, and returns an array or a tuple of arrays.
    run: Callable[..., Any]
    # Takes the arrays that `run` returned, and gives pairs of vectors that must agree.
    check: Callable[..., list[tuple[Any, Any]]]
    # The PyTorch equivalent of `run`. Takes the torch module, then the inputs as device tensors.
    port: Callable[..., Any]


@dataclass
class Call:
    """A row of the table: its label, its full sizes, and the function that makes its Work."""

    label: str
    sizes: tuple[int, ...]
    prepare: Callable[..., Work]


CALLS: dict[str, Call] = {}


def call(label: str, *sizes: int) -> Callable[[Callable[..., Work]], None]:
    """A decorator that enters a function in CALLS under its own name."""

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
        inputs=[a, b],
        run=np.matmul,
        check=lambda c: [(c @ x, a @ (b @ x))],
        port=lambda torch, a, b: a @ b,
    )


@call("`a @ b`, a stack,", 48, 1000)
def stack(count: int, n: int) -> Work:
    a, b, x = (
        random(max(count, 2), n, n),
        random(max(count, 2), n, n, seed=1),
        random(n, 1),
    )
    return Work(
        inputs=[a, b],
        run=np.matmul,
        check=lambda c: [(c @ x, a @ (b @ x))],
        port=lambda torch, a, b: a @ b,
    )


@call("`solve`", 8192)
def solve(n: int) -> Work:
    a = random(n, n)
    b = a @ random(n)
    return Work(
        inputs=[a, b],
        run=np.linalg.solve,
        check=lambda x: [(a @ x, b)],
        port=lambda torch, a, b: torch.linalg.solve(a, b),
    )


@call("`inv`", 8192)
def inv(n: int) -> Work:
    # Reversing the rows makes the factorisation pivot.
    a, x = shifted(random(n, n))[::-1].copy(), random(n)
    return Work(
        inputs=[a],
        run=np.linalg.inv,
        check=lambda inverse: [(a @ (inverse @ x), x)],
        port=lambda torch, a: torch.linalg.inv(a),
    )


@call("`cholesky`", 8192)
def cholesky(n: int) -> Work:
    a, x = shifted(symmetric(n)), random(n)
    return Work(
        inputs=[a],
        run=np.linalg.cholesky,
        check=lambda lower: [(lower @ (x @ lower), a @ x)],
        port=lambda torch, a: torch.linalg.cholesky(a),
    )


@call("`qr`", 6000)
def qr(n: int) -> Work:
    a, x = random(n, n), random(n)
    return Work(
        inputs=[a],
        run=np.linalg.qr,
        check=lambda q, r: [(q @ (np.triu(r) @ x), a @ x), (q @ (x @ q), x)],
        port=lambda torch, a: torch.linalg.qr(a),
    )


def eigenproblem(n: int, solver: Callable[..., Any]) -> Work:
    a, x = symmetric(n), random(n)
    return Work(
        inputs=[a],
        run=solver,
        check=lambda w, v: [(v @ (w * (x @ v)), a @ x), (v @ (x @ v), x)],
        port=lambda torch, a: torch.linalg.eigh(a),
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
        inputs=[a],
        run=np.linalg.svd,
        check=lambda u, s, vt: [
            (u @ (s * (vt @ x)), a @ x),
            (u @ (x @ u), x),
            (vt @ (x @ vt), x),
        ],
        port=lambda torch, a: torch.linalg.svd(a),
    )


@call("`lstsq`", 20000, 2000)
def lstsq(m: int, n: int) -> Work:
    a, b = random(m, n), random(m)
    return Work(
        inputs=[a, b],
        run=lambda a, b: np.linalg.lstsq(a, b, rcond=None)[0],
        check=lambda x: [((a @ x) @ a, b @ a)],
        port=lambda torch, a, b: torch.linalg.lstsq(a, b[:, None]).solution[:, 0],
    )


@call("SciPy's `lu_factor`", 8000)
def lu_factor(n: int) -> Work:
    linalg = import_module("scipy.linalg")
    a = random(n, n)
    b = a @ random(n)

    def port(torch: Any, a: Any) -> Any:
        lu, pivots = torch.linalg.lu_factor(a)
        return lu, pivots - 1  # PyTorch counts rows from 1, and SciPy from 0.

    return Work(
        inputs=[a],
        run=linalg.lu_factor,
        check=lambda lu, pivots: [(a @ linalg.lu_solve((lu, pivots), b), b)],
        port=port,
    )


@call("SciPy's `cho_factor`", 8000)
def cho_factor(n: int) -> Work:
    linalg = import_module("scipy.linalg")
    a, b = shifted(symmetric(n)), random(n)
    return Work(
        inputs=[a],
        run=lambda a: linalg.cho_factor(a)[0],
        check=lambda upper: [(a @ linalg.cho_solve((upper, False), b), b)],
        port=lambda torch, a: torch.linalg.cholesky(a, upper=True),
    )


@call("SciPy's `solve_triangular`", 8000, 4000)
def solve_triangular(n: int, columns: int) -> Work:
    linalg = import_module("scipy.linalg")
    a, b, x = np.triu(shifted(random(n, n))), random(n, columns), random(columns)
    return Work(
        inputs=[a, b],
        run=linalg.solve_triangular,
        check=lambda solution: [(a @ (solution @ x), b @ x)],
        port=lambda torch, a, b: torch.linalg.solve_triangular(a, b, upper=True),
    )


@call("SciPy's `eigh`", 4096)
def scipy_eigh(n: int) -> Work:
    return eigenproblem(n, import_module("scipy.linalg").eigh)


@call("SciPy's `eigh`, ten largest pairs,", 8192)
def few_eigenpairs(n: int) -> Work:
    linalg = import_module("scipy.linalg")
    a, x = symmetric(n), random(10)

    def port(torch: Any, a: Any) -> Any:
        values, vectors = torch.linalg.eigh(a)  # PyTorch cannot compute a subset.
        return values[-10:], vectors[:, -10:]

    return Work(
        inputs=[a],
        run=lambda a: linalg.eigh(a, subset_by_index=[n - 10, n - 1]),
        check=lambda w, v: [(v @ (w * x), a @ (v @ x)), ((v @ x) @ v, x)],
        port=port,
    )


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

    return Work(inputs=[data], run=run, check=check, port=port)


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
        # Check about 100 rows of (K + noise I) weights = y, since all of K would take too long.
        rows = slice(None, None, 1 + n // 100)
        kernel = np.exp(-0.5 * ((points[rows, None] - points) ** 2).sum(axis=2))
        return [(kernel @ weights + noise * weights[rows], y[rows])]

    def port(torch: Any, points: Any, y: Any) -> Any:
        kernel = torch.exp(-0.5 * torch.cdist(points, points) ** 2)
        kernel.diagonal().add_(noise)
        return torch.cholesky_solve(y[:, None], torch.linalg.cholesky(kernel))[:, 0]

    return Work(inputs=[points, y], run=run, check=check, port=port)
