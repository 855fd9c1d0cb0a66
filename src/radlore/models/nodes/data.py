"""From a cohort table to what the node classifier learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radlore.core.coding import Coding
from radlore.core.errors import DataError
from radlore.io.lesions import Outcome, map_lesions
from radlore.models import intake
from radlore.models.baselines import Evidence
from radlore.models.nodes.member import feature_table
from radlore.models.nodes.node import Node, node_reader
from radlore.models.nodes.settings import NodeSettings
from radlore.models.sample import Sample
from radlore.models.study import Study
from radlore.nets.shapes import margin_needed
from radlore.runtime.progress import log


@dataclass(frozen=True, eq=False)
class Labels:
    """For every row: 1, 0 or NaN and its site, and by position the rows where they cannot be read."""

    flags: NDArray
    unlabelled: NDArray
    sites: NDArray
    refused: dict[int, DataError]


@dataclass(frozen=True, eq=False)
class NodeData(Sample):
    """Of the usable nodes that have a label."""

    sites: NDArray
    nodes: list[Node]

    @property
    def malignant(self) -> NDArray:
        return self.cases

    @property
    def has_pet(self) -> NDArray:
        return np.array(["pet" in node.modalities for node in self.nodes])

    @property
    def small(self) -> NDArray:
        return np.array([node.size.under_size_limit for node in self.nodes])

    def evidence_of(self, rows: NDArray, names: Sequence[str]) -> Evidence:
        """For these rows alone, as the others may lack the features."""
        features = feature_table([self.nodes[row] for row in rows], names)
        return Evidence(self.volume_mm3[rows], self.clinical.matrix[rows], features, self.centres[rows])


def read_labels(study: Study, label: str, benign: str | None, site: str | None) -> Labels:
    coding = Coding.read(study.cohort, label, benign)
    log.info("%s", coding.summary("malignant", "benign"))
    sites, no_site = intake.read_groups(study.cohort, site)
    refused = no_site | {i: e for i, e in study.refused.items() if coding.values[i]} | coding.unknown_codes("--benign")
    return Labels(coding.flags, coding.values == "", sites, refused)


def gather(study: Study, labels: Labels, settings: NodeSettings, folds: int, jobs: int | None) -> NodeData:
    """Read every scan for training. What the table alone rules out is refused before that."""
    study.cohort.require("ct")
    if len(set(labels.flags[np.isfinite(labels.flags)])) < 2:
        raise DataError("The label column holds one class or none. Training needs malignant and benign nodes.")
    lesions, patients = study.cohort.lesions, study.cohort.text("patient")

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
    work = node_reader(settings, use_pet=bool(use_pet), margin=margin)
    outcomes = map_lesions(work, lesions, jobs=jobs, description="Reading scans", refused=labels.refused)
    data = labelled(study, labels, outcomes)
    require_enough({i: o.error for i, o in enumerate(outcomes) if o.error}, data.groups, labels.flags[data.positions])
    return data


def labelled(study: Study, labels: Labels, outcomes: list[Outcome]) -> NodeData:
    usable = {i: o.value for i, o in enumerate(outcomes) if o.value and not labels.unlabelled[i]}
    intake.require_any(outcomes, usable)
    positions, groups = intake.arrange(study.cohort.text("patient"), {i: node.patch for i, node in usable.items()})
    return NodeData(
        study=study,
        outcomes=outcomes,
        positions=positions,
        groups=groups,
        patches=[usable[i].patch for i in positions],
        cases=labels.flags[positions] == 1,
        sites=labels.sites[positions],
        nodes=[usable[i] for i in positions],
    )
