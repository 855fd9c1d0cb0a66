"""Everything that a report says of a node classifier's probabilities and calls."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.assessment import usefulness
from radlore.assessment.subjects import Subjects
from radlore.assessment.verdict import verdict
from radlore.stats.bootstrap import Bootstrap, Resampled, mean
from radlore.stats.classification import (
    auc,
    average_precision,
    call_metrics,
    precision_recall_curve,
    proportion,
    roc_curve,
)
from radlore.stats.concordance import auc_within

# What is set beside the fusion. Each has the columns p_NAME and NAME_calls, where it exists.
RIVALS = ("radiomics", "cnn", "size", "clinical", "logistic")

_BASELINES = {"size": "size alone", "clinical": "covariates plus size", "logistic": "ridge radiomics"}
_ONE_CLASS = "it needs malignant and benign nodes"
_WORST_OF_EACH_KIND = 3


@dataclass(frozen=True, eq=False)
class Scored:
    """`table` has a row per node, with the columns of `predict` and those of the rivals."""

    subjects: Subjects
    malignant: NDArray
    small: NDArray
    table: pd.DataFrame

    def __getitem__(self, rows: NDArray) -> Scored:
        return Scored(self.subjects[rows], self.malignant[rows], self.small[rows], self.table.iloc[rows])

    @property
    def probabilities(self) -> dict[str, NDArray]:
        rivals = {name: self.table[f"p_{name}"].to_numpy(float) for name in RIVALS if f"p_{name}" in self.table}
        return {"fusion": self.table["probability"].to_numpy(float), **rivals}

    @property
    def ranks(self) -> dict[str, NDArray]:
        """Size needs no fit to rank, and so gets none."""
        return self.probabilities | {"size": self.subjects.volume_mm3}

    def calls(self, name: str) -> NDArray:
        return (self.table["call"] == "malignant" if name == "fusion" else self.table[f"{name}_calls"]).to_numpy(bool)

    def subsets(self) -> dict[str, Scored]:
        return {"all_nodes": self, "under_size_limit": self[np.flatnonzero(self.small)]}


def assess(scored: Scored, rng: np.random.Generator) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """The metrics, with the fusion's on all nodes at the top level, and the tables behind the figures."""
    found, malignant, patients = performance(scored, rng), scored.malignant, scored.subjects.patients
    bootstrap, probability = Bootstrap(patients, rng), scored.probabilities["fusion"]
    gains, centres = found["all_nodes"]["fusion_auc_minus"], {}
    if scored.subjects.has_centres:
        within = _within(scored, scored.subjects.centres, bootstrap)
        gains, centres = within["fusion_auc_minus"], {"auc_within_centre": within["fusion"], "within_centre": within}
    observed_to_expected = bootstrap(lambda weights: weights @ malignant / (weights @ probability))
    metrics = {
        "verdict": verdict({words: gains[name] for name, words in _BASELINES.items() if name in gains}),
        **found["all_nodes"]["fusion"],
        "observed_to_expected": observed_to_expected.estimate(),
        "calibration_slope": usefulness.slope(probability, malignant, patients),
        **centres,
        **found,
        "within": {name: _within(scored, g.labels, bootstrap) for name, g in scored.subjects.groupings.items()},
        "by": scored.subjects.by_group(malignant, partial(_of_group, scored, rng)),
    }
    rarer = int(min(malignant.sum(), (~malignant).sum()))
    risks = {name: p for name, p in scored.probabilities.items() if name == "fusion" or name in _BASELINES}
    tables = {
        "calibration": usefulness.calibration_groups(
            probability, rarer, lambda r: proportion(malignant[r], patients[r])
        ),
        "decision": usefulness.decision_curves(risks, lambda rows: malignant[rows].mean()),
        "errors": _worst_errors(scored),
    }
    return metrics, tables | _curves(scored)


def performance(scored: Scored, rng: np.random.Generator) -> dict[str, Any]:
    """For all the nodes, and for those under the size limit."""
    return {name: _of_nodes(part, rng) for name, part in scored.subsets().items()}


def _of_nodes(scored: Scored, rng: np.random.Generator) -> dict[str, Any]:
    malignant, patients, ranks = scored.malignant, scored.subjects.patients, scored.ranks
    bootstrap = Bootstrap(patients, rng)
    areas = {name: bootstrap(auc(rank, malignant)) for name, rank in ranks.items()}
    return {
        "nodes": len(malignant),
        "malignant": int(malignant.sum()),
        "patients": len(set(patients)),
        **{
            name: {
                "auc": areas[name].estimate(_ONE_CLASS),
                "average_precision": bootstrap(average_precision(ranks[name], malignant)).estimate(_ONE_CLASS),
                "brier": bootstrap(mean((probability - malignant) ** 2)).estimate("no nodes"),
                **call_metrics(scored.calls(name), malignant, patients),
            }
            for name, probability in scored.probabilities.items()
        },
        **_gains(areas),
    }


def _within(scored: Scored, strata: NDArray, bootstrap: Bootstrap) -> dict[str, Any]:
    """Each predictor's AUC among pairs of one stratum."""
    areas = {name: bootstrap(auc_within(rank, scored.malignant, strata)) for name, rank in scored.ranks.items()}
    return {name: area.estimate(_ONE_CLASS) for name, area in areas.items()} | _gains(areas)


def _gains(areas: dict[str, Resampled]) -> dict[str, Any]:
    gains = {name: (areas["fusion"] - area).estimate(_ONE_CLASS) for name, area in areas.items() if name != "fusion"}
    return {"fusion_auc_minus": gains}


def _of_group(scored: Scored, rng: np.random.Generator, rows: NDArray) -> dict[str, Any]:
    part = scored[rows]
    patients = part.subjects.patients
    bootstrap, shares = Bootstrap(patients, rng), call_metrics(part.calls("fusion"), part.malignant, patients)
    fusion, size = (bootstrap(auc(part.ranks[name], part.malignant)) for name in ("fusion", "size"))
    return {
        "auc": fusion.estimate(_ONE_CLASS),
        "size": size.estimate(_ONE_CLASS),
        "difference": (fusion - size).estimate(_ONE_CLASS),
        "sensitivity": shares["sensitivity"],
        "specificity": shares["specificity"],
        "predicted": float(part.probabilities["fusion"].mean()),
        "observed": proportion(part.malignant, patients),
    }


def _curves(scored: Scored) -> dict[str, pd.DataFrame]:
    parts = {subset: part for subset, part in scored.subsets().items() if len(set(part.malignant)) == 2}
    return {
        kind: pd.concat(
            curve(rank, part.malignant).assign(nodes=subset, predictor=name)
            for subset, part in parts.items()
            for name, rank in part.ranks.items()
        )
        for kind, curve in {"roc": roc_curve, "precision_recall": precision_recall_curve}.items()
        if parts
    }


def _worst_errors(scored: Scored) -> pd.DataFrame:
    """The wrong calls that were furthest from their label."""
    table = pd.DataFrame(
        {"row": scored.subjects.rows, "probability": scored.probabilities["fusion"], "malignant": scored.malignant}
    )[scored.calls("fusion") != scored.malignant]
    missed = table[table["malignant"]].nsmallest(_WORST_OF_EACH_KIND, "probability")
    return pd.concat([missed, table[~table["malignant"]].nlargest(_WORST_OF_EACH_KIND, "probability")])
