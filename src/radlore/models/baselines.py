"""What a model has to beat: volume, clinical covariates with volume, and a ridge regression on radiomic features."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from radlore.core.covariates import Covariate
from radlore.core.errors import DataError
from radlore.models import store
from radlore.models.linear import HazardModel, OddsModel, per_deviation
from radlore.search.svm import Scaling

Kind = TypeVar("Kind", HazardModel, OddsModel)

# Standard deviations of normal priors, on the log of a hazard ratio or an odds ratio.
COVARIATE_SD = 0.5
VOLUME_SD = 3.0
_FEATURE_SDS = np.geomspace(0.005, 0.32, 7)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the baselines see, with a row per lesion. Hazards are compared within `strata`."""

    volume_mm3: NDArray
    clinical: NDArray
    features: NDArray
    strata: NDArray

    @classmethod
    def blank(cls, covariates: Sequence[Covariate], features: int) -> Evidence:
        """Of one lesion, to try a loaded model on."""
        clinical = np.zeros((1, sum(len(covariate.levels) or 1 for covariate in covariates)))
        return cls(np.ones(1), clinical, np.zeros((1, features)), np.zeros(1))

    def __getitem__(self, rows: NDArray) -> Evidence:
        return Evidence(self.volume_mm3[rows], self.clinical[rows], self.features[rows], self.strata[rows])


@dataclass(frozen=True, eq=False)
class Baselines(Generic[Kind]):
    """`models` has "volume", "radiomics" and, where there are covariates, "clinical"."""

    scaling: Scaling
    models: dict[str, Kind]

    @classmethod
    def fit(cls, evidence: Evidence, fit: Callable[[NDArray, Sequence[NDArray]], Kind]) -> Baselines[Kind]:
        """`fit` takes the columns and the priors to choose from."""
        scaling = Scaling.fit(evidence.features)
        columns = _columns(evidence, scaling)
        volume = per_deviation(columns["volume"], VOLUME_SD)
        priors = {
            "volume": [volume],
            "clinical": [np.r_[volume, per_deviation(evidence.clinical, COVARIATE_SD)]],
            "radiomics": feature_priors(scaling),
        }
        return cls(scaling, {name: fit(columns[name], priors[name]) for name in columns})

    def applied(self, evidence: Evidence) -> dict[str, tuple[Kind, NDArray]]:
        """Each model with its columns for these lesions. Without covariates there is no "clinical"."""
        return {name: (self.models[name], own) for name, own in _columns(evidence, self.scaling).items()}

    def arrays(self) -> dict[str, NDArray]:
        arrays = store.nested("scaling", vars(self.scaling))
        for name, model in self.models.items():
            arrays |= store.nested(name, vars(model))
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray], kind: type[Kind]) -> Baselines[Kind]:
        names = ["volume", "radiomics", *(["clinical"] if "clinical/mean" in arrays else [])]
        return cls(Scaling(**store.under("scaling", arrays)), {n: kind(**store.under(n, arrays)) for n in names})


def feature_matrix(lesions: Sequence[Mapping[str, float]], names: Sequence[str]) -> NDArray:
    try:
        return np.array([[features[name] for name in names] for features in lesions]).reshape(len(lesions), len(names))
    except KeyError as error:
        raise DataError(
            f"The model needs the feature {error}, which its own settings do not give. Train it again."
        ) from None


def feature_priors(scaling: Scaling) -> list[NDArray]:
    return [np.full(len(scaling.columns), sd) for sd in _FEATURE_SDS]


def _columns(evidence: Evidence, scaling: Scaling) -> dict[str, NDArray]:
    volume = np.log(evidence.volume_mm3)[:, None]
    clinical = {"clinical": np.c_[volume, evidence.clinical]} if evidence.clinical.shape[1] else {}
    return {"volume": volume, **clinical, "radiomics": scaling(evidence.features)}
