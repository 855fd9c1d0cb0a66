"""The second stage: calibrate both parts, fuse them, recalibrate, and call."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import expit

from radlore.core.settings import Settings
from radlore.models.nodes.settings import Calling
from radlore.stats.calibration import Calibration, threshold_for_sensitivity
from radlore.stats.classification import auc
from radlore.stats.evidence import evidential_reasoning

_FEWEST_SMALL_POSITIVES = 3
_NODES_FOR_HALF_TRUST = 5


class Fusion(Settings):
    """Takes `parts`: a row per node of the SVM's and the CNN's log odds."""

    radiomics: Calibration
    cnn: Calibration
    radiomics_weight: float = Field(ge=0, le=1)
    fused: Calibration
    threshold: float = Field(ge=0, le=1)

    @classmethod
    def fit(cls, parts: NDArray, malignant: NDArray, small: NDArray, calling: Calling) -> Fusion:
        """`parts` must come from nodes that neither the search nor the gradients saw."""
        radiomics, cnn = (Calibration.adjusting(part, malignant) for part in parts.T)
        weight = _radiomics_weight(parts, malignant, calling)
        log_odds = _fuse(radiomics(parts[:, 0]), cnn(parts[:, 1]), weight)
        fused = Calibration.adjusting(log_odds, malignant)
        threshold = choose_threshold(expit(fused(log_odds)), malignant, small, calling)
        return cls(radiomics=radiomics, cnn=cnn, radiomics_weight=weight, fused=fused, threshold=threshold)

    def __call__(self, parts: NDArray) -> pd.DataFrame:
        radiomics, cnn = self.radiomics(parts[:, 0]), self.cnn(parts[:, 1])
        probability = expit(self.fused(_fuse(radiomics, cnn, self.radiomics_weight)))
        return pd.DataFrame(
            {
                "probability": probability,
                "call": np.where(probability >= self.threshold, "malignant", "benign"),
                "p_radiomics": expit(radiomics),
                "p_cnn": expit(cnn),
                "threshold": self.threshold,
            }
        )


def choose_threshold(probability: NDArray, malignant: NDArray, small: NDArray, calling: Calling) -> float:
    """On the nodes under the size limit, or on all when too few of those are malignant."""
    rows = small if (small & malignant).sum() >= _FEWEST_SMALL_POSITIVES else slice(None)
    return threshold_for_sensitivity(probability[rows], malignant[rows], calling.sensitivity)


def _radiomics_weight(parts: NDArray, malignant: NDArray, calling: Calling) -> float:
    merit = np.array([auc(part, malignant)(np.ones((1, len(part))))[0] for part in parts.T])
    merit = np.maximum(merit - (0.5 if calling.weights == "auc-above-chance" else 0), 0.05)
    share = float(merit[0] / merit.sum())
    if calling.weights == "auc":
        return share
    # An AUC on a handful of nodes is mostly luck, so it moves the weights only part of the way from equal.
    rarer = int(min(malignant.sum(), (~malignant).sum()))
    return 0.5 + (share - 0.5) * rarer / (rarer + _NODES_FOR_HALF_TRUST)


def _fuse(radiomics: NDArray, cnn: NDArray, radiomics_weight: float) -> NDArray:
    beliefs = expit(np.stack([radiomics, cnn], axis=1).clip(-15, 15)[..., None] * [-1, 1])
    benign, malignant = evidential_reasoning(beliefs, [radiomics_weight, 1 - radiomics_weight]).T
    return np.log(malignant / benign)
