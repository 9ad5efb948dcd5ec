# Writes R's score tests, and limma's moderated F for a numeric target, on small random tables.
# Rscript scripts/score_test_reference.R > tests/reference/score_tests.json
library(limma)
library(survival)
set.seed(1)
n <- 36
numbers <- function(x) paste0("[", paste(sprintf("%.15g", x), collapse = ","), "]")
record <- function(...) {
  parts <- list(...)
  paste0("{", paste(sprintf('"%s":%s', names(parts), unlist(parts)), collapse = ",\n"), "}")
}

age <- round(rnorm(n, 60, 10))
stage <- factor(sample(rep(1:3, n / 3)))
X <- round(matrix(rnorm(n * 8), n) * rep(exp(rnorm(8)), each = n) + outer(age, 0:7 / 100), 2)
X[, 7] <- rpois(n, 1)
X[c(3, 10, 29), 8] <- NA
lean <- drop(scale(X[, 1]) - scale(X[, 2]) + scale(age))
target <- round(lean + rnorm(n), 2)
label <- as.integer(lean + 3 * rnorm(n) > 0)
time <- floor(8 * rexp(n, exp(lean / 2)))
event <- rbinom(n, 1, 0.7)
counts <- rpois(n, 1.5)
grade <- as.integer(cut(lean + 3 * rnorm(n), c(-Inf, -1.5, 1.5, Inf))) - 1

tight <- glm.control(epsilon = 1e-14, maxit = 100)
converged <- function(formula, family) {
  # A second fit, since the weights that glm returns are those before its last step.
  start <- coef(glm(formula, family, control = tight))
  arguments <- list(formula, family, control = tight, start = start)
  do.call(glm, arguments)
}

# Each test takes the rows that are drawn, a column for them, and the covariates with an intercept.
cox <- function(rows, x, Z) {
  y <- Surv(time, event)[rows]
  Z <- Z[, -1, drop = FALSE]
  control <- coxph.control(eps = 1e-13, toler.chol = 1e-14, iter.max = 100)
  start <- if (ncol(Z)) coef(coxph(y ~ Z, ties = "breslow", control = control))
  fit <- coxph(y ~ cbind(x, Z), ties = "breslow", init = c(0, start), iter.max = 0)
  sign(sum(x * residuals(fit))) * sqrt(fit$score)
}
logistic <- function(rows, x, Z) statmod::glm.scoretest(converged(label[rows] ~ Z - 1, binomial), x)
linear <- function(rows, x, Z) statmod::glm.scoretest(converged(target[rows] ~ Z - 1, gaussian), x)
t_test <- function(rows, x, Z) summary(lm(target[rows] ~ x + Z - 1))$coefficients["x", 4]
multinomial <- function(rows, x, Z) {
  # As the equivalent Poisson model, which has a mean for each sample.
  y <- c(outer(grade[rows], 0:2, "==")) + 0
  later <- diag(3)[, -1]
  base <- cbind(rep(1, 3) %x% diag(length(rows)), later %x% Z)
  null <- converged(y ~ base - 1, poisson)
  full <- glm(y ~ base + I(later %x% x) - 1, poisson)
  sqrt(anova(null, full, test = "Rao")$Rao[2])
}

case <- function(draws, adjusted) {
  rows <- rep(seq_len(n), draws)
  Z <- model.matrix(if (adjusted) ~ age + stage else ~ 1, data.frame(age, stage))[rows, , drop = FALSE]
  own <- X[rows, ]
  own[is.na(own)] <- mean(own[, 8], na.rm = TRUE)
  each <- function(test) numbers(apply(own, 2, function(x) test(rows, x, Z)))
  moderated <- eBayes(lmFit(t(own[, 1:7]), cbind(target[rows], Z))[, 1])$F
  record(
    counts = numbers(draws), adjusted = tolower(adjusted), cox = each(cox),
    logistic = each(logistic), multinomial = each(multinomial), linear = each(linear),
    linear_p = each(t_test), moderated_f = numbers(moderated)
  )
}
cases <- c(case(rep(1, n), FALSE), case(rep(1, n), TRUE), case(counts, FALSE), case(counts, TRUE))
packages <- c("survival", "statmod", "limma")
versions <- paste(packages, sapply(packages, function(name) format(packageVersion(name))))
writeLines(record(
  versions = sprintf('"%s"', paste(versions, collapse = ", ")),
  X = gsub("NA", "null", numbers(X)), age = numbers(age), stage = numbers(as.integer(stage) - 1),
  target = numbers(target), label = numbers(label), grade = numbers(grade), time = numbers(time),
  event = numbers(event), cases = paste0("[\n", paste(cases, collapse = ",\n"), "\n]")
))
