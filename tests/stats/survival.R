# R's answers for a table with the columns patient, time, status (1 event, 2 competing), score, x and centre.
#   Rscript survival.R                   simulates a table with ties, and writes survival.json
#   Rscript survival.R IN.csv OUT.json   answers for another table
suppressMessages({library(survival); library(cmprsk); library(riskRegression)})
given <- commandArgs(trailingOnly = TRUE)

simulated <- function(n = 150) {
  set.seed(1)
  d <- data.frame(patient = sample(100, n, TRUE), score = round(rnorm(n), 1), x = rbinom(n, 1, 0.4),
                  centre = sample(3, n, TRUE))
  failure <- ceiling(rexp(n, exp(0.7 * d$score + 0.3 * d$centre) / 30))
  death <- ceiling(rexp(n, exp(0.8 * d$x) / 40))
  d$time <- pmin(failure, death, sample(30, n, TRUE))
  d$status <- ifelse(failure == d$time, 1, ifelse(death == d$time, 2, 0))
  d
}

d <- if (length(given)) read.csv(given[1]) else simulated()
d$failed <- d$status == 1
d$risk <- plogis(d$score - 1)
horizon <- unname(quantile(d$time, 0.6, type = 1))
errors <- function(variance) sqrt(diag(variance))

pooled <- concordance(Surv(time, failed) ~ score, d, reverse = TRUE)
meier <- survfit(Surv(time, failed) ~ 1, d, conf.type = "log-log")
johansen <- survfit(Surv(time, factor(status, 0:2)) ~ 1, d)
cox <- coxph(Surv(time, failed) ~ score + x, d, ties = "breslow")
within <- coxph(Surv(time, failed) ~ score + x + strata(centre), d, ties = "breslow", cluster = patient)
by_centre <- coxph(Surv(time, failed) ~ factor(centre), d, ties = "breslow", cluster = patient)
gray <- crr(d$time, d$status, d[c("score", "x")], gtol = 1e-12, maxiter = 50)
gray_risk <- predict(gray, as.matrix(d[1:5, c("score", "x")]))
scored <- function(status) {
  d$ending <- status
  found <- Score(list(d$risk), Hist(time, ending) ~ 1, d, times = horizon, cause = 1, se.fit = FALSE)
  c(found$AUC$score$AUC, rev(found$Brier$score$Brier))
}
incidence <- function(rows) timepoints(cuminc(d$time[rows], d$status[rows]), horizon)$est[1]
benefit <- function(cut) {
  treated <- d$risk >= cut
  mean(treated) * (incidence(treated) - (1 - incidence(treated)) * cut / (1 - cut))
}
early <- ifelse(d$time <= horizon, d$status, 0)
slope <- crr(pmin(d$time, horizon), early, log(-log(1 - d$risk)), gtol = 1e-12, maxiter = 50)

answers <- c(d[c("patient", "time", "status", "score", "x", "centre")], list(
  horizon = horizon,
  c = pooled$concordance, c_se = sqrt(pooled$var),
  c_within = concordance(Surv(time, failed) ~ score + strata(centre), d, reverse = TRUE)$concordance,
  uno = concordance(Surv(time, failed) ~ score, d, reverse = TRUE, timewt = "n/G2", ymax = horizon)$concordance,
  at_risk = meier$n.risk, event_free = meier$surv, event_free_low = meier$lower, event_free_high = meier$upper,
  event_free_se_clustered = survfit(Surv(time, failed) ~ 1, d, cluster = patient, robust = TRUE)$std.err,
  incidence = timepoints(cuminc(d$time, d$status), meier$time)$est[1, ], incidence_se = johansen$std.err[, 2],
  median_follow_up = unname(quantile(survfit(Surv(time, status == 0) ~ 1, d), 0.5)$quantile),
  log_rank = survdiff(Surv(time, failed) ~ centre, d)$chisq, log_rank_clustered = drop(by_centre$rscore),
  gray = cuminc(d$time, d$status, d$centre)$Tests[1, 1:2],
  cox = coef(cox), cox_se = errors(cox$var), cox_risk = 1 - drop(summary(survfit(cox, d[1:5, ]), horizon)$surv),
  cox_within = coef(within), cox_within_se = errors(within$var),
  fine_gray = gray$coef, fine_gray_se = errors(gray$var),
  fine_gray_risk = gray_risk[max(which(gray_risk[, 1] <= horizon)), -1],
  auc_brier_null = scored(as.integer(d$failed)), auc_brier_null_competing = scored(d$status),
  observed_to_expected = incidence(TRUE) / mean(d$risk), calibration_slope = slope$coef,
  net_benefit = sapply(c(0.2, 0.3), benefit)
))
written <- sapply(answers, function(values) paste(ifelse(is.na(values), "NaN", signif(values, 12)), collapse = ", "))
lines <- sprintf('"%s": [%s]', names(answers), written)
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), if (length(given)) given[2] else "survival.json")
