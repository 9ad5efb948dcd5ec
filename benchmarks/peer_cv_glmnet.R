# cv.glmnet's out-of-fold predictions, for outcome_quality.py:
# Rscript peer_cv_glmnet.R TABLE FOLDS OUTPUT
args <- commandArgs(TRUE)
table <- as.matrix(read.csv(args[1]))
tested <- as.matrix(read.csv(args[2], header = FALSE)) == 1
is_survival <- "event" %in% colnames(table)
X <- table[, !colnames(table) %in% c("target", "time", "event")]
# glmnet refuses a time of 0, and only the order of the times counts.
y <- if (is_survival) cbind(time = rank(table[, "time"]), status = table[, "event"]) else table[, "target", drop = FALSE]

set.seed(0)
folds <- lapply(seq_len(nrow(tested)), function(fold) {
  test <- tested[fold, ]
  family <- if (is_survival) "cox" else "gaussian"
  fit <- glmnet::cv.glmnet(X[!test, ], y[!test, ], family = family, alpha = 0.5)
  data.frame(
    fold = fold - 1, row = which(test) - 1, k = unname(fit$nzero[fit$lambda == fit$lambda.min]),
    predicted = predict(fit, X[test, ], s = "lambda.min")[, 1]
  )
})
write.csv(do.call(rbind, folds), args[3], row.names = FALSE)
