"""The recipe that fits Deep Profiler and validates it out of fold."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from radlore.core.cohort import Cohort
from radlore.core.covariates import define_covariates
from radlore.core.follow_up import FollowUp, FollowUpColumns
from radlore.core.horizons import Horizons, read_horizons, require_within, usual_horizons
from radlore.io.settings_files import resolve
from radlore.io.tables import CohortSource, read_cohort
from radlore.models import intake, origin, store
from radlore.models.deep_profiler.data import OutcomeData, gather
from radlore.models.deep_profiler.fold import FittedFold, Fold, fit_fold
from radlore.models.deep_profiler.model import DeepProfilerModel, Description
from radlore.models.deep_profiler.risk import RiskStage
from radlore.models.deep_profiler.settings import PRESETS, OutcomeSettings
from radlore.models.deep_profiler.validation import out_of_fold
from radlore.models.sample import developed_on
from radlore.models.study import Study
from radlore.nets.devices import choose_device
from radlore.nets.steps import draw_seed
from radlore.runtime.cache import Cache
from radlore.runtime.executor import each_on_a_machine
from radlore.runtime.progress import log, track

_COLUMNS = ("time", "event", "censored", "start", "competing", "competing_time", "centre")


@dataclass(frozen=True)
class DeepProfiler:
    """Predicts time to an event from a CT and a tumour contour. Rows with no follow-up at all join the feature task.

    Args:
        time: the column of follow-up times.
        event: a column of 0 and 1, or "COLUMN=VALUE".
        censored: the values of that column that mean no event, where there are several.
        start: the column of start dates. `time` then lists columns of end dates, as in "relapse,death,last_seen";
            the first that is filled ends follow-up, and `event` may be one of them.
        dates: "day-first" or "month-first", where the dates themselves do not show it.
        competing: a competing event such as death, given like `event`. Risks are then Fine and Gray's.
        competing_time: the column of its times, where they are not those of `time`.
        covariates: clinical columns to join with the image score. "COLUMN:category" takes numbers for codes.
        horizons: the times at which risks are stated. By default 1, 2 and 3 years, as far as follow-up goes.
        centre: a column by which to stratify folds and risk sets.
        split_by: a column whose values are held out in turn, "COLUMN=VALUE" to hold out one, or a column of dates,
            to hold out the latest fifth.
        by: further columns by which to show results.
        start_from: a Deep Profiler, or its folder, whose networks are fine-tuned.
        time_unit: the unit of `time` and `horizons`.
        folds: outer folds. With 1, a fifth of the patients is held out for scoring.
        epochs: replaces the number in the settings.
        settings: a preset ("default", "paper" or "small"), a TOML file, or a value from `preset`. By default,
            those of `start_from` if that is given.
    """

    time: str
    event: str
    _: KW_ONLY
    censored: str | None = None
    start: str | None = None
    dates: str | None = None
    competing: str | None = None
    competing_time: str | None = None
    covariates: str | Sequence[str] | None = None
    horizons: Horizons = None
    centre: str | None = None
    split_by: str | None = None
    by: str | Sequence[str] | None = None
    start_from: DeepProfilerModel | str | Path | None = None
    time_unit: str = "days"
    folds: int = 5
    epochs: int | None = None
    settings: OutcomeSettings | str | Path | None = None

    def fit(
        self, cohort: CohortSource, seed: int = 0, *, device: str | None = None, jobs: int | None = None
    ) -> DeepProfilerModel:
        """Train a network per fold. The model is their ensemble, and its `validation` the out-of-fold record."""
        intake.check_run(self.folds, seed)
        source = origin.source_of(self.start_from, DeepProfilerModel, "outcome")
        settings, where, horizons = self._settings(source), choose_device(device), read_horizons(self.horizons)
        study, follow_up = self._read_table(read_cohort(cohort))
        data = gather(study, follow_up, settings, self.folds, jobs)
        excluded = intake.exclusions(data.outcomes)
        if source:
            source.description.require_unseen(data.patients, data.patches, "The model to start from")

        split_rng, interval_rng, *fold_rngs = np.random.default_rng(seed).spawn(2 + self.folds)
        splits = list(
            map(data.with_unlabelled, data.splits([data.survival.event, data.centres], self.folds, split_rng))
        )
        intake.require_cases_in_each(splits, data.groups, data.cases, "an event")
        known = data.survival[developed_on(splits)]
        require_within(horizons, known.time.max(), self.time_unit)
        horizons = horizons or usual_horizons(known, self.time_unit)
        log.info("Training %d fold(s) on %d lesions, on the %s.", len(splits), len(data.patches), where)
        starts = [source.weights(k % len(source.description.folds) + 1) if source else None for k in range(len(splits))]
        plan = [Fold(s, draw_seed(rng), start) for s, rng, start in zip(splits, fold_rngs, starts, strict=False)]
        sizes = [len(split.train) * settings.training.epochs * len(settings.feature_weights) for split in splits]
        with track("Training", sum(sizes)) as advance:
            work = partial(fit_fold, data, settings, where, jobs, Cache.chosen())
            folds = each_on_a_machine(work, plan, sizes, advance)

        extra = {row - len(data.patches) for split in splits for row in split.unlabelled.tolist()}
        description = Description(
            columns={name: getattr(self, name) for name in _COLUMNS} | {"split_by": study.partition.column},
            time_unit=self.time_unit,
            horizons=horizons,
            seed=seed,
            settings=settings,
            feature_names=tuple(data.features.columns),
            folds=tuple(fold.chosen for fold in folds),
            **data.record(
                splits,
                data.measures,
                source.description if source else None,
                [data.unlabelled.patches[i] for i in extra],
            ),
        )
        arrays: dict[str, np.ndarray] = {}
        for number, fold in enumerate(folds, start=1):
            arrays |= store.nested(f"fold{number}", fold.arrays)
        validation = out_of_fold(data, splits, folds, description, excluded, interval_rng)
        return DeepProfilerModel(description, arrays, _saved_stage(data, folds), validation)

    def _read_table(self, cohort: Cohort) -> tuple[Study, FollowUp]:
        columns = FollowUpColumns(
            self.time,
            self.event,
            self.censored,
            self.start,
            self.dates,
            self.time_unit,
            self.competing,
            self.competing_time,
        )
        follow_up = columns.read(cohort)
        log.info("%s", follow_up.summary)
        covariates = define_covariates(cohort, self.covariates, columns.names(cohort))
        study = Study.read(cohort, covariates, centre=self.centre, by=self.by, split_by=self.split_by, dates=self.dates)
        return study, follow_up

    def _settings(self, source: DeepProfilerModel | None) -> OutcomeSettings:
        settings = source.description.settings if source and self.settings is None else resolve(self.settings, PRESETS)
        if source:
            origin.require_same(
                source.description.settings, settings, "patch", "channels", "conditioned_heads", "features"
            )
        return settings if self.epochs is None else settings.changed(training={"epochs": self.epochs})


def _saved_stage(data: OutcomeData, folds: list[FittedFold]) -> RiskStage:
    """Refitted on the pooled out-of-fold scores. A single fold's held-out patients are for scoring only."""
    if len(folds) == 1:
        return folds[0].stage
    score = pd.concat(fold.held_out["score"] for fold in folds).sort_index().to_numpy()
    return RiskStage.pooled(score, data.evidence(data.features.to_numpy()), data.survival)
