# Writes survival.json: simulated data with ties, and R's answers. Run with Rscript in this folder.
library(survival)
set.seed(1)
n <- 120
score <- round(rnorm(n), 1)
centre <- sample(1:3, n, TRUE)
failure <- ceiling(rexp(n, exp(0.7 * score + 0.3 * centre) / 20))
last <- sample(1:30, n, TRUE)
time <- pmin(failure, last)
event <- as.integer(failure <= last)

pooled <- concordance(Surv(time, event) ~ score, reverse = TRUE)
within <- concordance(Surv(time, event) ~ score + strata(centre), reverse = TRUE)
curve <- survfit(Surv(time, event) ~ 1)
answers <- list(
  score = score, centre = centre, time = time, event = event,
  c = pooled$concordance, c_se = sqrt(pooled$var), c_within = within$concordance,
  at_risk = curve$n.risk, event_free = curve$surv
)
lines <- sprintf('"%s": [%s]', names(answers), sapply(answers, paste, collapse = ", "))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "survival.json")
