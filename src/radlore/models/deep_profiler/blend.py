"""One fold's image score: its network's output and a ridge regression on the radiomic features, joined."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.splits import Split
from radlore.core.survival import Survival
from radlore.models import store
from radlore.models.baselines import feature_priors
from radlore.models.linear import Line, fit_hazards
from radlore.nets.cox import cox_loss
from radlore.search.svm import Scaling

# The prior for the log hazard ratio per standard deviation of a score: gamma, of shape 2 and this mean.
_PRIOR_MEAN_SLOPE = 0.5


@dataclass(frozen=True, eq=False)
class Blend:
    """`line` takes the network's output, then the scaled features, to a log hazard ratio."""

    scaling: Scaling
    line: Line

    @classmethod
    def fit(
        cls, output: NDArray, features: NDArray, outcome: Survival, strata: NDArray, split: Split, share: float
    ) -> Blend:
        """Each part is standardised on the training patients, and the features' has this `share` of their sum.

        A Cox score has no scale of its own, so the sum gets one from the inner hold-out.
        """
        known, held = split.train, split.validation
        if not output[known].std() > 0:
            raise DataError("The network gives every patient the same score. Check that follow-up times differ.")
        scaling = Scaling.fit(features[known])
        columns = np.c_[output, scaling(features)]
        ridge = fit_hazards(columns[known, 1:], outcome[known].cause_specific(), strata[known], feature_priors(scaling))
        weights = (1 - share) / output[known].std(), share / (ridge.score(columns[known, 1:]).std() or 1)
        line = Line(np.r_[output[known].mean(), ridge.mean], np.r_[weights[0], weights[1] * ridge.coefficients])
        spread = line.score(columns[known]).std()
        slope = shrunken_slope(line.score(columns[held]) / spread, outcome[held], strata[held]) / spread
        return cls(scaling, replace(line, coefficients=slope * line.coefficients))

    @property
    def network_slope(self) -> float:
        return float(self.line.coefficients[0])

    def score(self, output: NDArray, features: NDArray) -> NDArray:
        return self.line.score(np.c_[output, self.scaling(features)])

    def arrays(self) -> dict[str, NDArray]:
        return store.nested("scaling", vars(self.scaling)) | store.nested("line", vars(self.line))

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray]) -> Blend:
        return cls(Scaling(**store.under("scaling", arrays)), Line(**store.under("line", arrays)))


def shrunken_slope(standard_score: NDArray, outcome: Survival, strata: NDArray) -> float:
    """The posterior mean of the score's Cox coefficient: always positive, and near the prior on few events."""
    slopes = torch.linspace(0.01, 4, 400, dtype=torch.float64)
    known = map(torch.tensor, (outcome.time, outcome.event, np.unique(strata, return_inverse=True)[1]))
    log_prior = slopes.log() - 2 * slopes / _PRIOR_MEAN_SLOPE
    posterior = (log_prior - cox_loss(slopes[:, None] * torch.tensor(standard_score), *known)).softmax(0)
    return float(posterior @ slopes)
