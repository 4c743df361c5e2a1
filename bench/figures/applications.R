# The whole applications in R. Runs one, once, and prints JSON, as application_programs.py does.
# usage: Rscript applications.R NAME [--quick]
# Without arguments, it lists the names. Only packages that are part of R itself are used.

normal <- function(rows, cols) matrix(rnorm(rows * cols), rows)

linear_model <- function(rows, cols) {
  x <- normal(rows, cols)
  y <- x[, 1] + rnorm(rows)
  summary(lm(y ~ x))$r.squared
}

poisson_model <- function(rows, cols) {
  x <- normal(rows, cols)
  counts <- rpois(rows, exp(1 + x[, 1] / 4))
  deviance(glm(counts ~ x, family = poisson))
}

principal_components <- function(rows, cols) {
  sum(abs(prcomp(normal(rows, cols), scale. = TRUE)$x[, 1]))
}

# Predicts each of n observations of a spatial field from all the others.
kriging <- function(n) {
  places <- normal(n, 2)
  observed <- sin(places[, 1]) + rnorm(n, sd = 0.1)
  precision <- chol2inv(chol(exp(-as.matrix(dist(places))) + diag(0.01, n)))
  mean((precision %*% observed / diag(precision))^2)
}

scaling <- function(n) sum(cmdscale(dist(normal(n, 20)))^2)

clustering <- function(n) sum(hclust(dist(normal(n, 50)), "average")$height)

programs <- list(
  lm = list(label = "Linear model,", run = linear_model, sizes = c(20000, 1200)),
  glm = list(label = "Poisson regression,", run = poisson_model, sizes = c(20000, 400)),
  prcomp = list(label = "Principal components,", run = principal_components, sizes = c(10000, 2400)),
  kriging = list(label = "Kriging,", run = kriging, sizes = 6000),
  cmdscale = list(label = "Multidimensional scaling,", run = scaling, sizes = 5000),
  hclust = list(label = "Hierarchical clustering,", run = clustering, sizes = 8000)
)

arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) == 0) {
  writeLines(names(programs))
} else {
  program <- programs[[arguments[1]]]
  sizes <- if ("--quick" %in% arguments) program$sizes %/% 40 else program$sizes
  set.seed(1)
  value <- do.call(program$run, as.list(sizes))
  label <- paste(program$label, paste(sizes, collapse = " \\u00d7 "))
  cat(sprintf('{"label": "%s", "value": %.17g}\n', label, value))
}
