"""What a cohort's table says besides the outcome."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radlore.core.cells import name_key
from radlore.core.cohort import Cohort
from radlore.core.columns import Column, Grouping, names_in
from radlore.core.covariates import Clinical, Covariate
from radlore.core.errors import DataError
from radlore.core.partition import Partition
from radlore.models import intake


@dataclass(frozen=True, eq=False)
class Study:
    """For every row. `strata` are the centres, unless the centre is a covariate and so has coefficients.

    `ungrouped` says why results are not shown by a column that they usually would be.
    """

    cohort: Cohort
    clinical: Clinical
    centres: NDArray
    strata: NDArray
    partition: Partition
    groupings: dict[str, Grouping]
    ungrouped: dict[str, str]
    refused: dict[int, DataError]

    @classmethod
    def read(
        cls,
        cohort: Cohort,
        covariates: Sequence[Covariate],
        *,
        centre: str | None,
        by: str | Sequence[str] | None,
        site: str | None = None,
        split_by: str | None = None,
        dates: str | None = None,
    ) -> Study:
        (clinical, unreadable), partition = Clinical.read(cohort, covariates), Partition.read(cohort, split_by, dates)
        centres, no_centre = intake.read_groups(cohort, centre)
        groupings, ungrouped = {}, {}
        for name in filter(None, (centre, site, partition.column if partition.kind == "groups" else None)):
            try:
                groupings[name_key(name)] = Column(cohort, name).grouping(dates, as_categories=True)
            except DataError as error:
                ungrouped[name_key(name)] = error.reason
        groupings = {name_key(name): Column(cohort, name).grouping(dates) for name in names_in(by)} | groupings
        modelled = name_key(centre) in [name_key(covariate.name) for covariate in covariates]
        strata, refused = np.zeros(len(cohort)) if modelled else centres, unreadable | no_centre | partition.refused
        return cls(cohort, clinical, centres, strata, partition, groupings, ungrouped, refused)
