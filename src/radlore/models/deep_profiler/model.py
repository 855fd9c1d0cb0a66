"""A fitted Deep Profiler: the ensemble of its folds' networks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from radlore.core.cohort import Cohort
from radlore.core.covariates import Clinical
from radlore.core.follow_up import DAYS_PER_UNIT
from radlore.core.horizons import Horizons, read_horizons, require_within
from radlore.core.settings import Settings
from radlore.core.validation import Validation
from radlore.io.lesions import Outcome, outcome_table
from radlore.io.scans import Scans
from radlore.io.tables import CohortSource, read_cohort
from radlore.models import intake, store
from radlore.models.baselines import Evidence, feature_matrix
from radlore.models.contract import Explainer, Saliency
from radlore.models.deep_profiler.blend import Blend
from radlore.models.deep_profiler.lesion import CHANNELS, read_scans
from radlore.models.deep_profiler.risk import RiskStage, gap_notes
from radlore.models.deep_profiler.settings import OutcomeSettings
from radlore.models.fitting import computing, patch_set
from radlore.models.patching import Patch, make_patch
from radlore.models.record import Record, flags
from radlore.nets import inference
from radlore.nets.deep_profiler import DeepProfilerNet
from radlore.nets.devices import choose_device
from radlore.nets.layers import Network
from radlore.radiomics.formulas import Features
from radlore.runtime.progress import track

_SCORED_AT_ONCE = 32


class Chosen(Settings):
    """By one fold, on its inner hold-out."""

    feature_weight: float
    epochs: dict[str, int]


class Description(Record):
    """The content of model.json."""

    time_unit: str
    horizons: tuple[PositiveFloat, ...] = Field(min_length=1)
    settings: OutcomeSettings
    feature_names: tuple[str, ...] = Field(max_length=200_000)
    folds: tuple[Chosen, ...] = Field(min_length=1, max_length=intake.MOST_FOLDS)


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
        clinical, refused = Clinical.read(cohort, self.description.covariates)
        outcomes = read_scans(cohort, refused, self.description.settings, jobs)
        outcomes = intake.noted(outcomes, {i: gap_notes(clinical, i) for i, o in enumerate(outcomes) if o.value})
        with computing(jobs):
            return self.results(outcomes, clinical, times, where)

    def horizons(self, given: Horizons) -> tuple[float, ...]:
        horizons = read_horizons(given) or self.description.horizons
        require_within(horizons, self.stage.longest_follow_up, self.description.time_unit)
        return horizons

    def results(
        self,
        outcomes: Sequence[Outcome],
        clinical: Clinical,
        horizons: Sequence[float],
        device: torch.device,
    ) -> pd.DataFrame:
        """The table of `predict`, for lesions that have been read."""
        read = {i: outcome.value for i, outcome in enumerate(outcomes) if outcome.value}
        rows, patches = np.array(list(read), dtype=int), {i: patch for i, (patch, _) in read.items()}
        by_fold = self._image_scores(list(read.values()), device)
        measures = {i: patch.measures | clinical.numbers(i) for i, patch in patches.items()}
        values = self.stage.table(by_fold, clinical[rows].matrix, horizons).set_axis(rows)
        values["outside_training"] = [flags(own, self.description.ranges) for own in measures.values()]
        return outcome_table(intake.noted(outcomes, self.description.caveats(patches, measures)), values)

    def explainer(self, cohort: Cohort, device: torch.device) -> Explainer:
        cohort.require("ct")
        settings, networks = self.description.settings.patch, self._networks(device)

        def explain(scans: Scans) -> Saliency:
            patch = make_patch(scans, settings, CHANNELS)
            gradients = inference.saliency(networks, patch_set([patch], settings), 0)[:, 0]
            slopes = np.array([blend.network_slope for blend in self._blends()])
            return Saliency(patch.grid, {"ct": (slopes[:, None, None, None] * gradients).mean(axis=0)})

        return Explainer(explain, {})

    def network(self, fold: int, checkpoint: Literal["cox", "total"] = "cox", device: str = "cpu") -> Network:
        """The PyTorch network of a fold (from 1), at its best validation Cox loss or total loss."""
        settings, features = self.description.settings, len(self.description.feature_names)
        build = partial(DeepProfilerNet, settings.channels, features, conditioned=settings.conditioned_heads)
        return inference.restored(build, self.weights(fold, checkpoint), torch.device(device))

    def weights(self, fold: int, checkpoint: Literal["cox", "total"] | None = None) -> inference.Weights:
        """By default, those that predict."""
        return store.under(f"fold{fold}/{checkpoint or self.description.settings.checkpoint}", self.arrays)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        store.save(Path(folder), self.KIND, self.description, self.arrays | self.stage.arrays(), overwrite)

    @classmethod
    def from_stored(cls, description: Any, arrays: dict[str, NDArray]) -> DeepProfilerModel:
        folds = {name: array for name, array in arrays.items() if name.startswith("fold")}
        model = cls(Description.model_validate(description), folds, RiskStage.from_arrays(arrays))
        model._try_out()
        return model

    def _try_out(self) -> None:
        """Fails now, rather than on a patient, if the arrays do not fit the description."""
        known = self.description
        blank, zero = Evidence.blank(known.covariates, len(known.feature_names)), np.zeros(1)
        for fold, blend in enumerate(self._blends(), start=1):
            self.network(fold, known.settings.checkpoint)
            store.require_numbers(*self.weights(fold).values(), blend.score(zero, blank.features).item())
        self.stage.table(zero[None], blank.clinical, known.horizons)
        forecasts = self.stage.forecasts(zero, blank, known.horizons)
        store.require_numbers(*self.stage.arrays().values(), *forecasts["model"], DAYS_PER_UNIT[known.time_unit])

    def _image_scores(self, read: Sequence[tuple[Patch, Features]], device: torch.device) -> NDArray:
        """As (lesions, folds)."""
        networks, blends, names = self._networks(device), self._blends(), self.description.feature_names
        inputs = patch_set([patch for patch, _ in read], self.description.settings.patch)
        scores = np.empty((len(read), len(networks)))
        with track("Scoring", len(read)) as advance:
            for first in range(0, len(read), _SCORED_AT_ONCE):
                rows = np.arange(first, min(first + _SCORED_AT_ONCE, len(read)))
                features = feature_matrix([own for _, own in read[first : first + _SCORED_AT_ONCE]], names)
                for k, (blend, network) in enumerate(zip(blends, networks, strict=True)):
                    scores[rows, k] = blend.score(inference.outputs(network, inputs, rows)[:, 0], features)
                advance(len(rows))
        return scores

    def _blends(self) -> list[Blend]:
        folds = range(1, len(self.description.folds) + 1)
        return [Blend.from_arrays(store.under(f"fold{fold}/blend", self.arrays)) for fold in folds]

    def _networks(self, device: torch.device) -> list[Network]:
        checkpoint = self.description.settings.checkpoint
        return [
            inference.frozen(self.network(i + 1, checkpoint, str(device))) for i in range(len(self.description.folds))
        ]
