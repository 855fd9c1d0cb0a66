"""Simulated scores and outcomes whose truth is known. The benchmarks run the same simulations for longer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from radlore.assessment import nodes, outcome
from radlore.assessment.subjects import Subjects
from radlore.core.covariates import Clinical
from radlore.core.survival import Survival
from radlore.models.baselines import Evidence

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

    def shared(values):
        return np.where(rng.random(size) < 0.7, values[patients], rng.permutation(np.resize(values, size)))

    score, age = shared(rng.normal(0, 0.7, count)), rng.normal(65, 9, count)[patients]
    relative, death = np.exp(score + 0.02 * (age - 65))[:, None], np.exp(0.05 * (age - 65))[:, None] / 1500
    chance = shared(rng.random(count))[:, None]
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
    return Trial(patients, score, Evidence(np.exp(noisy[:, 0] + 9), age[:, None], noisy[:, 1:]), survival, risks)
