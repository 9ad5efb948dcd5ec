# Writes edgeR's filter and TMM factors, and limma's quantiles, on small random tables of counts.
# Rscript scripts/edger_reference.R > tests/reference/edger.json
suppressMessages({
  library(edgeR)
  library(jsonlite)
})
set.seed(1)

# Features are rows here. They are written out as columns.
simulate <- function(n_samples, n_features, level, spread) {
  means <- outer(exp(rnorm(n_features, level, spread)), exp(rnorm(n_samples, 0, 0.6)))
  counts <- matrix(rnbinom(length(means), mu = means, size = 3), n_features)
  counts[1:3, ] <- 0
  counts
}

count_case <- function(sizes, n_features, level, spread, filter = list()) {
  y <- rep(seq_along(sizes) - 1, sizes)
  counts <- simulate(length(y), n_features, level, spread)
  kept <- do.call(filterByExpr, c(list(counts, group = y), filter))
  filtered <- suppressWarnings(calcNormFactors(DGEList(counts)[kept, , keep.lib.sizes = FALSE]))
  names(filter) <- gsub(".", "_", names(filter), fixed = TRUE)
  list(
    y = y, X = t(counts), filter = filter, kept = which(kept) - 1,
    factors = suppressWarnings(unname(calcNormFactors(counts))),
    filtered_factors = filtered$samples$norm.factors, first_cpm = unname(cpm(filtered)[, 1])
  )
}

quantile_case <- function(n_missing) {
  values <- simulate(5, 24, 1.5, 1.5)
  values[sample(length(values), n_missing)] <- NA
  list(X = t(values), normalised = t(normalizeQuantiles(values)))
}

counts <- list(
  count_case(c(3, 5), 150, 3, 2),
  count_case(c(14, 13), 60, 2.5, 1.5),
  count_case(c(2, 4, 3), 200, 1, 1, list(min.count = 2, min.total.count = 30)),
  count_case(c(6, 7), 90, 2, 1.5, list(min.count = 5, large.n = 2, min.prop = 0.5)),
  count_case(c(3, 4), 300, -3, 2.5, list(min.count = 0.5, min.total.count = 2)),
  count_case(c(10, 10), 250, -3, 1.5, list(min.count = 0.1, min.total.count = 1, large.n = 1, min.prop = 0))
)
quantiles <- list(quantile_case(0), quantile_case(12))
versions <- lapply(c(edgeR = "edgeR", limma = "limma"), function(p) format(packageVersion(p)))
everything <- c(versions, list(counts = counts, quantiles = quantiles))
cat(toJSON(everything, digits = NA, auto_unbox = TRUE, na = "null"), "\n", sep = "")
