"""From a cohort table to what Deep Profiler learns from."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.core.coding import Coding
from radlore.core.cohort import Cohort
from radlore.core.errors import DataError
from radlore.core.survival import Survival
from radlore.io.lesions import Outcome, map_lesions
from radlore.io.scans import Scans
from radlore.models import intake
from radlore.models.deep_profiler.model import CHANNELS
from radlore.models.deep_profiler.settings import OutcomeSettings
from radlore.models.patching import Patch, make_patch
from radlore.nets.patches import margin_needed
from radlore.radiomics.engine import extract
from radlore.radiomics.formulas import Features
from radlore.runtime.progress import log


@dataclass(frozen=True, eq=False)
class FollowUp:
    """The outcome and centre of every row, and by position the rows where they cannot be read."""

    survival: Survival
    centres: NDArray
    refused: dict[int, DataError]


@dataclass(frozen=True, eq=False)
class OutcomeData:
    """`outcomes` covers every row of the cohort. The rest covers the usable ones, at `positions`."""

    outcomes: list[Outcome]
    positions: NDArray
    patients: NDArray
    groups: NDArray
    centres: NDArray
    survival: Survival
    patches: list[Patch]
    features: pd.DataFrame


def read_follow_up(cohort: Cohort, time: str, event: str, censored: str | None, centre: str | None) -> FollowUp:
    times, coding = cohort.numbers(time), Coding.read(cohort, event, censored)
    log.info("%s", coding.summary("event", "censored"))
    centres, refused = intake.read_groups(cohort, centre)
    refused |= coding.unknown_codes("--censored")
    for i, (value, text, code) in enumerate(zip(times, cohort.text(time), coding.values, strict=True)):
        if value < 0:
            refused[i] = DataError(f"Column {time!r} holds the negative time {text}. Correct it.", "negative time")
        elif np.isnan(value):
            fact = f"holds {text!r}, which is not a number" if text else "is empty"
            refused[i] = DataError(f"Column {time!r} {fact}. Give the length of follow-up.", "no follow-up time")
        elif not code:
            refused[i] = DataError(
                f"Column {coding.column!r} does not say how follow-up ended. Fill it in.", "no event code"
            )
    return FollowUp(Survival(times, coding.flags == 1), centres, refused)


def gather(cohort: Cohort, follow_up: FollowUp, settings: OutcomeSettings, folds: int, jobs: int | None) -> OutcomeData:
    """Read every scan. What the table alone rules out is refused before that."""
    cohort.require("ct")
    lesions, patients = cohort.lesions, cohort.text("patient")
    intake.refuse_if_many_unusable(lesions, follow_up.refused, len(lesions))
    intake.require_cases(patients, follow_up.survival.event, folds, "events")
    work = partial(_prepare, settings)
    outcomes = map_lesions(work, lesions, jobs=jobs, description="Reading scans", refused=follow_up.refused)
    intake.refuse_if_many_unusable(lesions, {i: o.error for i, o in enumerate(outcomes) if o.error}, len(lesions))

    prepared = {i: outcome.value for i, outcome in enumerate(outcomes) if outcome.value}
    positions, groups = intake.arrange(patients, {i: patch for i, (patch, _) in prepared.items()})
    patches = [prepared[i][0] for i in positions]
    survival = follow_up.survival[positions]
    intake.require_cases(groups, survival.event, folds, "events")
    features = pd.DataFrame([prepared[i][1] for i in positions])
    return OutcomeData(
        outcomes, positions, patients[positions], groups, follow_up.centres[positions], survival, patches, features
    )


def _prepare(settings: OutcomeSettings, scans: Scans) -> tuple[Patch, Features]:
    margin = margin_needed(settings.training.augmentation, settings.patch.shape, settings.patch.spacing_mm)
    patch = make_patch(scans, settings.patch, CHANNELS, margin)
    return patch, extract(scans.image("ct"), scans.mask, settings.features, "ct")
