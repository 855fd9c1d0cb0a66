"""Cumulative incidence (Aalen and Johansen 1978). Without a competing event it is one minus Kaplan-Meier."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from radlore.core.estimate import Estimate, lacking
from radlore.core.survival import Survival
from radlore.stats.bootstrap import ratio


@dataclass(frozen=True, eq=False)
class Tally:
    """How follow-up ended at each of `times`. `position` is each row's place among them."""

    times: NDArray
    position: NDArray
    events: NDArray
    competing: NDArray
    censored: NDArray

    @classmethod
    def of(cls, outcome: Survival, times: NDArray | None = None) -> Tally:
        times = np.unique(outcome.time) if times is None else times
        position, ways = (
            times.searchsorted(outcome.time),
            (outcome.event, outcome.ended ^ outcome.event, ~outcome.ended),
        )
        return cls(times, position, *(np.bincount(position[way], minlength=len(times)) for way in ways))

    @cached_property
    def at_risk(self) -> NDArray:
        return from_the_end(self.events + self.competing + self.censored)

    @cached_property
    def event_free(self) -> NDArray:
        return np.cumprod(1 - ratio(self.events + self.competing, self.at_risk, 0))

    @cached_property
    def incidence(self) -> NDArray:
        return np.cumsum(just_before(self.event_free, 1) * ratio(self.events, self.at_risk, 0)).clip(0, 1)


def from_the_end(values: NDArray) -> NDArray:
    """The sum of each entry and all later ones."""
    return values[::-1].cumsum(axis=0)[::-1]


def just_before(values: NDArray, first: float = 0) -> NDArray:
    return np.concatenate([np.full_like(values[:1], first), values[:-1]])


def step_at(times: NDArray, values: NDArray, when: NDArray | float) -> NDArray:
    """A step function that starts at 0."""
    return np.r_[0, values][times.searchsorted(when, "right")]


def cumulative_incidence(outcome: Survival, patients: NDArray) -> pd.DataFrame:
    """A row per distinct time, with the counts and a pointwise 95% interval on the log-log scale."""
    tally = Tally.of(outcome)
    incidence, error = tally.incidence, _standard_error(tally, outcome, patients)
    inside = (incidence > 0) & (incidence < 1 - 1e-12)
    free = np.where(inside, 1 - incidence, np.nan)
    power = np.exp(np.minimum(ndtri(0.975) * error / (free * -np.log(free)), 50))
    counts = {name: getattr(tally, name) for name in ("at_risk", "events", "competing", "censored")}
    interval = {"low": 1 - free ** (1 / power), "high": 1 - free**power}
    return pd.DataFrame({"time": tally.times, **counts, "incidence": incidence, "se": error, **interval})


def incidence_at(curve: pd.DataFrame, horizon: float) -> Estimate:
    if horizon > curve["time"].iloc[-1] and curve["censored"].iloc[-1]:
        return lacking("follow-up ends earlier")
    passed = curve[curve["time"] <= horizon]
    if not passed["events"].any():
        return lacking("no event by then", 0.0)
    value, low, high = passed[["incidence", "low", "high"]].iloc[-1].tolist()
    return lacking("nobody is left", value) if np.isnan(low) else Estimate(value, low, high)


def median_follow_up(outcome: Survival) -> float:
    """By reverse Kaplan-Meier; NaN if that never reaches a half."""
    tally = Tally.of(Survival(outcome.time, ~outcome.ended))
    return float(next(iter(tally.times[tally.event_free <= 0.5]), np.nan))


def _standard_error(tally: Tally, outcome: Survival, patients: NDArray) -> NDArray:
    """The infinitesimal jackknife by patient, which is Greenwood's formula when each has one row.

    A row's influence on the incidence F(t) is common(t) while it is at risk, and a + b F(t) afterwards. A patient's
    is therefore three running sums, and the variance a quadratic form in them that changes once for each row.
    """
    at, incidence, ended = tally.position, tally.incidence, tally.events + tally.competing
    share, per_survivor = just_before(tally.event_free, 1) / tally.at_risk, ratio(np.ones(1), tally.at_risk - ended, 0)
    greenwood = ended * per_survivor / tally.at_risk
    p, q = -np.cumsum(share * tally.events / tally.at_risk + incidence * greenwood), np.cumsum(greenwood)
    a = p[at] + outcome.event * share[at] + outcome.ended * (incidence * per_survivor)[at]
    b = q[at] - outcome.ended * per_survivor[at]

    order, patient = np.argsort(at), np.unique(patients, return_inverse=True)[1]
    rows, change = np.bincount(patient), np.column_stack([-np.ones(len(at)), a, b])[order]
    after = pd.DataFrame(change).groupby(patient[order]).cumsum().to_numpy() + np.outer(rows[patient[order]], [1, 0, 0])
    before = after - change
    form = np.cumsum(np.einsum("ij,ik->ijk", after, after) - np.einsum("ij,ik->ijk", before, before), axis=0)
    form[:, 0, 0] += rows @ rows
    basis = np.column_stack([p + q * incidence, np.ones(len(p)), incidence])
    return np.sqrt(np.einsum("tj,tjk,tk->t", basis, form[np.bincount(at).cumsum() - 1], basis).clip(0))
