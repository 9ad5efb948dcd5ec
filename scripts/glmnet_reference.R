# Writes glmnet's lambdas and fits on small random tables, some with counts as weights.
# Rscript scripts/glmnet_reference.R | gzip -9n > tests/reference/glmnet.json.gz
suppressMessages({
  library(glmnet)
  library(jsonlite)
})
set.seed(1)
glmnet.control(fdev = 0, devmax = 1)  # go on to the last lambda

# Correlated columns of unequal means and spreads. The survival times have many ties.
simulate <- function(family, n_samples, n_features, n_classes) {
  Z <- matrix(rnorm(n_samples * n_features), n_samples) + 0.7 * rnorm(n_samples)
  X <- round(t(t(Z) * runif(n_features, 0.5, 5) + rnorm(n_features, 0, 3)), 2)
  signal <- drop(Z[, 1:3] %*% c(1, -1, 0.5)) + rnorm(n_samples)
  y <- switch(family,
    gaussian = round(5 + 3 * signal, 2),
    cox = cbind(time = ceiling(4 * rexp(n_samples, exp(signal / 2))), status = rbinom(n_samples, 1, 0.7)),
    ((rank(signal) - 1) * n_classes) %/% n_samples
  )
  list(X = X, y = y)
}

# At each lambda: the intercepts, and the nonzero coefficients with their places, class by class.
fit_case <- function(data, family, alpha, counts) {
  drawn <- counts > 0
  y <- as.matrix(data$y)[drawn, ]
  fit <- suppressWarnings(glmnet(data$X[drawn, ], y, family, counts[drawn], alpha = alpha, thresh = 1e-10, maxit = 1e7))
  beta <- as.matrix(if (family == "multinomial") do.call(rbind, fit$beta) else fit$beta)
  a0 <- matrix(if (family == "cox") 0 else fit$a0, ncol = length(fit$lambda))
  steps <- lapply(seq_along(fit$lambda), function(i) {
    places <- unname(which(beta[, i] != 0))
    list(intercept = I(a0[, i]), places = I(places - 1), coef = I(signif(unname(beta[places, i]), 5)))
  })
  list(l1_ratio = alpha, counts = counts, lambdas = fit$lambda, steps = steps)
}

table_case <- function(family, n_samples, n_features, alphas, n_classes = 2) {
  data <- simulate(family, n_samples, n_features, n_classes)
  bootstrap <- tabulate(sample(n_samples, replace = TRUE), n_samples)
  fits <- list(
    fit_case(data, family, alphas[1], rep(1, n_samples)),
    fit_case(data, family, alphas[2], bootstrap)
  )
  c(list(family = family, fits = fits), data)
}

cases <- list(table_case("multinomial", 40, 5, c(0.5, 1)))
for (family in c("gaussian", "binomial", "multinomial", "cox")) {
  cases <- c(cases, list(table_case(family, 24, 40, c(1, 0.5), 2 + (family == "multinomial"))))
  cases <- c(cases, list(table_case(family, 60, 5, c(0.3, 0), 2 + (family == "multinomial"))))
}
everything <- list(glmnet = format(packageVersion("glmnet")), cases = cases)
cat(toJSON(everything, digits = I(9), auto_unbox = TRUE), "\n", sep = "")
