"""NumPy and SciPy in one process, checked against einsum, which calls no BLAS."""

import warnings

import numpy as np
from scipy import linalg
from scipy.linalg import blas

warnings.simplefilter("error")
random = np.random.default_rng(1)


def matrix(rows, cols, dtype=np.float64):
    values = random.standard_normal((rows, cols))
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * random.standard_normal((rows, cols))
    return values.astype(dtype)


def expect(actual, left, right):
    tolerance = 2000 * np.finfo(actual.dtype).eps
    product = np.einsum("ik,kj->ij", left, right)
    np.testing.assert_allclose(actual, product, rtol=tolerance, atol=tolerance)


for dtype in (np.float32, np.float64, np.complex64, np.complex128):
    a, b = matrix(150, 130, dtype), matrix(130, 170, dtype)
    expect(a @ b, a, b)
    expect(b.T @ a[::2].T, b.T, a[::2].T)

a, z = matrix(200, 200), matrix(90, 90, np.complex128)
expect(a.T @ a, a.T, a)
expect((a @ a[0])[:, None], a, a[:1].T)
expect(np.array([[a[0] @ a[1]]]), a[:1], a[1:2].T)
expect(np.array([[np.vdot(z[0], z[1])]]), z[:1].conj(), z[1:2].T)
expect(np.array([[blas.zdotc(z[0], z[1])]]), z[:1].conj(), z[1:2].T)
expect(blas.zhemm(1, z + z.conj().T, z), z + z.conj().T, z)

lower = linalg.cholesky(a @ a.T / 200 + np.eye(200), lower=True)
expect(a, lower, blas.dtrsm(1, lower, a, lower=True))
for svd in (np.linalg.svd, linalg.svd):
    u, s, vt = svd(a)
    expect(a, u * s, vt)

for dtype in (np.float32, np.complex128):
    a = matrix(90, 90, dtype) + 30 * np.eye(90, dtype=dtype)
    b = matrix(90, 40, dtype)
    definite = a @ a.conj().T / 900
    expect(b, a, np.linalg.solve(a, b))
    expect(np.eye(90, dtype=dtype), a, np.linalg.inv(a))
    expect(b, *np.linalg.qr(b))
    lower = np.linalg.cholesky(definite)
    expect(definite, lower, lower.conj().T)
    expect(b, a, linalg.lu_solve(linalg.lu_factor(a), b))
    expect(b, definite, linalg.cho_solve(linalg.cho_factor(definite), b))
    expect(b, lower, linalg.solve_triangular(lower, b, lower=True))
    expect(np.eye(90, dtype=dtype), a, linalg.inv(a))
    for eigh in (np.linalg.eigh, linalg.eigh):
        values, vectors = eigh(definite)
        expect(definite, vectors * values, vectors.conj().T)
    hermitian = a + a.conj().T
    values, vectors = linalg.eigh(hermitian / 60, definite)
    expect(definite @ vectors * values, hermitian / 60, vectors)
    expect(b[:40], a[:40], np.linalg.lstsq(a[:40], b[:40], rcond=None)[0])

# Gauss-Hermite weights are tiny first components of a banded matrix's eigenvectors. The host's
# driver keeps those, and its reduction and back-transformation can still run on the device.
beside = np.sqrt(np.arange(1, 200))
nodes, vectors = linalg.eigh(np.diag(beside, 1) + np.diag(beside, -1))
np.testing.assert_allclose(
    (vectors[0] ** 2 * np.exp(6 * nodes - 18)).sum(), 1, rtol=1e-9
)
