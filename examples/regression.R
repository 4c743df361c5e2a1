# Fits a linear model with many predictors. The script is ordinary R, so compare these two:
#   Rscript regression.R [PREDICTORS]
#   offblas run -- Rscript regression.R [PREDICTORS]

predictors <- as.integer(c(commandArgs(trailingOnly = TRUE), 1000)[1])
observations <- 20 * predictors

set.seed(1)
x <- matrix(rnorm(observations * predictors), observations)
truth <- rnorm(predictors)
y <- x %*% truth + rnorm(observations, sd = 0.01)

seconds <- system.time(fit <- lm(y ~ x))[["elapsed"]]
error <- max(abs(coef(fit)[-1] - truth))
cat(sprintf("lm took %.2f s, and its coefficients are within %.1e of the true ones.\n", seconds, error))
stopifnot(error < 0.01)
