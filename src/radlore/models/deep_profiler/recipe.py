"""The recipe that fits Deep Profiler and validates it out of fold."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from radlore.core.follow_up import FollowUpColumns
from radlore.core.splits import Split, nested_splits
from radlore.core.validation import Validation
from radlore.io.lesions import outcome_table
from radlore.io.settings_files import resolve
from radlore.io.tables import CohortSource, read_cohort
from radlore.models import intake, store
from radlore.models.deep_profiler import assessment
from radlore.models.deep_profiler.data import OutcomeData, gather
from radlore.models.deep_profiler.fold import FittedFold, fit_fold
from radlore.models.deep_profiler.model import DeepProfilerModel, Description
from radlore.models.deep_profiler.settings import PRESETS, OutcomeSettings
from radlore.models.protocols import protocol_mix
from radlore.nets.devices import choose_device, computing
from radlore.runtime.progress import log, track


@dataclass(frozen=True)
class DeepProfiler:
    """Predicts time to an event from a CT and a tumour contour.

    Args:
        time: the column of follow-up times.
        event: a column of 0 and 1, or "COLUMN=VALUE".
        censored: the values of that column that mean no event, where there are several.
        start: the column of start dates. `time` then lists columns of end dates, as in "relapse,death,last_seen";
            the first that is filled ends follow-up, and `event` may be one of them.
        dates: "day-first" or "month-first", where the dates themselves do not show it.
        centre: a column by which to stratify folds and risk sets.
        time_unit: the unit of `time`, for the report.
        folds: outer folds. With 1, a fifth of the patients is held out for scoring.
        epochs: replaces the number in the settings.
        settings: a preset ("default", "paper" or "small"), a TOML file, or a value from `preset`.
    """

    time: str
    event: str
    _: KW_ONLY
    censored: str | None = None
    start: str | None = None
    dates: str | None = None
    centre: str | None = None
    time_unit: str = "days"
    folds: int = 5
    epochs: int | None = None
    settings: OutcomeSettings | str | Path | None = None

    def fit(
        self, cohort: CohortSource, seed: int = 0, *, device: str | None = None, jobs: int | None = None
    ) -> DeepProfilerModel:
        """Train a network per fold. The model is their ensemble, and its `validation` the out-of-fold record."""
        intake.check_run(self.folds, seed)
        cohort, settings, where = read_cohort(cohort), self._settings(), choose_device(device)
        columns = FollowUpColumns(self.time, self.event, self.censored, self.start, self.dates, self.time_unit)
        data = gather(cohort, columns, self.centre, settings, self.folds, jobs)
        excluded = intake.exclusions(data.outcomes)

        split_rng, interval_rng, *fold_rngs = np.random.default_rng(seed).spawn(2 + self.folds)
        splits = nested_splits(data.groups, [data.survival.event, data.centres], self.folds, split_rng)
        log.info("Training %d fold(s) on %d lesions, on the %s.", self.folds, len(data.patches), where)
        work = sum(len(split.train) for split in splits) * settings.training.epochs * len(settings.feature_weights)
        with computing(jobs), track("Training", work) as advance:
            folds = [fit_fold(data, s, settings, rng, where, advance) for s, rng in zip(splits, fold_rngs, strict=True)]

        held_out = pd.concat(fold.held_out.assign(fold=number) for number, fold in enumerate(folds, start=1))
        description = Description(
            columns={name: getattr(self, name) for name in ("time", "event", "censored", "start", "dates", "centre")},
            time_unit=self.time_unit,
            seed=seed,
            settings=settings,
            feature_names=tuple(data.features.columns),
            folds=tuple(fold.scale for fold in folds),
            # A single fold's held-out patients are for scoring only.
            high_risk_above=held_out["score"].median() if len(folds) > 1 else folds[0].high_risk_above,
            protocols=protocol_mix(patch.protocol for patch in data.patches),
            fingerprints=intake.fingerprints_seen(data.patches, splits),
        )
        arrays: dict[str, np.ndarray] = {}
        for number, fold in enumerate(folds, start=1):
            arrays |= store.nested(f"fold{number}", fold.arrays)
        return DeepProfilerModel(description, arrays, _record(data, splits, folds, held_out, excluded, interval_rng))

    def _settings(self) -> OutcomeSettings:
        settings = resolve(self.settings, PRESETS)
        return settings if self.epochs is None else settings.changed(training={"epochs": self.epochs})


def _record(
    data: OutcomeData,
    splits: list[Split],
    folds: list[FittedFold],
    held_out: pd.DataFrame,
    excluded: pd.DataFrame,
    rng: np.random.Generator,
) -> Validation:
    # One network scores each held-out lesion, so it has no spread.
    values = held_out.assign(spread=np.nan)[["score", "risk_group", "spread", "fold"]].set_axis(
        data.positions[held_out.index]
    )
    history = pd.concat(fold.history.assign(fold=number) for number, fold in enumerate(folds, start=1))
    return Validation(
        predictions=intake.mark_unscored(outcome_table(data.outcomes, values), "score"),
        splits=intake.split_table(data.patients, splits),
        excluded=excluded,
        metrics=assessment.concordance(data, held_out, rng) | {"counts": assessment.counts(data, held_out)},
        tables={"training": history, "survival": assessment.curves_by_risk_group(data, held_out)},
    )
