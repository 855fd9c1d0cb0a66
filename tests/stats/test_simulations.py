"""Short runs of the simulations in benchmarks/validation.py."""

import re
from dataclasses import replace

import numpy as np
import pytest

from radlore.assessment.verdict import verdict
from radlore.core.estimate import Estimate, lacking
from radlore.core.splits import nested_splits
from radlore.models.deep_profiler.risk import RiskStage
from radlore.stats import bootstrap
from support.outcomes import HORIZONS, coverage, node_estimates, outcome_estimates, trial


@pytest.mark.parametrize("estimates", [node_estimates, outcome_estimates])
def test_intervals_cover_about_95_percent_with_clustered_lesions(estimates, monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 200)
    covered = coverage(estimates, 130, 80, np.random.default_rng(0), population=15_000)
    assert 0.91 < covered.mean() < 0.98 and covered.min() > 0.85


def risks(stage, data, rows=slice(None)):
    return (
        stage.table(data.score[rows, None], data.evidence.clinical[rows], HORIZONS).filter(regex=r"risk_\d").to_numpy()
    )


@pytest.mark.parametrize(("fine_gray", "error"), [(True, 0.015), (False, 0.025)])
def test_predicted_risks_match_the_true_ones_under_competing_death(fine_gray, error):
    known, new = (trial(4000, np.random.default_rng(seed), fine_gray=fine_gray) for seed in (0, 1))
    stage = RiskStage.pooled(known.score, known.evidence, known.survival)
    assert np.abs(risks(stage, new) - new.risks).mean() < error
    ignoring_death = RiskStage.pooled(known.score, known.evidence, known.survival.cause_specific())
    assert (risks(ignoring_death, new) - new.risks)[:, -1].mean() > 0.07


def test_a_folds_risks_are_right_although_its_training_scores_are_overfitted():
    rng = np.random.default_rng(0)
    data = trial(4000, rng)
    (split,) = nested_splits(data.patients, [data.survival.event], 1, rng)
    score, by_fate = data.score.copy(), np.lexsort([-data.survival.time[split.train], data.survival.event[split.train]])
    score[split.train[by_fate]] = np.sort(score[split.train])
    stage = RiskStage.of_fold(score, data.evidence, data.survival, split)
    assert np.abs(risks(stage, data, split.test) - data.risks[split.test]).mean() < 0.02


def test_risk_never_falls_as_the_image_score_rises():
    data = trial(500, np.random.default_rng(0))
    assert RiskStage.pooled(-data.score, data.evidence, data.survival).model.coefficients[0] > 0


def test_a_covariate_that_only_marks_the_hospital_gets_no_weight():
    data = trial(20_000, np.random.default_rng(0))
    centre = np.arange(20_000) % 2
    survival = replace(data.survival, time=data.survival.time * (1 + 2 * centre))
    marker = (centre + np.random.default_rng(1).normal(0, 0.3, 20_000))[:, None]
    pooled, within = (
        RiskStage.pooled(data.score, replace(data.evidence, clinical=marker, strata=strata), survival.cause_specific())
        for strata in (0 * centre, centre)
    )
    assert pooled.model.coefficients[1] < -0.6 and abs(within.model.coefficients[1]) < 0.2


@pytest.mark.parametrize(
    ("gain", "words"),
    [
        (Estimate(0.05, 0.01, 0.09), "adds to every baseline: it is better than volume and stage."),
        (Estimate(0.05, -0.01, 0.09), "not shown to add .* better than volume; it cannot be told from stage"),
        (Estimate(-0.05, -0.09, -0.01), "not shown to add .* worse than stage"),
        (lacking("few", 0.3), "not shown to add .* cannot be compared with stage"),
    ],
)
def test_the_verdict_credits_only_a_model_that_beats_every_baseline(gain, words):
    assert re.search(words, verdict({"volume": Estimate(0.1, 0.05, 0.15), "stage": gain}))
