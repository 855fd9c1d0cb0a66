"""From a cohort table to what Deep Profiler learns from."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.core.errors import DataError, listed
from radlore.core.follow_up import FollowUp
from radlore.core.splits import Split
from radlore.core.survival import Survival
from radlore.io.lesions import Outcome, blocked
from radlore.models import intake
from radlore.models.deep_profiler.lesion import read_scans
from radlore.models.deep_profiler.risk import gap_notes
from radlore.models.deep_profiler.settings import OutcomeSettings
from radlore.models.patching import Patch
from radlore.models.sample import Sample
from radlore.models.study import Study
from radlore.runtime.progress import log


@dataclass(frozen=True, eq=False)
class Unlabelled:
    """The usable lesions without follow-up. A `Split` numbers them after the others."""

    positions: NDArray
    groups: NDArray
    patches: list[Patch]
    features: pd.DataFrame


@dataclass(frozen=True, eq=False)
class OutcomeData(Sample):
    """`late` marks the competing events that came after follow-up for the event had ended."""

    survival: Survival
    late: NDArray
    features: pd.DataFrame
    unlabelled: Unlabelled

    @property
    def measures(self) -> list[dict[str, float]]:
        clinical = self.clinical
        return [patch.measures | clinical.numbers(row) for row, patch in enumerate(self.patches)]

    def with_unlabelled(self, split: Split) -> Split:
        """Never a lesion of a patient whom the fold holds out, nor of a centre or period that it is tested on."""
        free = ~np.isin(self.unlabelled.groups, self.groups[np.r_[split.validation, split.test]])
        free &= self.study.partition.apart_from(self.positions[split.test])[self.unlabelled.positions]
        return replace(split, unlabelled=len(self.patches) + np.flatnonzero(free))


def gather(study: Study, follow_up: FollowUp, settings: OutcomeSettings, folds: int, jobs: int | None) -> OutcomeData:
    """Read every scan for training. What the table alone rules out is refused before that."""
    lesions, patients, survival = study.cohort.lesions, study.cohort.text("patient"), follow_up.survival
    blank = follow_up.blank & any(settings.feature_weights)

    def with_follow_up(errors: dict[int, DataError]) -> dict[int, DataError]:
        return {i: error for i, error in errors.items() if not blank[i]}

    refused = with_follow_up(study.refused | follow_up.refused)
    intake.refuse_if_many_unusable(lesions, refused | with_follow_up(blocked(lesions)), int((~blank).sum()))
    intake.require_cases(patients, survival.event, folds, "events")
    if any(study.centres):
        longest = pd.Series(survival.time).groupby(study.centres).transform("max").to_numpy()
        informative = survival.event & (survival.time < longest)
        intake.require_cases(patients, informative, folds, "events that someone of the same 'centre' outlived")
    if several := sorted(name for name, count in Counter(patients[~blank]).items() if count > 1):
        log.warning("%d patient(s) have several lesions, each of which is a case: %s", len(several), listed(several))
    if blank.any():
        log.warning("%d lesion(s) have no follow-up. They help to learn the features, and are not scored.", blank.sum())
    outcomes = read_scans(study.cohort, refused, settings, jobs)
    errors = with_follow_up({i: outcome.error for i, outcome in enumerate(outcomes) if outcome.error})
    intake.refuse_if_many_unusable(lesions, errors, int((~blank).sum()))
    data = usable(study, follow_up, outcomes)
    intake.require_cases(data.groups, data.survival.event, folds, "events")
    return data


def usable(study: Study, follow_up: FollowUp, outcomes: list[Outcome]) -> OutcomeData:
    prepared = {i: outcome.value for i, outcome in enumerate(outcomes) if outcome.value}
    intake.require_any(outcomes, prepared)
    order, groups = intake.arrange(study.cohort.text("patient"), {i: patch for i, (patch, _) in prepared.items()})
    blank, features = follow_up.blank[order], pd.DataFrame([prepared[i][1] for i in order])
    positions, others = order[~blank], order[blank]
    return OutcomeData(
        study=study,
        outcomes=intake.noted(outcomes, {i: gap_notes(study.clinical, i) for i in positions}),
        positions=positions,
        groups=groups[~blank],
        patches=[prepared[i][0] for i in positions],
        cases=follow_up.survival.event[positions],
        survival=follow_up.survival[positions],
        late=follow_up.late[positions],
        features=features[~blank].reset_index(drop=True),
        unlabelled=Unlabelled(others, groups[blank], [prepared[i][0] for i in others], features[blank]),
    )
