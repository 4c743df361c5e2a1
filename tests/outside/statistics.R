# Saves the results of R's examples and of some further fits, or compares them with the saved ones.
suppressPackageStartupMessages({
  library(nlme)
  library(mgcv)
})
pdf(NULL)

# The numbers in an object. Beyond its rank, a QR factorisation holds only rounding errors.
numbers_in <- function(object) {
  if (inherits(object, "qr") && !is.null(object$rank) && is.null(attr(object, "useLAPACK"))) {
    kept <- seq_len(object$rank)
    object <- list(object$qr[, kept], object$qraux[kept], object$rank, object$pivot)
  }
  # nlme finds this by finite differences, and it changes by a percent from one BLAS to another.
  if (inherits(object, "gls")) object$apVar <- NULL
  if (is.list(object)) return(lapply(unclass(object), numbers_in))
  if (is.numeric(object)) as.vector(object)
}

# The values of an example's statements.
run_example <- function(topic, package) {
  set.seed(1)
  scope <- new.env()
  statements <- parse(text = example(topic, package, character.only = TRUE, give.lines = TRUE))
  capture.output(values <- lapply(statements, eval, envir = scope))
  values
}

results <- list(gls = run_example("gls", "nlme"), qr = run_example("qr", "base"))
for (topic in c("lm", "glm", "aov", "lm.influence")) results[[topic]] <- run_example(topic, "stats")

set.seed(1)
x <- matrix(rnorm(4500 * 200), 4500)
y <- matrix(rnorm(4500 * 50), 4500)
x[, c(30, 110, 200)] <- cbind(x[, 1] + x[, 7], 0, x[, 30])
factors <- qr(x)
results$aliased <- list(lm.fit(x, y), qr.coef(factors, y), qr.resid(factors, y), qr.fitted(factors, y))
cells <- expand.grid(a = gl(7, 1), b = gl(6, 1), run = 1:3)[-seq(3, 126, by = 42), ]
results$empty_cell <- lm(rnorm(nrow(cells)) ~ a * b, cells)
results$polynomials <- lapply(c(5, 9, 13, 20), function(degree) qr(outer(1:60, 0:degree, "^"))[c("rank", "pivot")])
times <- data.frame(t = 1:40, y = cumsum(rnorm(40)))
results$correlated <- coef(gls(y ~ t, times, correlation = corARMA(c(0.5, 0.1), p = 1, q = 1, fixed = TRUE)))
results$mixed <- fixef(lme(distance ~ age, Orthodont, random = ~ 1))
results$gam <- fitted(gam(y ~ s(t), data = times))

if (commandArgs(TRUE) == "save") {
  saveRDS(numbers_in(results), "results.rds")
} else {
  verdict <- all.equal(readRDS("results.rds"), numbers_in(results), tolerance = 1e-5)
  if (!isTRUE(verdict)) stop(paste(verdict, collapse = "\n"))
}
