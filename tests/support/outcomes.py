"""Simulated scores and outcomes whose truth is known. The benchmarks run the same simulations for longer."""

from dataclasses import dataclass
from unittest import mock

import numpy as np
import pandas as pd
from scipy.special import expit

from radlore.assessment import nodes, outcome
from radlore.assessment.discrimination import Forecast
from radlore.assessment.subjects import Subjects
from radlore.core.covariates import Clinical
from radlore.core.survival import Survival
from radlore.models.baselines import Evidence
from radlore.stats import bootstrap

HORIZONS = (365.0, 730.0, 1095.0)


def subjects(patients, volume_mm3=None, centres=None):
    count = len(patients)
    volume_mm3 = np.linspace(1, 2, count) if volume_mm3 is None else volume_mm3
    return Subjects(np.arange(count) + 1, patients, volume_mm3, np.zeros(count) if centres is None else centres, {})


def scored(forecasts, survival, patients, horizons, centres=None):
    score = forecasts["model"].score
    group = np.where(score > np.median(score), "high", "low").astype(object)
    return outcome.Scored(
        subjects(patients, None, centres), survival, Clinical((), [], len(score)), forecasts, group, horizons
    )


def clustered_nodes(count, rng):
    """One to seven nodes a patient, who shares with all of them a tendency to malignancy and an error in the score."""
    patients = np.repeat(np.arange(count), rng.integers(1, 8, count))

    def draw(between, within):
        return rng.normal(0, between, count)[patients] + rng.normal(0, within, len(patients))

    truth = -1.6 + draw(1.3, 1.3)
    malignant, log_odds = rng.random(len(patients)) < expit(truth + draw(1, 0)), 0.7 * (truth + draw(0.7, 0.5))
    volume_mm3, probability = np.exp(truth + draw(1.2, 1)), expit(log_odds)
    table = pd.DataFrame({"probability": probability, "call": np.where(probability > 0.2, "malignant", "benign")})
    table = table.assign(p_size=expit(np.log(volume_mm3) / 2), size_calls=volume_mm3 > 0.2)
    return nodes.Scored(subjects(patients, volume_mm3), malignant, np.ones(len(patients), bool), table)


@dataclass
class Trial:
    """`risks` are the true cumulative incidences at `HORIZONS`."""

    patients: np.ndarray
    score: np.ndarray
    evidence: Evidence
    survival: Survival
    risks: np.ndarray


def trial(count, rng, *, lesions=1, fine_gray=True, features=3):
    """Failure depends on a score and on age, and age also hastens a competing death. Lesions share most of their fate.

    Failure follows Fine and Gray's model, or else has a proportional cause-specific hazard, which that does not fit.
    """
    patients = np.repeat(np.arange(count), rng.integers(1, lesions + 1, count))
    size, horizons = len(patients), np.array(HORIZONS)

    def shared(draw):
        return np.where(rng.random(size) < 0.7, draw(size=count)[patients], draw(size=size))

    score, age = 0.7 * shared(rng.normal), rng.normal(65, 9, count)[patients]
    relative, death = np.exp(score + 0.02 * (age - 65))[:, None], np.exp(0.05 * (age - 65))[:, None] / 1500
    chance = shared(rng.random)[:, None]
    if fine_gray:
        risks = 1 - (1 - 0.4 * -np.expm1(-horizons / 600)) ** relative
        fails = chance < 1 - 0.6**relative
        share = np.where(fails, (1 - (1 - chance) ** (1 / relative)) / 0.4, 0)
        time = np.where(fails, -600 * np.log1p(-share), rng.exponential(0.5 / death))
    else:
        rate = relative / 2000 + death
        risks = relative / 2000 / rate * -np.expm1(-rate * horizons)
        time, fails = -np.log1p(-chance) / rate, rng.random((size, 1)) < relative / 2000 / rate
    last = rng.uniform(200, 2500, count)[patients]
    seen = time[:, 0] <= last
    survival = Survival(np.ceil(np.minimum(time[:, 0], last)), seen & fails[:, 0], seen & ~fails[:, 0])
    noisy = score[:, None] + rng.normal(size=(size, features + 1))
    return Trial(
        patients, score, Evidence(np.exp(noisy[:, 0] + 9), age[:, None], noisy[:, 1:], np.zeros(size)), survival, risks
    )


def node_estimates(count, rng):
    metrics = nodes.assess(clustered_nodes(count, rng), rng)[0]
    keys = "auc average_precision brier sensitivity specificity ppv npv observed_to_expected calibration_slope"
    return {key: metrics[key] for key in keys.split()} | {
        "auc minus size": metrics["all_nodes"]["fusion_auc_minus"]["size"]
    }


def outcome_estimates(count, rng):
    """With one to three lesions a patient, and competing death."""
    data = trial(count, rng, lesions=3)
    forecasts = {
        name: Forecast(score, expit(score - 1)[:, None])
        for name, score in {"model": data.score, "volume": np.log(data.evidence.volume_mm3) - 9}.items()
    }
    metrics = outcome.assess(scored(forecasts, data.survival, data.patients, [730]), rng)[0]
    keys = "harrell_c uno_c auc_730 brier_730 observed_to_expected_730 calibration_slope_730"
    return {key: metrics[key] for key in keys.split()} | {
        "harrell_c minus volume": metrics["difference_from_volume"]["harrell_c"],
        "incidence_730": metrics["risk_groups"]["groups"]["high"]["incidence_730"],
        **metrics["hazard_ratios"]["alone"]["image score, per SD"],
    }


def coverage(estimates, patients, repeats, rng, population=40_000):
    """The share of intervals that hold the value found in a large population."""
    with mock.patch.object(bootstrap, "RESAMPLES", 0):
        truth = {name: estimate.value for name, estimate in estimates(population, rng).items()}
    samples = (estimates(patients, rng) for _ in range(repeats))
    return pd.DataFrame({name: e.low <= truth[name] <= e.high for name, e in found.items()} for found in samples).mean()
