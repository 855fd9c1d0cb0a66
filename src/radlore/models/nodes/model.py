"""A fitted node classifier: a PET-CT model and CT-only models, each an ensemble of folds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from pydantic import Field

from radlore.core.cohort import Cohort
from radlore.core.errors import DataError, listed
from radlore.core.settings import Settings
from radlore.core.validation import Validation
from radlore.io.lesions import Outcome, map_lesions, outcome_table
from radlore.io.scans import Scans
from radlore.io.tables import CohortSource, read_cohort
from radlore.models import intake, store
from radlore.models.baselines import Baselines, Evidence
from radlore.models.contract import Explainer, Saliency
from radlore.models.fitting import computing, patch_set
from radlore.models.linear import OddsModel
from radlore.models.nodes.fusion import Fusion
from radlore.models.nodes.member import Member
from radlore.models.nodes.node import Node, node_reader
from radlore.models.nodes.settings import NodeSettings
from radlore.models.record import Record, flags
from radlore.nets import inference
from radlore.nets.devices import choose_device
from radlore.runtime.progress import track

PET_CT = "pet-ct"
_RESULT = ["probability", "call", "p_radiomics", "p_cnn", "model", "spread", "threshold"]
COLUMNS = [*_RESULT, "p_ct_only", "ct_only_model", "long_axis_mm", "short_axis_mm", "under_size_limit"]


class Ensemble(Settings):
    """One of the classifier's models. Its fusion was fitted on its pooled out-of-fold scores."""

    feature_names: tuple[str, ...]
    fusion: Fusion
    rival_thresholds: dict[str, float]
    started_from: str | None


class Description(Record):
    """The content of model.json. `ct_models` names each known site's CT-only model; without sites, that of ''."""

    folds: int = Field(ge=1, le=intake.MOST_FOLDS)
    settings: NodeSettings
    models: dict[str, Ensemble] = Field(min_length=1)
    ct_models: dict[str, str]


@dataclass(frozen=True, eq=False)
class NodeModel:
    """Made by `NodeClassifier.fit` or `load_model`. `validation` is None once a model has been saved and loaded."""

    KIND: ClassVar[str] = "node-classifier"

    description: Description = field(repr=False)
    members: dict[str, list[Member]] = field(repr=False)
    baselines: dict[str, Baselines[OddsModel]] = field(repr=False)
    validation: Validation | None = field(default=None, repr=False)

    def predict(self, cohort: CohortSource, *, device: str | None = None, jobs: int | None = None) -> pd.DataFrame:
        """A row per node: `probability`, `call`, both parts, the `model` used, the folds' `spread`, and size."""
        cohort, where = read_cohort(cohort), choose_device(device)
        sites, refused = self.admit(cohort)
        return self.results(self.read(cohort, refused, jobs), sites, where, jobs)

    def read(self, cohort: Cohort, refused: dict[int, DataError], jobs: int | None) -> list[Outcome]:
        work = node_reader(self.description.settings, use_pet=PET_CT in self.members)
        return map_lesions(work, cohort.lesions, jobs=jobs, description="Reading scans", refused=refused)

    def results(self, outcomes: list[Outcome], sites: NDArray, device: torch.device, jobs: int | None) -> pd.DataFrame:
        """The table of `predict`, for nodes that have been read."""
        nodes = {i: outcome.value for i, outcome in enumerate(outcomes) if outcome.value}
        with computing(jobs):
            values = self.score(nodes, sites, device)
        patches = {i: node.patch for i, node in nodes.items()}
        caveats = self.description.caveats(patches, {i: patch.measures for i, patch in patches.items()})
        return outcome_table(intake.noted(outcomes, caveats), values)

    def admit(self, cohort: Cohort) -> tuple[NDArray, dict[int, DataError]]:
        """Each row's site, and by position the rows for which there is no model."""
        cohort.require("ct")
        column, known = self.description.columns.get("site"), self.description.ct_models
        if column is not None and not cohort.has(column):
            raise DataError(
                f"The model needs each patient's site ({listed(known)}), and the cohort has no column {column!r}. "
                f"Add it, or give one for all with --value {column}=SITE."
            )
        sites, refused = intake.read_groups(cohort, column)
        for i, (site, lesion) in enumerate(zip(sites, cohort.lesions, strict=True)):
            if site and site not in known:
                refused[i] = DataError(
                    f"The site {site!r} is none of the model's: {listed(known)}. Correct it.", "unknown site"
                )
            elif not known and "pet" not in lesion.images:
                refused[i] = DataError(
                    "There is no PET, and this classifier has only a PET-CT model. Give the PET, or train one "
                    "with --site or without the pet column.",
                    "no PET given",
                )
        return sites, refused

    def score(self, nodes: Mapping[int, Node], sites: NDArray, device: torch.device) -> pd.DataFrame:
        """The columns of `predict` for nodes that have been read, by their position in `sites`."""
        ct_models = self.description.ct_models
        rows = {name: [i for i in nodes if ct_models.get(sites[i]) == name] for name in self.members}
        rows[PET_CT] = [i for i, node in nodes.items() if "pet" in node.modalities]
        by_model = {}
        with track("Scoring", sum(map(len, rows.values()))) as advance:
            for name in filter(rows.get, self.members):
                by_model[name] = self._ensemble(name, [nodes[i] for i in rows[name]], device).set_axis(rows[name])
                advance(len(rows[name]))
        table = routed(by_model, nodes)[COLUMNS]
        return table.assign(
            outside_training=[flags(nodes[i].patch.measures, self.description.ranges) for i in table.index]
        )

    def explainer(self, cohort: Cohort, device: torch.device) -> Explainer:
        """For the CNN of the model that scores each node: the gradient of its log odds."""
        (sites, refused), settings = self.admit(cohort), self.description.settings
        site_of = {lesion.row: site for lesion, site in zip(cohort.lesions, sites, strict=True)}
        networks = {
            name: [inference.frozen(m.network(settings, device)) for m in members]
            for name, members in self.members.items()
        }
        read = node_reader(settings, use_pet=PET_CT in self.members)

        def explain(scans: Scans) -> Saliency:
            node = read(scans)
            name = PET_CT if "pet" in node.modalities else self.description.ct_models[site_of[scans.lesion.row]]
            patches = patch_set([node.patch], settings.patch)
            gradient = inference.saliency(networks[name], patches, 0).mean(axis=0)
            slope = self.description.models[name].fusion.cnn.slope
            return Saliency(
                node.patch.grid, dict(zip(node.modalities, slope * gradient[-len(node.modalities) :], strict=True))
            )

        return Explainer(explain, refused)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        arrays: dict[str, NDArray] = {}
        for name, members in self.members.items():
            arrays |= store.nested(f"{name}/baselines", self.baselines[name].arrays())
            for fold, member in enumerate(members, start=1):
                arrays |= store.nested(f"{name}/fold{fold}", member.arrays())
        store.save(Path(folder), self.KIND, self.description, arrays, overwrite)

    @classmethod
    def from_stored(cls, stored: Any, arrays: dict[str, NDArray]) -> NodeModel:
        description = Description.model_validate(stored)
        members = {
            name: [Member.from_arrays(store.under(f"{name}/fold{k + 1}", arrays)) for k in range(description.folds)]
            for name in description.models
        }
        baselines = {n: Baselines.from_arrays(store.under(f"{n}/baselines", arrays), OddsModel) for n in members}
        store.require_numbers(*arrays.values())
        (model := cls(description, members, baselines))._try_out()
        return model

    def _try_out(self) -> None:
        """Fails now, rather than on a patient, if the arrays do not fit the description."""
        known = self.description
        for name in {*self.members, *known.ct_models.values()}:
            blank = Evidence.blank(known.covariates, len(known.models[name].feature_names))
            store.require_numbers(
                *(m.probability(own).item() for m, own in self.baselines[name].applied(blank).values())
            )
            for member in self.members[name]:
                member.network(known.settings, torch.device("cpu"))
                store.require_numbers(
                    member.svm.log_odds(blank.features).item(), member.prior.log_odds(np.zeros((1, 1))).item()
                )

    def _ensemble(self, name: str, nodes: Sequence[Node], device: torch.device) -> pd.DataFrame:
        model, settings = self.description.models[name], self.description.settings
        parts = [member.parts(nodes, model.feature_names, settings, device) for member in self.members[name]]
        each = pd.concat([model.fusion(one)["probability"] for one in parts], axis=1)
        return model.fusion(np.mean(parts, axis=0)).assign(spread=each.std(axis=1))


def routed(by_model: Mapping[str, pd.DataFrame], nodes: Mapping[int, Node]) -> pd.DataFrame:
    """A row per node: the PET-CT model's where there is one, with its CT-only probability and size beside it."""
    named = {name: table.assign(model=name) for name, table in by_model.items()}
    ct_only = [table for name, table in named.items() if name != PET_CT]
    if not named:
        return pd.DataFrame(columns=COLUMNS)
    table = pd.concat([named[PET_CT], *ct_only] if PET_CT in named else ct_only)
    table = table[~table.index.duplicated()]
    if ct_only:
        table = table.assign(p_ct_only=pd.concat(ct_only)["probability"], ct_only_model=pd.concat(ct_only)["model"])
    table = table.join(pd.DataFrame([vars(nodes[i].size) for i in table.index], index=table.index))
    return table.reindex(columns=list(dict.fromkeys([*COLUMNS, *table.columns])))
