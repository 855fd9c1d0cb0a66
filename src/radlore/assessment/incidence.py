"""Time to an event by group: curves, their values at horizons, and tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.core.columns import GAP, Grouping
from radlore.core.horizons import label
from radlore.core.survival import Survival
from radlore.stats.curves import cumulative_incidence, incidence_at, median_follow_up
from radlore.stats.group_tests import gray, log_rank

EVERYONE = "all patients"


def follow_up_counts(outcome: Survival, late: NDArray) -> dict[str, Any]:
    return {
        "events": int(outcome.event.sum()),
        "competing_events": None if outcome.competing is None else int(outcome.competing.sum()),
        "competing_after_follow_up": int(late.sum()),
        "median_follow_up": median_follow_up(outcome),
    }


def by_group(
    outcome: Survival, patients: NDArray, grouping: Grouping | None, horizons: Sequence[float]
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """The metrics, and the curves "incidence" and "survival". The second is Kaplan-Meier's, free of any event.

    Rows whose group is not recorded are drawn, and left out of the tests.
    """
    members = {EVERYONE: np.arange(len(outcome))} if grouping is None else grouping.members()
    curves = {name: cumulative_incidence(outcome[rows], patients[rows]) for name, rows in members.items()}
    either = {
        name: cumulative_incidence(outcome[rows].of_either_event(), patients[rows]) for name, rows in members.items()
    }
    metrics: dict[str, Any] = {
        "groups": {
            name: {"lesions": len(patients[rows]), "events": int(outcome.event[rows].sum())}
            | {f"incidence_{label(horizon)}": incidence_at(curves[name], horizon) for horizon in horizons}
            for name, rows in members.items()
        }
    }
    if grouping is not None:
        known = grouping.labels != GAP
        compared, groups = outcome[known], (grouping.labels[known], patients[known])
        metrics["log_rank"] = log_rank(compared, *groups)
        if outcome.competing is not None:
            metrics |= {
                "gray": gray(compared, *groups),
                "log_rank_either_event": log_rank(compared.of_either_event(), *groups),
            }
    free = _stacked(either).drop(columns="competing")
    free = free.assign(incidence=1 - free["incidence"], low=1 - free["high"], high=1 - free["low"])
    return metrics, {"incidence": _stacked(curves), "survival": free.rename(columns={"incidence": "event_free"})}


def _stacked(curves: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(curves, names=["group"]).reset_index("group").reset_index(drop=True)
