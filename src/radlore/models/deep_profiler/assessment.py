"""How well the out-of-fold scores rank patients, beside tumour volume."""

from typing import Any

import numpy as np
import pandas as pd

from radlore.models.deep_profiler.data import OutcomeData
from radlore.stats.bootstrap import Bootstrap
from radlore.stats.concordance import harrell_c
from radlore.stats.curves import kaplan_meier


def concordance(data: OutcomeData, held_out: pd.DataFrame, rng: np.random.Generator) -> dict[str, Any]:
    rows = held_out.index.to_numpy()
    survival, bootstrap = data.survival[rows], Bootstrap(data.groups[rows], rng)
    volume = np.array([data.patches[row].volume_mm3 for row in rows])
    strata: dict[str, Any] = {"harrell_c": None}
    if len(set(data.centres)) > 1:
        strata["harrell_c_within_centre"] = data.centres[rows]
    model = {name: bootstrap(harrell_c(held_out["score"].to_numpy(), survival, s)) for name, s in strata.items()}
    baseline = {name: bootstrap(harrell_c(volume, survival, s)) for name, s in strata.items()}
    return {
        **{name: model[name].estimate() for name in strata},
        "volume": {name: baseline[name].estimate() for name in strata},
        "difference_from_volume": {name: (model[name] - baseline[name]).estimate() for name in strata},
        "feature_variance_explained": float(1 - held_out["feature_error"].sum() / held_out["feature_variance"].sum()),
    }


def counts(data: OutcomeData, held_out: pd.DataFrame) -> dict[str, int]:
    return {
        "rows": len(data.outcomes),
        "lesions": len(data.patches),
        "patients": len(set(data.patients)),
        "events": int(data.survival.event.sum()),
        "scored_lesions": len(held_out),
        "scored_events": int(data.survival.event[held_out.index].sum()),
        "cut_off_by_patch": sum(patch.cut_off for patch in data.patches),
        "features": data.features.shape[1],
    }


def curves_by_risk_group(data: OutcomeData, held_out: pd.DataFrame) -> pd.DataFrame:
    groups = held_out.groupby("risk_group").groups
    return pd.concat(kaplan_meier(data.survival[rows]).assign(risk_group=name) for name, rows in groups.items())
