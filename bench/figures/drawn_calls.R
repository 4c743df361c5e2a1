# Times R calls that are drawn at random, each once, and prints them as JSON, as drawn_calls.py does.
# usage: Rscript drawn_calls.R SEED COUNT LARGEST GFLOP
# LARGEST is the most rows or columns, and GFLOP the most work in one call. The same seed gives the
# same calls, so runs without and with offblas can be compared call by call.

smallest_size <- 100
# No operand has more elements than this, so that making the inputs does not take most of the time.
most_elements <- 20e6

# One function of a matrix `a`, which returns an array whose absolute values are unique. `weight` is
# its cost on the host, as a multiple of the flops of a product with the matrix's shape. `matrix` is
# "square", "definite", "tall" for square and tall shapes, or "any" for wide ones too. `precisions`
# has "d" if the function takes real matrices, and "z" if it takes complex ones.
kind <- function(run, weight, matrix = "square", precisions = c("d", "z")) {
  list(run = run, weight = weight, matrix = matrix, precisions = precisions)
}

kinds <- list(
  "%*%" = kind(function(a) a %*% t(a[seq_len(min(dim(a))), ]), 1, "any"),
  crossprod = kind(function(a) if (nrow(a) > ncol(a)) crossprod(a) else tcrossprod(a), 1, "any"),
  solve = kind(function(a) solve(a, a[, 1:3] + 1), 1),
  inverse = kind(solve, 2),
  determinant = kind(function(a) determinant(a)$modulus, 1, precisions = "d"),
  rcond = kind(rcond, 1),
  backsolve = kind(function(a) backsolve(a, t(a)), 1, precisions = "d"),
  chol = kind(chol, 1, "definite", "d"),
  chol2inv = kind(chol2inv, 1, precisions = "d"),
  # R's own qr and lm.fit work column by column on one thread, which makes them costly.
  qr = kind(function(a) qr.Q(qr(a)), 60, "tall", "d"),
  lm.fit = kind(function(a) lm.fit(a, a[, 1] + 1)$coefficients, 30, "tall", "d"),
  # Rounding may decide between pivots of like size, but hardly changes R's diagonal.
  "pivoted qr" = kind(function(a) diag(qr(a, LAPACK = TRUE)$qr), 10, "any"),
  svd = kind(function(a) svd(a)$d, 30, "any"),
  "singular values" = kind(function(a) svd(a, nu = 0, nv = 0)$d, 10, "any"),
  "symmetric eigen" = kind(function(a) eigen(a, symmetric = TRUE)$values, 10, "definite"),
  "symmetric eigenvalues" = kind(function(a) eigen(a, TRUE, only.values = TRUE)$values, 5, "definite"),
  eigen = kind(function(a) Mod(eigen(a, symmetric = FALSE)$values), 100)
)

# A weighted sum of the absolute values off the heavy diagonal, which would hide the rest.
fingerprint <- function(result) {
  sizes <- Mod(result)
  if (is.matrix(sizes)) diag(sizes) <- 0
  sum(sizes * (2 + sin(seq_len(NROW(sizes)))))
}

# A heavy diagonal makes every matrix well conditioned, so that results can be compared.
well_conditioned <- function(rows, cols, is_complex, is_definite) {
  a <- matrix(runif(rows * cols, -0.5, 0.5), rows)
  if (is_complex) a <- a + 1i * rev(a)
  if (is_definite) a <- a + Conj(t(a))
  diag(a) <- diag(a) + 4 * sqrt(max(rows, cols))
  a
}

# The next call, with its label and its matrix. Sizes are uniform in their logarithm.
draw <- function(largest, most_flops) {
  repeat {
    name <- sample(names(kinds), 1)
    drawn <- kinds[[name]]
    letter <- sample(drawn$precisions, 1)
    sizes <- floor(exp(runif(2, log(smallest_size), log(largest))))
    if (drawn$matrix %in% c("square", "definite") || runif(1) < 1 / 3) sizes[2] <- sizes[1]
    if (drawn$matrix == "tall") sizes <- sort(sizes, decreasing = TRUE)
    flops <- (if (letter == "z") 8 else 2) * drawn$weight * prod(sizes) * min(sizes)
    if (flops <= most_flops && prod(sizes) <= most_elements) break
  }
  list(
    label = sprintf("%s %s %d \\u00d7 %d", name, letter, sizes[1], sizes[2]),
    run = drawn$run,
    a = well_conditioned(sizes[1], sizes[2], letter == "z", drawn$matrix == "definite")
  )
}

time_call <- function(call) {
  force(call) # R evaluates arguments lazily, and making the matrix must not be timed.
  start <- Sys.time()
  result <- call$run(call$a)
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  sprintf('{"label": "%s", "seconds": %.9f, "fingerprint": %.17g}', call$label, seconds, fingerprint(result))
}

given <- setNames(as.numeric(commandArgs(trailingOnly = TRUE)), c("seed", "count", "largest", "gflop"))
set.seed(given[["seed"]])
timed <- replicate(given[["count"]], time_call(draw(given[["largest"]], 1e9 * given[["gflop"]])))
cat("[", paste(timed, collapse = ",\n"), "]\n")
