"""Training one fold, from its own training and validation patients alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from radlore.core.splits import Split
from radlore.models import fitting, store
from radlore.models.deep_profiler.blend import Blend
from radlore.models.deep_profiler.data import OutcomeData
from radlore.models.deep_profiler.model import Chosen
from radlore.models.deep_profiler.risk import RiskStage
from radlore.models.deep_profiler.settings import OutcomeSettings
from radlore.models.origin import fine_tuning
from radlore.nets import inference
from radlore.nets.deep_profiler import DeepProfilerNet, MultiTaskLoss
from radlore.nets.training import Trained
from radlore.runtime.cache import Cache
from radlore.runtime.progress import Advance

_MOST_DEVIATIONS = 5.0


@dataclass(frozen=True, eq=False)
class FittedFold:
    """`held_out` has a row per test lesion, indexed like the usable lesions."""

    chosen: Chosen
    stage: RiskStage
    arrays: dict[str, NDArray]
    history: pd.DataFrame
    held_out: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Fold:
    split: Split
    seed: int
    start: inference.Weights | None


def fit_fold(
    data: OutcomeData,
    settings: OutcomeSettings,
    device: torch.device,
    jobs: int | None,
    cache: Cache,
    advance: Advance,
    fold: Fold,
) -> FittedFold:
    with fitting.computing(jobs):
        return _fit(data, settings, fold, device, partial(fitting.trained, device=device, cache=cache, advance=advance))


def _fit(
    data: OutcomeData, settings: OutcomeSettings, fold: Fold, device: torch.device, train: Callable[..., Trained]
) -> FittedFold:
    split, features = fold.split, pd.concat([data.features, data.unlabelled.features])
    known = features.iloc[np.r_[split.train, split.unlabelled]]
    mean, deviation = known.mean(), known.std().where(known.nunique() > 1)
    # One extreme lesion must not decide a feature's loss.
    targets = ((features - mean) / deviation).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS).to_numpy()
    loss = _loss(data, targets, settings)
    patches = fitting.patch_set([*data.patches, *data.unlabelled.patches], settings.patch)
    build = partial(DeepProfilerNet, settings.channels, targets.shape[1], conditioned=settings.conditioned_heads)
    how = settings.training if fold.start is None else fine_tuning(settings.training, settings.fine_tuning_rate)
    # Every weight gets the same start and the same batches, so that they are compared in pairs.
    attempt = partial(train, build, patches, split=split, how=how, start=fold.start, seed=fold.seed)
    tried = [(w, attempt(replace(loss, feature_weight=w))) for w in settings.feature_weights]
    weight, trained = min(tried, key=lambda pair: pair[1].best["cox"].validation_loss)

    network = inference.frozen(inference.restored(build, trained.best[settings.checkpoint].weights, device))
    targets = targets[: len(data.patches)]
    outputs = inference.outputs(network, patches, np.arange(len(targets)))
    raw, kept = outputs[:, 0], {name: trained.best[name] for name in ("cox", "total")}
    chosen, measured = (
        Chosen(feature_weight=weight, epochs={n: c.epoch for n, c in kept.items()}),
        data.features.to_numpy(),
    )
    blend = Blend.fit(raw, measured, data.survival, data.centres, split, settings.radiomics_share)

    score = blend.score(raw, measured)
    stage = RiskStage.of_fold(score, data.evidence(measured), data.survival, split)
    held_out = pd.DataFrame(
        {
            "score": score,
            "feature_error": np.nansum((outputs[:, 1:] - targets) ** 2, axis=1),
            "feature_variance": np.nansum(targets**2, axis=1),
        }
    )
    arrays = {"feature_mean": mean.to_numpy(), "feature_sd": deviation.to_numpy()} | store.nested(
        "blend", blend.arrays()
    )
    for name, checkpoint in kept.items():
        arrays |= store.nested(name, checkpoint.weights)
    history = pd.DataFrame(trained.history)
    history["kept"] = history["epoch"] == chosen.epochs[settings.checkpoint]
    return FittedFold(chosen, stage, arrays, history, held_out.iloc[split.test])


def _loss(data: OutcomeData, targets: NDArray, settings: OutcomeSettings) -> MultiTaskLoss:
    """The lesions without follow-up form a stratum with no event, and so are in no risk set."""
    after = (0, len(data.unlabelled.patches))
    return MultiTaskLoss(
        time=torch.tensor(np.pad(data.survival.time, after)),
        event=torch.tensor(np.pad(data.survival.event, after)),
        stratum=torch.tensor(np.pad(np.unique(data.centres, return_inverse=True)[1], after, constant_values=-1)),
        features=torch.tensor(targets, dtype=torch.float32),
        cox_weight=settings.cox_weight,
        feature_weight=0,
        per_event=settings.cox_per_event,
    )
