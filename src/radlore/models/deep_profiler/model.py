"""A fitted Deep Profiler: the ensemble of its folds' networks."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat
from torch import nn

from radlore.core.cohort import Cohort
from radlore.core.settings import Settings
from radlore.core.validation import Validation
from radlore.io.lesions import map_lesions, outcome_table
from radlore.io.scans import Scans
from radlore.io.tables import CohortSource, read_cohort
from radlore.models import store
from radlore.models.contract import Explainer, Saliency, with_training_noted
from radlore.models.deep_profiler.settings import OutcomeSettings
from radlore.models.patching import Channel, make_patch, patch_set
from radlore.models.protocols import Mix
from radlore.nets import inference
from radlore.nets.deep_profiler import DeepProfilerNet
from radlore.nets.devices import choose_device, computing
from radlore.runtime.progress import track

CHANNELS: tuple[Channel, ...] = ("ct", "mask")


class FoldScale(Settings):
    """What one fold chose, and the line that turns its network's output into a log hazard ratio."""

    offset: float
    slope: PositiveFloat
    feature_weight: float
    epochs: dict[str, int]

    def score(self, output: NDArray) -> NDArray:
        return (output - self.offset) * self.slope


class Description(Settings):
    """The content of model.json."""

    columns: dict[str, str | None]
    time_unit: str
    seed: int
    settings: OutcomeSettings
    feature_names: tuple[str, ...]
    folds: tuple[FoldScale, ...] = Field(min_length=1)
    high_risk_above: float
    protocols: Mix
    fingerprints: tuple[str, ...]


def risk_group(score: NDArray, high_above: float) -> NDArray:
    return np.where(score > high_above, "high", "low")


@dataclass(frozen=True, eq=False)
class DeepProfilerModel:
    """Made by `DeepProfiler.fit` or `load_model`. `validation` is None once a model has been saved and loaded."""

    KIND: ClassVar[str] = "deep-profiler"

    description: Description = field(repr=False)
    arrays: dict[str, NDArray] = field(repr=False)
    validation: Validation | None = field(default=None, repr=False)

    def predict(self, cohort: CohortSource, *, device: str | None = None, jobs: int | None = None) -> pd.DataFrame:
        """A row per lesion: `score` (log hazard ratio), `risk_group`, and the folds' standard deviation, `spread`."""
        cohort, networks = read_cohort(cohort), self._networks(choose_device(device))
        cohort.require("ct")
        settings = self.description.settings.patch
        work = partial(make_patch, settings=settings, channels=CHANNELS)
        outcomes = map_lesions(work, cohort.lesions, jobs=jobs, description="Reading scans")
        usable = {i: outcome.value for i, outcome in enumerate(outcomes) if outcome.value}
        patches = patch_set(list(usable.values()), settings)
        by_fold = pd.DataFrame(np.nan, index=list(usable), columns=range(len(networks)))
        with computing(jobs), track("Scoring", len(usable)) as advance:
            for row in range(len(usable)):
                by_fold.iloc[row] = [
                    fold.score(inference.outputs(network, patches, np.array([row]))[0, 0])
                    for fold, network in zip(self.description.folds, networks, strict=True)
                ]
                advance(1)
        score = by_fold.mean(axis=1)
        group = risk_group(score.to_numpy(), self.description.high_risk_above)
        values = pd.DataFrame({"score": score, "risk_group": group, "spread": by_fold.std(axis=1)})
        return outcome_table(
            with_training_noted(
                outcomes, lambda patch: patch, self.description.fingerprints, self.description.protocols
            ),
            values,
        )

    def explainer(self, cohort: Cohort, device: torch.device) -> Explainer:
        cohort.require("ct")
        settings, networks = self.description.settings.patch, self._networks(device)

        def explain(scans: Scans) -> Saliency:
            patch = make_patch(scans, settings, CHANNELS)
            gradients = [
                fold.slope * inference.saliency(network, patch_set([patch], settings), 0)[0]
                for fold, network in zip(self.description.folds, networks, strict=True)
            ]
            return Saliency(patch.grid, {"ct": np.mean(gradients, axis=0)})

        return Explainer(explain, {})

    def network(self, fold: int, checkpoint: Literal["cox", "total"] = "cox", device: str = "cpu") -> nn.Module:
        """The PyTorch network of a fold (from 1), at its best validation Cox loss or total loss."""
        settings, features = self.description.settings, len(self.description.feature_names)
        build = partial(DeepProfilerNet, settings.channels, features, conditioned=settings.conditioned_heads)
        return inference.restored(build, store.under(f"fold{fold}/{checkpoint}", self.arrays), torch.device(device))

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        store.save(Path(folder), self.KIND, self.description, self.arrays, overwrite)

    @classmethod
    def from_stored(cls, description: Any, arrays: dict[str, NDArray]) -> DeepProfilerModel:
        model = cls(Description.model_validate(description), arrays)
        model._networks(torch.device("cpu"))  # fails now if the weights do not fit the description
        return model

    def _networks(self, device: torch.device) -> list[nn.Module]:
        checkpoint = self.description.settings.checkpoint
        return [self.network(i + 1, checkpoint, str(device)) for i in range(len(self.description.folds))]
