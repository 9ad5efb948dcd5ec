# A loop over coxph.fit, for speed_score_tests.py. With no iterations, it gives only the score test.
# Rscript cox_peer.R FILE n_samples n_features
# FILE holds doubles by column: time, event, the features, then the counts of each resample.
# It is overwritten with, for each resample, the CPU seconds and then the statistics.
library(survival)
arguments <- commandArgs(TRUE)
path <- arguments[1]
n_features <- as.integer(arguments[3])
columns <- matrix(readBin(path, "double", file.size(path) / 8), as.integer(arguments[2]))
X <- columns[, 2 + seq_len(n_features)]
control <- coxph.control(iter.max = 0)

resample <- function(counts) {
  start <- proc.time()
  rows <- which(counts > 0)
  y <- Surv(columns[rows, 1], columns[rows, 2])
  weights <- counts[rows]
  scores <- vapply(seq_len(n_features), function(j) {
    coxph.fit(
      X[rows, j, drop = FALSE], y, strata = NULL, offset = NULL, init = NULL, control = control,
      weights = weights, method = "breslow", rownames = NULL, resid = FALSE
    )$score
  }, 0)
  c(sum((proc.time() - start)[1:2]), scores)
}
writeBin(c(apply(columns[, -seq_len(2 + n_features), drop = FALSE], 2, resample)), path)
