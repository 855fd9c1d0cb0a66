"""The second stage: from the image score, and any covariates, to absolute risk and a risk group."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from radlore.core.covariates import Clinical, Covariate
from radlore.core.horizons import label
from radlore.core.splits import Split
from radlore.core.survival import Survival
from radlore.models import store
from radlore.models.baselines import COVARIATE_SD, Baselines, Evidence
from radlore.models.linear import HazardModel, fit_hazards, per_deviation
from radlore.stats.regression import known_mean

# The image score is already a log hazard ratio, so its coefficient has a prior about 1. A fold has spent its
# hold-out on that scale once, and lets it move less.
_SCORE_SD_POOLED, _SCORE_SD_IN_FOLD = 0.5, 0.25
_LEAST_SLOPE = 0.02


@dataclass(frozen=True, eq=False)
class RiskStage:
    """`image` takes the image score alone, and `model` that and the covariates, if there are any."""

    image: HazardModel
    model: HazardModel
    high_above: NDArray
    baselines: Baselines[HazardModel]

    @classmethod
    def pooled(cls, score: NDArray, evidence: Evidence, outcome: Survival) -> RiskStage:
        """From out-of-fold scores."""
        columns, sd = np.c_[score, evidence.clinical], per_deviation(evidence.clinical, COVARIATE_SD)
        image = _rising(columns[:, :1], outcome, evidence.strata, [1], [_SCORE_SD_POOLED])
        model = _rising(columns, outcome, evidence.strata, np.r_[1, 0 * sd], np.r_[_SCORE_SD_POOLED, sd])
        return cls(image, model, np.median(_score(model, columns), keepdims=True), _baselines(evidence, outcome))

    @classmethod
    def of_fold(cls, score: NDArray, evidence: Evidence, outcome: Survival, split: Split) -> RiskStage:
        """From a fold's scores, which are honest on its inner hold-out alone.

        That is too small to learn covariates or a baseline from. So their coefficients start from the training
        patients' clinical model, and the baseline is matched to the incidence among all who are not tested.
        """
        columns, known, held = np.c_[score, evidence.clinical], split.development, split.validation
        mean, sd = np.ones(1), np.full(1, _SCORE_SD_IN_FOLD)
        if evidence.clinical.shape[1]:
            clinical = _baselines(evidence[split.train], outcome[split.train]).models["clinical"]
            mean, sd = np.r_[mean, clinical.coefficients[1:]], np.r_[sd, clinical.errors[1:]]

        def fit(k: int) -> HazardModel:
            line = _rising(
                columns[held, :k], outcome[held], evidence.strata[held], mean[:k], sd[:k], columns[known, :k]
            )
            return line.matched_to(columns[known, :k], outcome[known])

        image, model = fit(1), fit(len(mean))
        middle = np.median(_score(model, columns[known]), keepdims=True)
        return cls(image, model, middle, _baselines(evidence[known], outcome[known]))

    @property
    def longest_follow_up(self) -> float:
        return float(self.model.times[-1])

    def table(self, by_fold: NDArray, clinical: NDArray, horizons: Sequence[float]) -> pd.DataFrame:
        """The results of `predict`, from image scores as (lesions, folds)."""
        image = by_fold.mean(axis=1)
        columns, joined = np.c_[image, clinical], clinical.shape[1] > 0
        score, risks = _score(self.model, columns), self.model.risks(columns, horizons)
        return pd.DataFrame(
            {
                "score": score,
                **{f"risk_{label(horizon)}": risk for horizon, risk in zip(horizons, risks.T, strict=True)},
                "risk_group": np.where(score > self.high_above, "high", "low"),
                "spread": pd.DataFrame(by_fold).std(axis=1) * (self.model.coefficients[0] if joined else 1),
                **({"image_score": image} if joined else {}),
            }
        )

    def forecasts(
        self, image: NDArray, evidence: Evidence, horizons: Sequence[float]
    ) -> dict[str, tuple[NDArray, NDArray]]:
        """The scores and risks of the model and its rivals. Volume needs no fit to rank, and so gets none."""
        columns = np.c_[image, evidence.clinical]
        found = {"model": (_score(self.model, columns), self.model.risks(columns, horizons))}
        if evidence.clinical.shape[1]:
            found["image"] = image, self.image.risks(columns[:, :1], horizons)
        for name, (model, own) in self.baselines.applied(evidence).items():
            found[name] = evidence.volume_mm3 if name == "volume" else model.score(own), model.risks(own, horizons)
        return found

    def equation(self, covariates: Sequence[Covariate], horizons: Sequence[float]) -> dict[str, Any]:
        """All that a reader needs to get from an image score to a risk."""
        terms = [f"{c.name}: {level}" if level else c.name for c in covariates for level in c.levels or [""]]
        typical = self.model.risks(self.model.mean[None], horizons)[0]
        return {
            "terms": list(zip(["image score", *terms], self.model.coefficients, self.model.mean, strict=True)),
            "typical_risks": dict(zip(horizons, typical, strict=True)),
            "high_above": float(self.high_above[0]),
        }

    def arrays(self) -> dict[str, NDArray]:
        lines = store.nested("image", vars(self.image)) | store.nested("risk", vars(self.model))
        return lines | {"high_above": self.high_above} | store.nested("baselines", self.baselines.arrays())

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray]) -> RiskStage:
        image, model = (HazardModel(**store.under(name, arrays)) for name in ("image", "risk"))
        baselines = Baselines.from_arrays(store.under("baselines", arrays), HazardModel)
        return cls(image, model, arrays["high_above"], baselines)


def gap_notes(clinical: Clinical, row: int) -> list[str]:
    return [f"Its {name!r} is not given, and counts as the training average." for name in clinical.gaps(row)]


def _score(model: HazardModel, columns: NDArray) -> NDArray:
    """Without covariates, the image score as it is."""
    return columns[:, 0] if columns.shape[1] == 1 else model.score(columns)


def _rising(
    columns: NDArray, outcome: Survival, strata: NDArray, mean: ArrayLike, sd: ArrayLike, typical: NDArray | None = None
) -> HazardModel:
    """A fit in which risk rises with the image score, however little. `typical` rows set what a gap counts as."""
    fit = partial(fit_hazards, columns, outcome, strata, mean=known_mean(columns if typical is None else typical))
    if (model := fit([sd], mean)).coefficients[0] >= _LEAST_SLOPE:
        return model
    return fit([np.r_[0, np.asarray(sd)[1:]]], np.r_[_LEAST_SLOPE, np.asarray(mean)[1:]])


def _baselines(evidence: Evidence, outcome: Survival) -> Baselines[HazardModel]:
    return Baselines.fit(evidence, lambda columns, priors: fit_hazards(columns, outcome, evidence.strata, priors))
