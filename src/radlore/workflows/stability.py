"""How much features and scores move when a contour does."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from radlore.core.cohort import Cohort
from radlore.core.nudges import NUDGES
from radlore.stats.agreement import icc
from radlore.stats.bootstrap import Bootstrap

_LEAST_LESIONS = 3


def feature_iccs(original: pd.DataFrame, nudged: pd.DataFrame) -> pd.DataFrame:
    """A row per modality and feature. `nudged` has the features of each of `NUDGES` in turn, for each original row."""
    rows = []
    for modality, own in original.groupby("modality", sort=False):
        moved, bootstrap = (
            nudged[nudged["modality"] == modality],
            Bootstrap(own["patient"].to_numpy(str), np.random.default_rng(0)),
        )
        moved = moved.reindex(columns=own.columns)
        for name in own.columns[5:]:
            values = np.c_[own[name].to_numpy(float), moved[name].to_numpy(float).reshape(len(own), len(NUDGES))]
            count = int(np.isfinite(values).all(axis=1).sum())
            found = bootstrap(icc(values if count >= _LEAST_LESIONS else values * np.nan)).estimate(
                "it is the same in every lesion" if count >= _LEAST_LESIONS else f"fewer than {_LEAST_LESIONS} lesions"
            )
            rows.append((modality, name, found.value, found.low, found.high, count, getattr(found, "why", "")))
    return pd.DataFrame(rows, columns=["modality", "feature", "icc", "low", "high", "lesions", "note"])


def with_score_stability(
    table: pd.DataFrame, cohort: Cohort, predict: Callable[[Cohort], pd.DataFrame]
) -> pd.DataFrame:
    """With the range of each result over its own contour and the nudged ones, and how often the verdict holds."""
    number, verdict = ("score", "risk_group") if "score" in table else ("probability", "call")
    scored = table["status"] == "ok"
    moved = (
        predict(cohort.select(scored.to_numpy()).nudged()).query("status == 'ok'") if scored.any() else table[scored]
    )
    every = pd.concat([table.loc[scored, number], moved[number]]).astype(float).groupby(level=0)
    same = (moved[verdict] == table[verdict].reindex(moved.index)).groupby(level=0)
    return table.assign(
        stability_low=every.min(),
        stability_high=every.max(),
        stability_sd=every.std(),
        stability_agreement=same.mean(),
        stability_contours=same.size().astype("Int64"),
    )
