"""Deep Profiler's network and its two losses (Lou et al. 2019)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from radlore.nets.cox import cox_loss
from radlore.nets.layers import Convolution, Network, NormalisedReLU

# Outcomes are far noisier than features, so the score's head learns more slowly: much like a ridge penalty.
_SLOW_SCORE = 0.15


class DeepProfilerNet(Network):
    """From a CT patch and its mask to a row of outputs: the score, then the radiomic features.

    With `conditioned`, the heads start at zero and read a standardised fingerprint. That adds no parameter,
    and after training each head is still linear in the fingerprint, but it learns in hundreds of steps.
    """

    def __init__(self, channels: Sequence[int], features: int, *, conditioned: bool = False) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for number, (before, after) in enumerate(zip((2, *channels), channels, strict=False), start=1):
            layers += [Convolution(before, after, (3, 3, 3), padded=True), NormalisedReLU(after)]
            if number in (2, 4, 6):
                layers.append(nn.MaxPool3d(2))
        self.encoder = nn.Sequential(*layers)
        self.standardise = nn.BatchNorm1d(channels[-1], affine=False) if conditioned else nn.Identity()
        self.score_gain = _SLOW_SCORE if conditioned else 1.0
        self.score = nn.Linear(channels[-1], 1)
        self.decoder = nn.Linear(channels[-1], features)
        for layer in self.modules():
            if isinstance(layer, nn.Conv3d | nn.Linear):
                silent = conditioned and isinstance(layer, nn.Linear)
                nn.init.xavier_normal_(layer.weight, gain=0 if silent else math.sqrt(2))
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def head(self, maps: Tensor) -> Tensor:
        fingerprint = self.standardise(maps.mean(dim=(2, 3, 4)))
        return torch.cat([self.score_gain * self.score(fingerprint), self.decoder(fingerprint)], dim=1)


@dataclass(frozen=True, eq=False)
class MultiTaskLoss:
    """Algorithm 2 for any rows of a cohort. A feature that a lesion lacks is NaN, and is not counted."""

    time: Tensor
    event: Tensor
    stratum: Tensor
    features: Tensor
    cox_weight: float
    feature_weight: float
    per_event: bool

    def __call__(self, outputs: Tensor, rows: NDArray) -> dict[str, Tensor]:
        time, event, stratum, target = (values[rows] for values in (self.time, self.event, self.stratum, self.features))
        cox = cox_loss(outputs[:, 0], time, event, stratum)
        if self.per_event:
            cox = cox / event.sum().clamp(min=1)
        known = target.isfinite()
        features = ((outputs[:, 1:] - target.nan_to_num()) ** 2 * known).sum() / known.sum().clamp(min=1)
        return {"cox": cox, "features": features, "total": self.cox_weight * cox + self.feature_weight * features}
