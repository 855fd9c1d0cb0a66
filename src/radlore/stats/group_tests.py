"""Whether groups differ in their time to an event."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from radlore.core.estimate import p_value
from radlore.core.survival import Survival
from radlore.stats.bootstrap import ratio
from radlore.stats.curves import Tally, just_before
from radlore.stats.hazards import Hazards
from radlore.stats.regression import by_patient


@dataclass(frozen=True)
class ChiSquare:
    """`clustered` says that a robust score test stood in, because patients have several rows."""

    statistic: float
    df: int
    p: float
    clustered: bool = False
    why: str = ""

    def __format__(self, spec: str) -> str:
        if self.why:
            return f"not estimable ({self.why})"
        return p_value(self.p)


def log_rank(outcome: Survival, group: NDArray, patients: NDArray) -> ChiSquare:
    """Of the cause-specific hazards."""
    return _test(_log_rank, outcome.cause_specific(), group, patients)


def gray(outcome: Survival, group: NDArray, patients: NDArray) -> ChiSquare:
    """Of the cumulative incidences (Gray 1988)."""
    return _test(_gray, outcome, group, patients)


def _test(
    moments: Callable[[list[Tally]], tuple[NDArray, NDArray]], outcome: Survival, group: NDArray, patients: NDArray
) -> ChiSquare:
    member, clustered = group[:, None] == np.unique(group), len(set(patients)) < len(patients)
    if member.shape[1] < 2 or not outcome.event.any():
        return ChiSquare(np.nan, 0, np.nan, why="one group only" if outcome.event.any() else "no events")
    if clustered:
        parts = by_patient(Hazards(outcome).residuals(member * 1.0, np.zeros(len(group))), patients)
        score, variance = parts.sum(axis=0), parts.T @ parts
    else:
        times = np.unique(outcome.time)
        score, variance = moments([Tally.of(outcome[rows], times) for rows in member.T])
    score, variance = score[1:], variance[1:, 1:]
    if not (df := int(np.linalg.matrix_rank(variance, tol=1e-9))):
        return ChiSquare(np.nan, 0, np.nan, why="the groups are never at risk together")
    statistic = float(score @ np.linalg.pinv(variance, 1e-10) @ score)
    return ChiSquare(statistic, df, float(chdtrc(df, statistic)), clustered)


def _by_group(tallies: list[Tally], *names: str) -> list[NDArray]:
    return [np.column_stack([getattr(tally, name) for tally in tallies]) for name in names]


def _log_rank(tallies: list[Tally]) -> tuple[NDArray, NDArray]:
    at_risk, events = _by_group(tallies, "at_risk", "events")
    everyone, total = at_risk.sum(axis=1), events.sum(axis=1)
    share, spread = at_risk / everyone[:, None], total * ratio(everyone - total, everyone - 1, 0)
    return events.sum(axis=0) - total @ share, np.diag(spread @ share) - (share.T * spread) @ share


def _gray(tallies: list[Tally]) -> tuple[NDArray, NDArray]:
    """Arrays are (time, group). `size` is what a group would number had no event of either kind thinned it."""
    at_risk, events, competing, free, incidence = _by_group(
        tallies, "at_risk", "events", "competing", "event_free", "incidence"
    )
    free_before, total = just_before(free, 1), events.sum(axis=1, keepdims=True)
    size = ratio(at_risk, free_before, 0)
    exposed, whole = size * (1 - just_before(incidence)), size.sum(axis=1, keepdims=True)
    score = np.sum(events - total * ratio(exposed, exposed.sum(axis=1, keepdims=True), 0), axis=0)

    rise = total / whole  # of the incidence that the groups share under the null hypothesis
    spared = 1 - np.cumsum(rise, axis=0)
    direct = size[:, :, None] * (np.eye(len(tallies)) - (size / whole)[:, None, :])
    accrued = np.cumsum(direct * ratio(rise, just_before(spared, 1), 0)[:, None], axis=0)
    to_come, odds = accrued[-1] - accrued, ratio(spared, free, 0)[:, None]
    # How an event of each kind moves the scores, and the variance of its count, corrected for ties.
    ties = 1 - ratio((total - 1).clip(0), whole * free_before - 1, 0), 1 - ratio(competing - 1, at_risk - 1, 0)
    kinds = [
        (direct + (1 - odds) * to_come, ties[0] * ratio(rise, size, 0)),
        (odds * to_come, ties[1] * ratio(competing, size**2, 0)),
    ]
    return score, np.sum([np.einsum("tik,tjk,tk->ij", effect, effect, noise) for effect, noise in kinds], axis=0)
