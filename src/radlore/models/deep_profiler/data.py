"""From a cohort table to what Deep Profiler learns from."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import pandas as pd
from numpy.typing import NDArray

from radlore.core.cohort import Cohort
from radlore.core.errors import listed
from radlore.core.follow_up import FollowUpColumns
from radlore.core.survival import Survival
from radlore.io.lesions import Outcome, blocked, map_lesions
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


def gather(
    cohort: Cohort,
    columns: FollowUpColumns,
    centre: str | None,
    settings: OutcomeSettings,
    folds: int,
    jobs: int | None,
) -> OutcomeData:
    """Read every scan. What the table alone rules out is refused before that."""
    cohort.require("ct")
    lesions, patients, follow_up = cohort.lesions, cohort.text("patient"), columns.read(cohort)
    log.info("%s", follow_up.summary)
    centres, no_centre = intake.read_groups(cohort, centre)
    refused = no_centre | follow_up.refused | blocked(lesions)
    intake.refuse_if_many_unusable(lesions, refused, len(lesions))
    intake.require_cases(patients, follow_up.survival.event, folds, "events")
    if centre is not None:
        longest = pd.Series(follow_up.survival.time).groupby(centres).transform("max").to_numpy()
        informative = follow_up.survival.event & (follow_up.survival.time < longest)
        intake.require_cases(patients, informative, folds, f"events that someone of the same {centre!r} outlived")
    if several := sorted(name for name, count in Counter(patients).items() if count > 1):
        log.warning("%d patient(s) have several lesions, each of which is a case: %s", len(several), listed(several))
    work = partial(_prepare, settings)
    outcomes = map_lesions(work, lesions, jobs=jobs, description="Reading scans", refused=refused)
    intake.refuse_if_many_unusable(lesions, {i: o.error for i, o in enumerate(outcomes) if o.error}, len(lesions))

    prepared = {i: outcome.value for i, outcome in enumerate(outcomes) if outcome.value}
    positions, groups = intake.arrange(patients, {i: patch for i, (patch, _) in prepared.items()})
    patches = [prepared[i][0] for i in positions]
    survival = follow_up.survival[positions]
    intake.require_cases(groups, survival.event, folds, "events")
    features = pd.DataFrame([prepared[i][1] for i in positions])
    return OutcomeData(
        outcomes, positions, patients[positions], groups, centres[positions], survival, patches, features
    )


def _prepare(settings: OutcomeSettings, scans: Scans) -> tuple[Patch, Features]:
    margin = margin_needed(settings.training.augmentation, settings.patch.shape, settings.patch.spacing_mm)
    patch = make_patch(scans, settings.patch, CHANNELS, margin)
    return patch, extract(scans.image("ct"), scans.mask, settings.features, "ct")
