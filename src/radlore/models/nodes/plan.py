"""Which models a cohort supports, and where each one's network starts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radlore.core.cells import category
from radlore.core.cohort import Modality
from radlore.core.errors import DataError, listed
from radlore.core.splits import Split
from radlore.models.nodes.data import NodeData
from radlore.models.nodes.model import PET_CT
from radlore.runtime.progress import log


@dataclass(frozen=True, eq=False)
class Planned:
    """A model to train on the nodes in `rows`, and to use for `sites`. `parent` is an earlier one to fine-tune."""

    name: str
    rows: NDArray
    modalities: tuple[Modality, ...] = ("ct",)
    sites: tuple[str, ...] = ()
    parent: str | None = None


def pool_sites(sites: NDArray, site_groups: Sequence[str]) -> list[tuple[str, ...]]:
    """The sites that share a model. Each of `site_groups` is like "larynx+hypopharynx"."""
    present = sorted(set(sites) - {""})
    pools = [tuple(category(site) for site in group.split("+")) for group in site_groups]
    pooled = [site for pool in pools for site in pool]
    for site in pooled:
        if site not in present:
            known = f"the sites are {listed(present)}" if present else "no site column is named with --site"
            raise DataError(f"The site group names {site!r}, but {known}. Correct it.")
        if pooled.count(site) > 1:
            raise DataError(f"The site {site!r} is in more than one site group. Keep it in one.")
    return pools + [(site,) for site in present if site not in pooled]


def plan_models(
    data: NodeData, splits: Sequence[Split], pools: list[tuple[str, ...]], least_patients: int
) -> list[Planned]:
    """The PET-CT model, then a CT-only model per pool of sites from the largest down, then one for the rest."""
    everyone, has_pet = np.ones(len(data.nodes), dtype=bool), data.has_pet
    if not _both_classes_everywhere(data, everyone, splits):
        raise DataError("Some fold would lack malignant or benign nodes. Add patients, or use fewer folds.")

    def patients(rows: NDArray) -> int:
        return len(set(data.groups[rows]))

    def enough(rows: NDArray, what: str) -> bool:
        if rows.all() or (patients(rows) >= least_patients and _both_classes_everywhere(data, rows, splits)):
            return True
        counts = patients(rows), patients(rows & data.malignant)
        log.warning("Too few patients %s for a model of their own: %d, %d with a malignant node.", what, *counts)
        return False

    plan = [Planned(PET_CT, has_pet, ("ct", "pet"))] if has_pet.any() and enough(has_pet, "with PET") else []
    if not pools:
        return plan if has_pet.all() else [*plan, Planned("ct", everyone, sites=("",))]
    rows_of = {pool: np.isin(data.sites, pool) for pool in pools if np.isin(data.sites, pool).any()}
    largest: str | None = None
    left_over: list[str] = []
    for pool in sorted(rows_of, key=lambda pool: -patients(rows_of[pool])):
        if enough(rows_of[pool], f"of {'+'.join(pool)}"):
            plan.append(Planned(f"ct-{'+'.join(pool)}", rows_of[pool], sites=pool, parent=largest))
            largest = largest or plan[-1].name
        else:
            left_over += pool
    return [*plan, Planned("ct", everyone, sites=tuple(left_over))] if left_over else plan


def _both_classes_everywhere(data: NodeData, rows: NDArray, splits: Sequence[Split]) -> bool:
    def fewest(part: NDArray) -> int:
        return min(len(set(data.groups[part][data.malignant[part] == value])) for value in (True, False))

    mine = [split.among(rows) for split in splits]
    scored = np.concatenate([split.test for split in mine])
    return fewest(scored) >= 1 and all(fewest(s.train) >= 3 and fewest(s.validation) >= 1 for s in mine)
