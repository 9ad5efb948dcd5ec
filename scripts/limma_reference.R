# Writes limma's moderated F on small random tables, for the tests of ModeratedF.
# Rscript scripts/limma_reference.R > tests/reference/limma.json
library(limma)
set.seed(1)
numbers <- function(x) paste0("[", paste(sprintf("%.15g", x), collapse = ","), "]")
case <- function(sizes, deviations) {
  y <- rep(seq_along(sizes) - 1, sizes)
  X <- outer(rnorm(length(deviations)), y) / 2
  X <- round(X + deviations * matrix(rnorm(length(X)), nrow(X)), 3)
  fit <- eBayes(lmFit(X, model.matrix(~ factor(y)))[, -1])
  sprintf('{"y":%s,"X":%s,"F":%s,"prior":"%g"}', numbers(y), numbers(X), numbers(fit$F), fit$df.prior)
}
cases <- c(
  case(c(4, 5), exp(rnorm(40))), case(c(3, 4, 6), exp(rnorm(40) / 3)), case(c(2, 2), exp(2 * rnorm(30))),
  case(c(3, 3), rep(1, 12)), case(c(5, 5), rep(1, 12)), case(c(4, 3), rep(1, 12))
)
cat(sprintf('{"limma":"%s","cases":[\n%s\n]}\n', packageVersion("limma"), paste(cases, collapse = ",\n")))
