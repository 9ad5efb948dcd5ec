# Records the survival package's answers on small samples with tied times and tied risks.
# From the repository's root: Rscript scripts/concordance_reference.R
library(survival)

tight <- coxph.control(eps = 1e-13, toler.chol = 1e-14, iter.max = 100)

one_case <- function(seed, n, digits) {
  set.seed(seed)
  X <- matrix(round(rnorm(n * 4), 2), n)
  risk <- round(X[, 1] - X[, 2] / 2, 1)
  due <- rexp(n, exp(risk))
  lost <- rexp(n, 0.6)
  time <- round(pmin(due, lost), digits)
  event <- as.integer(due <= lost)
  group <- findInterval(risk, quantile(risk, c(1, 2) / 3))
  fold <- seq_len(n) %% 3
  y <- Surv(time, event)

  harrell <- concordance(y ~ risk, reverse = TRUE)
  both <- concordance(coxph(y ~ risk), coxph(y ~ X[, 1]))
  curve <- survfit(y ~ 1)
  ratios <- summary(coxph(y ~ factor(group), control = tight))$conf.int
  Z <- scale(X) * sqrt(n / (n - 1))
  ridged <- coxph(y ~ ridge(Z, theta = 5, scale = FALSE), ties = "breslow", control = tight)
  list(
    X = X, time = time, event = event, risk = risk, group = group, fold = fold,
    concordance = harrell$concordance,
    concordance_variance = harrell$var,
    uno_concordance = concordance(y ~ risk, reverse = TRUE, timewt = "n/G2")$concordance,
    within_folds = concordance(y ~ risk + strata(fold), reverse = TRUE)$concordance,
    gain = -diff(both$concordance),
    gain_variance = drop(c(1, -1) %*% both$var %*% c(1, -1)),
    curve = list(
      times = curve$time, at_risk = curve$n.risk, survival = curve$surv,
      low = curve$lower, high = curve$upper, median = summary(curve)$table[["median"]],
      at_risk_at = summary(curve, times = c(0, 0.25, 1, 99), extend = TRUE)$n.risk
    ),
    log_rank = survdiff(y ~ group)$chisq,
    hazard_ratios = unname(ratios[, c(1, 3, 4)]),
    ridge_weights = unname(coef(ridged))
  )
}

answers <- list(
  survival = as.character(packageVersion("survival")),
  cases = list(one_case(1, 40, 1), one_case(2, 45, 0), one_case(3, 36, 4))
)
jsonlite::write_json(
  answers, "tests/reference/concordance.json", digits = NA, auto_unbox = TRUE, na = "null"
)
