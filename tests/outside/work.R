# Checked against R's own loops, which call no BLAS.
set.seed(1)
expect <- function(actual, left, right) {
  force(actual)
  previous <- options(matprod = "internal")
  on.exit(options(previous))
  stopifnot(max(abs(actual - left %*% right)) < 1e-9)
}
a <- matrix(rnorm(200 * 200), 200)
b <- matrix(rnorm(200 * 150), 200)
z <- a + 1i * t(a)
expect(a %*% b, a, b)
expect(z %*% z, z, z)
expect(a %*% b[, 1], a, b[, 1])
expect(crossprod(b), t(b), b)
upper <- chol(crossprod(a) / 200 + diag(200))
expect(b, upper, backsolve(upper, b))
parts <- svd(a)
expect(a, parts$u, parts$d * t(parts$v))
