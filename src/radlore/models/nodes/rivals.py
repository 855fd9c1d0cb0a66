"""What the fusion is compared with: its two parts, and the baselines. Each calls nodes by the same rule."""

from collections.abc import Mapping, Sequence

import pandas as pd
from numpy.typing import NDArray

from radlore.assessment.nodes import RIVALS
from radlore.models.baselines import Baselines, Evidence
from radlore.models.linear import OddsModel, fit_odds
from radlore.models.nodes.data import NodeData
from radlore.models.nodes.fusion import choose_threshold
from radlore.models.nodes.settings import Calling

# "radiomics" is taken, by the SVM.
_COLUMNS = {"volume": "p_size", "clinical": "p_clinical", "radiomics": "p_logistic"}


def fit(data: NodeData, rows: NDArray, features: Sequence[str]) -> Baselines[OddsModel]:
    return Baselines.fit(
        data.evidence_of(rows, features), lambda columns, priors: fit_odds(columns, data.malignant[rows], priors)
    )


def beside(table: pd.DataFrame, baselines: Baselines[OddsModel], evidence: Evidence) -> pd.DataFrame:
    """With each baseline's probability."""
    return table.assign(**{_COLUMNS[name]: m.probability(x) for name, (m, x) in baselines.applied(evidence).items()})


def thresholds(table: pd.DataFrame, malignant: NDArray, small: NDArray, calling: Calling) -> dict[str, float]:
    return {name: choose_threshold(p, malignant, small, calling) for name, p in _probabilities(table).items()}


def called(table: pd.DataFrame, thresholds: Mapping[str, float]) -> pd.DataFrame:
    return table.assign(**{f"{name}_calls": p >= thresholds[name] for name, p in _probabilities(table).items()})


def _probabilities(table: pd.DataFrame) -> dict[str, NDArray]:
    return {name: table[f"p_{name}"].to_numpy(float) for name in RIVALS if f"p_{name}" in table}
