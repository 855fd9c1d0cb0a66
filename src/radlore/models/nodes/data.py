"""From a cohort table to what the node classifier learns from."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from radlore.core.coding import Coding
from radlore.core.cohort import Cohort
from radlore.core.errors import DataError
from radlore.io.lesions import Outcome, map_lesions
from radlore.models import intake
from radlore.models.nodes.node import Node, read_node
from radlore.models.nodes.settings import NodeSettings
from radlore.nets.patches import margin_needed
from radlore.runtime.progress import log


@dataclass(frozen=True, eq=False)
class Labels:
    """For every row: 1, 0 or NaN, its site and centre, and by position the rows where they cannot be read."""

    flags: NDArray
    unlabelled: NDArray
    sites: NDArray
    centres: NDArray
    refused: dict[int, DataError]


@dataclass(frozen=True, eq=False)
class NodeData:
    """`outcomes` covers every row of the cohort. The rest covers the usable, labelled ones, at `positions`."""

    outcomes: list[Outcome]
    positions: NDArray
    patients: NDArray
    groups: NDArray
    sites: NDArray
    centres: NDArray
    malignant: NDArray
    nodes: list[Node]

    @property
    def has_pet(self) -> NDArray:
        return np.array(["pet" in node.modalities for node in self.nodes])

    @property
    def small(self) -> NDArray:
        return np.array([node.size.under_size_limit for node in self.nodes])

    @property
    def volume_mm3(self) -> NDArray:
        return np.array([node.patch.volume_mm3 for node in self.nodes])


def read_labels(cohort: Cohort, label: str, benign: str | None, site: str | None, centre: str | None) -> Labels:
    coding = Coding.read(cohort, label, benign)
    log.info("%s", coding.summary("malignant", "benign"))
    if len(set(coding.values) - {""}) < 2:
        raise DataError(f"Column {coding.column!r} holds one class or none. Training needs malignant and benign nodes.")
    (sites, no_site), (centres, no_centre) = intake.read_groups(cohort, site), intake.read_groups(cohort, centre)
    refused = no_site | {i: e for i, e in no_centre.items() if coding.values[i]} | coding.unknown_codes("--benign")
    return Labels(coding.flags, coding.values == "", sites, centres, refused)


def gather(cohort: Cohort, labels: Labels, settings: NodeSettings, folds: int, jobs: int | None) -> NodeData:
    """Read every scan. What the table alone rules out is refused before that."""
    cohort.require("ct")
    lesions, patients = cohort.lesions, cohort.text("patient")

    def require_enough(errors: dict[int, DataError], groups: NDArray, flags: NDArray) -> None:
        labelled = {i: error for i, error in errors.items() if not labels.unlabelled[i]}
        intake.refuse_if_many_unusable(lesions, labelled, int((~labels.unlabelled).sum()))
        intake.require_cases(groups, flags == 1, folds, "malignant nodes")
        intake.require_cases(groups, flags == 0, folds, "benign nodes")

    require_enough(labels.refused, patients, labels.flags)
    margin = margin_needed(settings.training.augmentation, settings.patch.shape, settings.patch.spacing_mm)
    # Too few PETs for a model are not read, so that a faulty one cannot cost its patient.
    has_pet = np.array(["pet" in lesion.images for lesion in lesions])[~labels.unlabelled]
    use_pet = has_pet.all() or len(set(patients[~labels.unlabelled][has_pet])) >= settings.least_patients
    if has_pet.any() and not use_pet:
        log.warning("Fewer than %d patients have a PET, so there will be no PET-CT model.", settings.least_patients)
    work = partial(read_node, settings=settings, use_pet=bool(use_pet), margin=margin)
    outcomes = map_lesions(work, lesions, jobs=jobs, description="Reading scans", refused=labels.refused)

    usable = {i: o.value for i, o in enumerate(outcomes) if o.value and not labels.unlabelled[i]}
    positions, groups = intake.arrange(patients, {i: node.patch for i, node in usable.items()})
    require_enough({i: o.error for i, o in enumerate(outcomes) if o.error}, groups, labels.flags[positions])
    return NodeData(
        outcomes=outcomes,
        positions=positions,
        patients=patients[positions],
        groups=groups,
        sites=labels.sites[positions],
        centres=labels.centres[positions],
        malignant=labels.flags[positions] == 1,
        nodes=[usable[i] for i in positions],
    )
