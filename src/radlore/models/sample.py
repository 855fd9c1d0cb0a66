"""The usable lesions of a study, and the record of who they were."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from radlore.assessment.characteristics import beside, characteristics
from radlore.assessment.subjects import Subjects
from radlore.core.covariates import Clinical
from radlore.core.ranges import ranges_of
from radlore.core.splits import Split
from radlore.io.lesions import Outcome
from radlore.models.baselines import Evidence
from radlore.models.patching import Patch
from radlore.models.protocols import protocol_mix
from radlore.models.record import Record, flags
from radlore.models.study import Study


@dataclass(frozen=True, eq=False)
class Sample:
    """`outcomes` covers every row of the study. The rest covers the usable ones, at `positions`.

    `groups` joins the lesions that must stay together, and `cases` marks events or malignant nodes.
    """

    study: Study
    outcomes: list[Outcome]
    positions: NDArray
    groups: NDArray
    patches: list[Patch]
    cases: NDArray

    @property
    def patients(self) -> NDArray:
        return self.study.cohort.text("patient")[self.positions]

    @property
    def centres(self) -> NDArray:
        return self.study.centres[self.positions]

    @property
    def clinical(self) -> Clinical:
        return self.study.clinical[self.positions]

    @property
    def volume_mm3(self) -> NDArray:
        return np.array([patch.volume_mm3 for patch in self.patches])

    def splits(self, strata: list[NDArray], folds: int, rng: np.random.Generator) -> list[Split]:
        return self.study.partition.splits(self.positions, self.groups, strata, folds, rng)

    def evidence(self, features: NDArray) -> Evidence:
        return Evidence(self.volume_mm3, self.clinical.matrix, features, self.study.strata[self.positions])

    def subjects(self) -> Subjects:
        """Folds that are split by a column have a model each, so its values count as centres if none are named."""
        study, rows = self.study, self.study.cohort.table.index.to_numpy()[self.positions] + 1
        by_split = study.partition.kind == "groups" and not any(study.centres)
        centres = study.partition.keys[self.positions] if by_split else self.centres
        groupings = {name: grouping[self.positions] for name, grouping in study.groupings.items()}
        return Subjects(rows, self.groups, self.volume_mm3, centres, groupings)

    def record(
        self,
        splits: Sequence[Split],
        measures: Sequence[Mapping[str, float]],
        source: Record | None,
        unlabelled: Sequence[Patch] = (),
    ) -> dict[str, Any]:
        """The fields of a `Record` that come from the lesions that some fold, or its `source`, has learned from."""
        rows = developed_on(splits)
        seen = {mark for patch in (*(self.patches[row] for row in rows), *unlabelled) for mark in patch.fingerprints}
        return {
            "split": self.study.partition.kind,
            "covariates": self.clinical[rows].as_seen(),
            "characteristics": self._described(rows)[["characteristic", "level", "all"]].to_numpy().tolist(),
            "ranges": ranges_of(measures[row] for row in rows),
            "protocols": protocol_mix(self.patches[row].protocol for row in rows),
            "fingerprints": sorted(seen.union(source.fingerprints if source else ())),
            "fine_tuned": source is not None,
        }

    def counts(self, scored: NDArray, outside_training: pd.Series) -> dict[str, Any]:
        patients = self.patients
        return {
            "rows": len(self.outcomes),
            "unlabelled": sum(outcome.error is None for outcome in self.outcomes) - len(self.patches),
            "lesions": len(self.patches),
            "patients": len(set(patients)),
            "cases": int(self.cases.sum()),
            "scored_lesions": len(scored),
            "scored_patients": len(set(patients[scored])),
            "scored_cases": int(self.cases[scored].sum()),
            "cut_off_by_patch": sum(patch.cut_off for patch in self.patches),
            "outside_training": int((outside_training != "").sum()),
            "gaps": {covariate.name: int(np.isnan(block[:, 0]).sum()) for covariate, block in self.clinical.items()},
            "ungrouped": self.study.ungrouped,
        }

    def cohort_table(self, scored: NDArray, record: Record) -> pd.DataFrame:
        """Of the scored lesions, with the development cohort beside them unless they are the same."""
        table = self._described(scored)
        if table[["characteristic", "level", "all"]].to_numpy().tolist() == list(map(list, record.characteristics)):
            return table
        return beside(table, record.characteristics)

    def _described(self, rows: NDArray) -> pd.DataFrame:
        named = [*(covariate.name for covariate in self.study.clinical.covariates), *self.study.groupings]
        measures = [self.patches[row].measures for row in rows]
        return characteristics(
            self.study.cohort, named, self.positions[rows], self.patients[rows], self.cases[rows], measures
        )


def developed_on(splits: Sequence[Split]) -> NDArray:
    return np.unique(np.concatenate([split.development for split in splits]))


def flagged_by_fold(measures: Sequence[Mapping[str, float]], splits: Sequence[Split]) -> pd.Series:
    """`outside_training` for each test row, by its own fold's other patients."""
    ranges = [ranges_of(measures[row] for row in split.development) for split in splits]
    return pd.Series({row: flags(measures[row], own) for s, own in zip(splits, ranges, strict=True) for row in s.test})
