"""The whole applications in Python. Runs one, once, and prints JSON. applications.R has those in R.

They stand for what people compute with these packages, so some use little or no BLAS. Each returns a
number on which the runs with and without offblas must agree.
"""

from functools import partial
from importlib import import_module

import numpy as np

from .calls import Array, random
from .iterative_programs import logistic, nmf
from .nonsymmetric_programs import lyapunov
from .programs import Program, Timed, run_one
from .statistics_programs import interpolation


def samples(rows: int, features: int) -> tuple[Array, Array]:
    """Random features, and a noisy response that depends on the first two."""
    x = random(rows, features)
    return x, np.sin(6 * x[:, 0]) + x[:, 1] + 0.3 * random(rows, seed=1)


def principal_components(rows: int, cols: int) -> Timed:
    model = import_module("sklearn.decomposition").PCA(svd_solver="full")
    return lambda: float(np.linalg.norm(model.fit_transform(random(rows, cols))))


def kernel_ridge(rows: int) -> Timed:
    model = import_module("sklearn.kernel_ridge").KernelRidge(kernel="rbf")
    x, y = samples(rows, 20)
    return lambda: float(model.fit(x, y).score(x[:1000], y[:1000]))


def gaussian_process(rows: int) -> Timed:
    regressor = import_module("sklearn.gaussian_process").GaussianProcessRegressor
    x, y = samples(rows, 5)
    new_points = random(rows, 5, seed=1)

    def predict() -> float:
        # The kernel's parameters stay fixed, since a search for them takes minutes.
        model = regressor(alpha=0.01, optimizer=None).fit(x, y)
        _, deviations = model.predict(new_points, return_std=True)
        return float(deviations.sum())

    return predict


def neural_network(rows: int) -> Timed:
    regressor = import_module("sklearn.neural_network").MLPRegressor
    model = regressor(hidden_layer_sizes=(512, 512), max_iter=5, random_state=0)
    x, y = samples(rows, 100)
    return lambda: float(model.fit(x, y).loss_)


def k_means(rows: int) -> Timed:
    model = import_module("sklearn.cluster").KMeans(
        100, init="random", n_init=1, max_iter=100, random_state=0
    )
    return lambda: float(model.fit(random(rows, 100)).inertia_)


def random_forest(rows: int) -> Timed:
    forest = import_module("sklearn.ensemble").RandomForestRegressor
    x, y = samples(rows, 20)
    return lambda: float(forest(n_jobs=-1, random_state=0).fit(x, y).score(x, y))


def quantum_states(n: int) -> Timed:
    """Diagonalises a random Hamiltonian, and measures how localised its states are."""

    def localisation() -> float:
        couplings = random(n, n)
        _, states = np.linalg.eigh(couplings + couplings.T)
        return float(np.square(np.square(states)).sum())

    return localisation


def markov_chain(n: int) -> Timed:
    """Finds a chain's stationary distribution and its rate of mixing, from its eigenvectors."""

    def mixing() -> float:
        transitions = np.exp(8 * random(n, n))
        values, vectors = np.linalg.eig(transitions / transitions.sum(axis=0))
        second, first = np.argsort(np.abs(values))[-2:]
        return float(abs(values[second]) * np.abs(vectors[:, first]).sum())

    return mixing


def scattering(n: int) -> Timed:
    """Solves the Foldy-Lax equations for a plane wave that hits n point scatterers."""
    cdist = import_module("scipy.spatial.distance").cdist

    def field() -> float:
        places = 20 * random(n, 3)
        distances = cdist(places, places) + np.eye(n)
        system = -0.01 * np.exp(1j * distances) / distances
        np.fill_diagonal(system, 1)
        return float(np.linalg.norm(np.linalg.solve(system, np.exp(1j * places[:, 0]))))

    return field


def sparse_poisson(rows: int, cols: int) -> Timed:
    sparse = import_module("scipy.sparse")
    spsolve = import_module("scipy.sparse.linalg").spsolve
    differences = partial(sparse.diags, [-1.0, 2.0, -1.0], [-1, 0, 1])
    laplacian = sparse.kronsum(
        differences(shape=(rows, rows)), differences(shape=(cols, cols)), "csc"
    )
    return lambda: float(spsolve(laplacian, np.ones(rows * cols)).max())


PROGRAMS = {
    "pca": Program("Principal components,", principal_components, (20000, 3000)),
    "kernel_ridge": Program("Kernel ridge regression,", kernel_ridge, (12000,)),
    "gaussian_process": Program("Gaussian process,", gaussian_process, (8000,)),
    "logistic": Program("Logistic regression,", logistic, (30000, 3000)),
    "nmf": Program("Non-negative factorisation,", nmf, (16000, 6000)),
    "neural_network": Program("Neural network,", neural_network, (40000,)),
    "k_means": Program("k-means,", k_means, (400000,)),
    "random_forest": Program("Random forest,", random_forest, (40000,)),
    "interpolation": Program("RBF interpolation,", interpolation, (8000,)),
    "quantum_states": Program("Quantum eigenstates,", quantum_states, (6000,)),
    "markov_chain": Program("Markov chain,", markov_chain, (3000,)),
    "lyapunov": Program("Lyapunov equation,", lyapunov, (1600,)),
    "scattering": Program("Wave scattering,", scattering, (8000,)),
    "sparse_poisson": Program("Sparse Poisson equation,", sparse_poisson, (800, 800)),
}

if __name__ == "__main__":
    run_one(PROGRAMS)
