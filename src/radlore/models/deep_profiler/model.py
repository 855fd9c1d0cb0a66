"""A fitted Deep Profiler: the ensemble of its folds' networks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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
from radlore.core.covariates import Clinical
from radlore.core.horizons import Horizons, read_horizons, require_within
from radlore.core.settings import Settings
from radlore.core.validation import Validation
from radlore.io.lesions import Outcome, map_lesions, outcome_table
from radlore.io.scans import Scans
from radlore.io.tables import CohortSource, read_cohort
from radlore.models import intake, store
from radlore.models.contract import Explainer, Saliency
from radlore.models.deep_profiler.risk import RiskStage, gap_notes
from radlore.models.deep_profiler.settings import OutcomeSettings
from radlore.models.patching import Channel, Patch, make_patch, patch_set
from radlore.models.record import Record, flags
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


class Description(Record):
    """The content of model.json."""

    time_unit: str
    horizons: tuple[PositiveFloat, ...] = Field(min_length=1)
    settings: OutcomeSettings
    feature_names: tuple[str, ...]
    folds: tuple[FoldScale, ...] = Field(min_length=1)


@dataclass(frozen=True, eq=False)
class DeepProfilerModel:
    """Made by `DeepProfiler.fit` or `load_model`. `validation` is None once a model has been saved and loaded."""

    KIND: ClassVar[str] = "deep-profiler"

    description: Description = field(repr=False)
    arrays: dict[str, NDArray] = field(repr=False)
    stage: RiskStage = field(repr=False)
    validation: Validation | None = field(default=None, repr=False)

    def predict(
        self, cohort: CohortSource, *, horizons: Horizons = None, device: str | None = None, jobs: int | None = None
    ) -> pd.DataFrame:
        """A row per lesion: `score` (log hazard ratio), `risk_<horizon>`, `risk_group` and the folds' `spread`.

        `horizons`, in the model's unit of time, replace those that it was trained with.
        """
        cohort, where, times = read_cohort(cohort), choose_device(device), self.horizons(horizons)
        cohort.require("ct")
        clinical, refused = Clinical.read(cohort, self.description.covariates)
        work = partial(make_patch, settings=self.description.settings.patch, channels=CHANNELS)
        outcomes = map_lesions(work, cohort.lesions, jobs=jobs, description="Reading scans", refused=refused)
        patches = {i: outcome.value for i, outcome in enumerate(outcomes) if outcome.value}
        outcomes = intake.noted(outcomes, {i: gap_notes(clinical, i) for i in patches})
        with computing(jobs):
            return self.results(outcomes, patches, clinical, times, where)

    def horizons(self, given: Horizons) -> tuple[float, ...]:
        horizons = read_horizons(given) or self.description.horizons
        require_within(horizons, self.stage.longest_follow_up, self.description.time_unit)
        return horizons

    def results(
        self,
        outcomes: Sequence[Outcome],
        patches: Mapping[int, Patch],
        clinical: Clinical,
        horizons: Sequence[float],
        device: torch.device,
    ) -> pd.DataFrame:
        """The table of `predict`, for patches that have been read, by their position in the cohort."""
        rows, by_fold = np.array(list(patches), dtype=int), self._image_scores(list(patches.values()), device)
        measures = {i: patch.measures | clinical.numbers(i) for i, patch in patches.items()}
        values = self.stage.table(by_fold, clinical[rows].matrix, horizons).set_axis(rows)
        values["outside_training"] = [flags(own, self.description.ranges) for own in measures.values()]
        return outcome_table(intake.noted(outcomes, self.description.caveats(patches, measures)), values)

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
        store.save(Path(folder), self.KIND, self.description, self.arrays | self.stage.arrays(), overwrite)

    @classmethod
    def from_stored(cls, description: Any, arrays: dict[str, NDArray]) -> DeepProfilerModel:
        folds = {name: array for name, array in arrays.items() if name.startswith("fold")}
        model = cls(Description.model_validate(description), folds, RiskStage.from_arrays(arrays))
        model._networks(torch.device("cpu"))  # fails now if the weights do not fit the description
        return model

    def _image_scores(self, patches: Sequence[Patch], device: torch.device) -> NDArray:
        """As (lesions, folds)."""
        networks, inputs = self._networks(device), patch_set(patches, self.description.settings.patch)
        scores = np.empty((len(patches), len(networks)))
        with track("Scoring", len(patches)) as advance:
            for row in range(len(patches)):
                scores[row] = [
                    fold.score(inference.outputs(network, inputs, np.array([row]))[0, 0])
                    for fold, network in zip(self.description.folds, networks, strict=True)
                ]
                advance(1)
        return scores

    def _networks(self, device: torch.device) -> list[nn.Module]:
        checkpoint = self.description.settings.checkpoint
        return [self.network(i + 1, checkpoint, str(device)) for i in range(len(self.description.folds))]
