"""Survival curves as tables."""

import numpy as np
import pandas as pd
from scipy import stats

from radlore.core.survival import Survival


def kaplan_meier(outcome: Survival) -> pd.DataFrame:
    """A row per distinct time: the number at risk just before it, those censored, and the share event-free."""
    times, position = np.unique(outcome.time, return_inverse=True)
    curve = stats.ecdf(stats.CensoredData.right_censored(outcome.time, ~outcome.event)).sf
    return pd.DataFrame(
        {
            "time": times,
            "at_risk": np.bincount(position)[::-1].cumsum()[::-1],
            "censored": np.bincount(position, ~outcome.event).astype(int),
            "event_free": curve.evaluate(times),
        }
    )
