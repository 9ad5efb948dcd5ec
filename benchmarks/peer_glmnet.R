# Times glmnet for speed_paths.py: Rscript peer_glmnet.R FOLDER FAMILY N_SAMPLES
if (!requireNamespace("glmnet", quietly = TRUE)) quit(status = 3)
args <- commandArgs(TRUE)
family <- args[2]
read <- function(name) {
  path <- file.path(args[1], name)
  readBin(path, "double", file.size(path) / 8)
}
by_sample <- function(name) matrix(read(name), as.integer(args[3]))
X <- by_sample("X")
y <- by_sample("y")
counts <- by_sample("counts")
lambdas <- read("lambdas")
if (family == "cox") colnames(y) <- c("time", "status")

# With the intercept first, for each output. NaN where glmnet stopped before that lambda.
fit_at <- function(fit, i) {
  betas <- if (family == "multinomial") fit$beta else list(fit$beta)
  if (i > length(fit$lambda)) return(rep(NaN, length(betas) * (1 + ncol(X))))
  intercepts <- if (family == "cox") 0 else matrix(fit$a0, length(betas))[, i]
  unlist(Map(function(intercept, beta) c(intercept, beta[, i]), intercepts, betas), use.names = FALSE)
}

seconds <- fits <- c()
for (b in seq_len(ncol(counts))) {
  drawn <- counts[, b] > 0
  own <- X[drawn, ]
  times <- c()
  while (length(times) < 5 && sum(times) < 1) {  # the least, as the first may be warming up
    used <- system.time(gcFirst = FALSE, {
      fit <- glmnet::glmnet(own, y[drawn, ], family, counts[drawn, b], lambda = lambdas)
    })
    times <- c(times, used[["user.self"]] + used[["sys.self"]])
  }
  seconds <- c(seconds, min(times))
  fits <- c(fits, sapply(read("checked") + 1, fit_at, fit = fit))
}
writeBin(seconds, file.path(args[1], "seconds"))
writeBin(fits, file.path(args[1], "fits"))
