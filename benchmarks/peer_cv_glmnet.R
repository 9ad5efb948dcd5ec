# cv.glmnet's out-of-fold predictions, for outcome_quality.py:
# Rscript peer_cv_glmnet.R TABLE FOLDS OUTPUT
args <- commandArgs(TRUE)
table <- as.matrix(read.csv(args[1]))
tested <- as.matrix(read.csv(args[2], header = FALSE)) == 1
is_survival <- "event" %in% colnames(table)
X <- table[, !colnames(table) %in% c("target", "time", "event")]
# glmnet refuses a time of 0, and only the order of the times counts.
y <- if (is_survival) cbind(time = rank(table[, "time"]), status = table[, "event"]) else table[, "target", drop = FALSE]

# A Cox path's lower half takes most of the time. It is fitted only if the best lambda is near it.
cross_validated <- function(X, y) {
  if (!is_survival) return(glmnet::cv.glmnet(X, y, alpha = 0.5))
  foldid <- sample(rep(1:10, length.out = nrow(X)))
  first <- function(n) {
    ratio <- (if (nrow(X) < ncol(X)) 1e-2 else 1e-4)^((n - 1) / 99)
    glmnet::cv.glmnet(X, y, family = "cox", alpha = 0.5, foldid = foldid, nlambda = n, lambda.min.ratio = ratio)
  }
  fit <- first(50)
  if (which.min(fit$cvm) <= 45) fit else first(100)
}

set.seed(0)
folds <- lapply(seq_len(nrow(tested)), function(fold) {
  test <- tested[fold, ]
  fit <- cross_validated(X[!test, ], y[!test, ])
  data.frame(
    fold = fold - 1, row = which(test) - 1, k = unname(fit$nzero[fit$lambda == fit$lambda.min]),
    predicted = predict(fit, X[test, ], s = "lambda.min")[, 1]
  )
})
write.csv(do.call(rbind, folds), args[3], row.names = FALSE)
