"""Training one fold, from its own training and validation patients alone."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from radlore.core.errors import DataError
from radlore.core.splits import Split
from radlore.models import store
from radlore.models.deep_profiler.data import OutcomeData
from radlore.models.deep_profiler.model import FoldScale
from radlore.models.deep_profiler.risk import RiskStage
from radlore.models.deep_profiler.settings import OutcomeSettings
from radlore.models.patching import patch_set
from radlore.nets import inference
from radlore.nets.cox import cox_loss
from radlore.nets.deep_profiler import DeepProfilerNet, MultiTaskLoss
from radlore.nets.training import train

# The prior for the log hazard ratio per standard deviation of a score: gamma, of shape 2 and this mean.
_PRIOR_MEAN_SLOPE = 0.5
_MOST_DEVIATIONS = 5.0


@dataclass(frozen=True, eq=False)
class FittedFold:
    """`held_out` has a row per test lesion, indexed like the usable lesions."""

    scale: FoldScale
    stage: RiskStage
    arrays: dict[str, NDArray]
    history: pd.DataFrame
    held_out: pd.DataFrame


def fit_fold(
    data: OutcomeData,
    split: Split,
    settings: OutcomeSettings,
    rng: np.random.Generator,
    device: torch.device,
    advance: Callable[[float], None],
) -> FittedFold:
    known = data.features.iloc[split.train]
    mean, deviation = known.mean(), known.std().where(known.nunique() > 1)
    # One extreme lesion must not decide a feature's loss.
    targets = ((data.features - mean) / deviation).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS).to_numpy()
    loss = MultiTaskLoss(
        time=torch.tensor(data.survival.time),
        event=torch.tensor(data.survival.event),
        stratum=torch.tensor(np.unique(data.centres, return_inverse=True)[1]),
        features=torch.tensor(targets, dtype=torch.float32),
        cox_weight=settings.cox_weight,
        feature_weight=0,
        per_event=settings.cox_per_event,
    )
    patches = patch_set(data.patches, settings.patch)
    build = partial(DeepProfilerNet, settings.channels, targets.shape[1], conditioned=settings.conditioned_heads)
    attempt = partial(train, build, patches, split=split, how=settings.training, device=device, advance=advance)
    # Every weight gets the same start and the same batches, so that they are compared in pairs.
    tried = [(w, attempt(replace(loss, feature_weight=w), rng=deepcopy(rng))) for w in settings.feature_weights]
    weight, trained = min(tried, key=lambda pair: pair[1].best["cox"].validation_loss)

    network = inference.restored(build, trained.best[settings.checkpoint].weights, device)
    outputs = inference.outputs(network, patches, np.arange(len(targets)))
    raw, kept = outputs[:, 0], {name: trained.best[name] for name in ("cox", "total")}
    offset, spread = raw[split.train].mean(), raw[split.train].std()
    if not spread > 0:
        raise DataError("The network gives every patient the same score. Check that follow-up times differ.")
    slope = shrunken_slope((raw[split.validation] - offset) / spread, loss, split.validation) / spread
    scale = FoldScale(offset=offset, slope=slope, feature_weight=weight, epochs={n: c.epoch for n, c in kept.items()})

    score = scale.score(raw)
    stage = RiskStage.of_fold(score, data.evidence(data.features.to_numpy()), data.survival, split)
    held_out = pd.DataFrame(
        {
            "score": score,
            "feature_error": np.nansum((outputs[:, 1:] - targets) ** 2, axis=1),
            "feature_variance": np.nansum(targets**2, axis=1),
        }
    )
    arrays = {"feature_mean": mean.to_numpy(), "feature_sd": deviation.to_numpy()}
    for name, checkpoint in kept.items():
        arrays |= store.nested(name, checkpoint.weights)
    history = pd.DataFrame(trained.history)
    history["kept"] = history["epoch"] == scale.epochs[settings.checkpoint]
    return FittedFold(scale, stage, arrays, history, held_out.iloc[split.test])


def shrunken_slope(standard_score: NDArray, loss: MultiTaskLoss, rows: NDArray) -> float:
    """The posterior mean of the score's Cox coefficient: always positive, and near the prior on few events."""
    slopes = torch.linspace(0.01, 4, 400, dtype=torch.float64)
    scores = slopes[:, None] * torch.tensor(standard_score)
    log_prior = slopes.log() - 2 * slopes / _PRIOR_MEAN_SLOPE
    posterior = (log_prior - cox_loss(scores, loss.time[rows], loss.event[rows], loss.stratum[rows])).softmax(0)
    return float(posterior @ slopes)
