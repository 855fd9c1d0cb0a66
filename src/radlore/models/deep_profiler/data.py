"""From a cohort table to what Deep Profiler learns from."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import pandas as pd
from numpy.typing import NDArray

from radlore.core.errors import listed
from radlore.core.follow_up import FollowUp
from radlore.core.survival import Survival
from radlore.io.lesions import Outcome, blocked, map_lesions
from radlore.io.scans import Scans
from radlore.models import intake
from radlore.models.deep_profiler.model import CHANNELS
from radlore.models.deep_profiler.risk import gap_notes
from radlore.models.deep_profiler.settings import OutcomeSettings
from radlore.models.patching import Patch, make_patch
from radlore.models.sample import Sample
from radlore.models.study import Study
from radlore.nets.patches import margin_needed
from radlore.radiomics.engine import extract
from radlore.radiomics.formulas import Features
from radlore.runtime.progress import log


@dataclass(frozen=True, eq=False)
class OutcomeData(Sample):
    """`late` marks the competing events that came after follow-up for the event had ended."""

    survival: Survival
    late: NDArray
    features: pd.DataFrame

    @property
    def measures(self) -> list[dict[str, float]]:
        clinical = self.clinical
        return [patch.measures | clinical.numbers(row) for row, patch in enumerate(self.patches)]


def gather(study: Study, follow_up: FollowUp, settings: OutcomeSettings, folds: int, jobs: int | None) -> OutcomeData:
    """Read every scan for training. What the table alone rules out is refused before that."""
    lesions, patients, survival = study.cohort.lesions, study.cohort.text("patient"), follow_up.survival
    intake.refuse_if_many_unusable(lesions, study.refused | follow_up.refused | blocked(lesions), len(lesions))
    intake.require_cases(patients, survival.event, folds, "events")
    if any(study.centres):
        longest = pd.Series(survival.time).groupby(study.centres).transform("max").to_numpy()
        informative = survival.event & (survival.time < longest)
        intake.require_cases(patients, informative, folds, "events that someone of the same 'centre' outlived")
    if several := sorted(name for name, count in Counter(patients).items() if count > 1):
        log.warning("%d patient(s) have several lesions, each of which is a case: %s", len(several), listed(several))
    outcomes = read_scans(study, follow_up, settings, jobs)
    intake.refuse_if_many_unusable(lesions, {i: o.error for i, o in enumerate(outcomes) if o.error}, len(lesions))
    data = usable(study, follow_up, outcomes)
    intake.require_cases(data.groups, data.survival.event, folds, "events")
    return data


def read_scans(study: Study, follow_up: FollowUp, settings: OutcomeSettings, jobs: int | None) -> list[Outcome]:
    study.cohort.require("ct")
    work, refused = partial(_prepare, settings), study.refused | follow_up.refused
    return map_lesions(work, study.cohort.lesions, jobs=jobs, description="Reading scans", refused=refused)


def usable(study: Study, follow_up: FollowUp, outcomes: list[Outcome]) -> OutcomeData:
    prepared = {i: outcome.value for i, outcome in enumerate(outcomes) if outcome.value}
    intake.require_any(outcomes, prepared)
    positions, groups = intake.arrange(study.cohort.text("patient"), {i: patch for i, (patch, _) in prepared.items()})
    return OutcomeData(
        study=study,
        outcomes=intake.noted(outcomes, {i: gap_notes(study.clinical, i) for i in prepared}),
        positions=positions,
        groups=groups,
        patches=[prepared[i][0] for i in positions],
        cases=follow_up.survival.event[positions],
        survival=follow_up.survival[positions],
        late=follow_up.late[positions],
        features=pd.DataFrame([prepared[i][1] for i in positions]),
    )


def _prepare(settings: OutcomeSettings, scans: Scans) -> tuple[Patch, Features]:
    margin = margin_needed(settings.training.augmentation, settings.patch.shape, settings.patch.spacing_mm)
    patch = make_patch(scans, settings.patch, CHANNELS, margin)
    return patch, extract(scans.image("ct"), scans.mask, settings.features, "ct")
