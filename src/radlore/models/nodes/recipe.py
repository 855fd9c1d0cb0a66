"""The recipe that fits the node classifier and validates it out of fold."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from radlore.core.cohort import Cohort
from radlore.core.errors import DataError
from radlore.core.splits import Split, nested_splits
from radlore.core.validation import Validation
from radlore.io.lesions import outcome_table
from radlore.io.settings_files import resolve
from radlore.io.tables import CohortSource, read_cohort
from radlore.models import intake
from radlore.models.loading import load_model
from radlore.models.nodes import assessment, transfer
from radlore.models.nodes.data import NodeData, gather, read_labels
from radlore.models.nodes.ensembles import FittedEnsemble, fit_ensembles
from radlore.models.nodes.model import COLUMNS, Description, NodeModel, routed
from radlore.models.nodes.plan import Planned, plan_models, pool_sites
from radlore.models.nodes.settings import PRESETS, NodeSettings
from radlore.models.protocols import protocol_mix
from radlore.nets.devices import choose_device, computing
from radlore.runtime.executor import cores


@dataclass(frozen=True)
class NodeClassifier:
    """Predicts whether a lymph node is malignant, from CT or PET-CT and its contour.

    Args:
        label: a column of 0 and 1, or "COLUMN=VALUE". Rows with an empty label are scored, never trained on.
        benign: the values of that column that mean benign, where there are several.
        site: a column of disease sites, each of which gets its own CT-only model.
        site_groups: sites that share one, as in ["larynx+hypopharynx"].
        centre: a column by which to stratify folds.
        start_from: a node classifier, or its folder, whose networks are fine-tuned.
        folds: outer folds. With 1, a fifth of the patients is held out for scoring.
        epochs: replaces the number in the settings.
        settings: a preset ("default", "paper" or "small"), a TOML file, or a value from `preset`. By default,
            those of `start_from` if that is given.
    """

    label: str
    _: KW_ONLY
    benign: str | None = None
    site: str | None = None
    site_groups: Sequence[str] = ()
    centre: str | None = None
    start_from: NodeModel | str | Path | None = None
    folds: int = 5
    epochs: int | None = None
    settings: NodeSettings | str | Path | None = None

    def fit(
        self, cohort: CohortSource, seed: int = 0, *, device: str | None = None, jobs: int | None = None
    ) -> NodeModel:
        """Train each model in each fold. The result's `validation` is the out-of-fold record."""
        intake.check_run(self.folds, seed)
        cohort, where, source = read_cohort(cohort), choose_device(device), self._source()
        settings = self._settings(source)
        labels = read_labels(cohort, self.label, self.benign, self.site, self.centre)
        pools = pool_sites(labels.sites, [self.site_groups] if isinstance(self.site_groups, str) else self.site_groups)
        data = gather(cohort, labels, settings, self.folds, jobs)

        split_rng, training_rng, interval_rng = np.random.default_rng(seed).spawn(3)
        strata = [data.malignant, data.sites, data.has_pet, data.centres, ~data.malignant]
        splits = nested_splits(data.groups, strata, self.folds, split_rng)
        plan = plan_models(data, splits, pools, settings.least_patients)
        starts = transfer.starting_points(source, data, plan) if source else {}
        with computing(jobs):
            fitted = fit_ensembles(data, splits, plan, starts, settings, training_rng, where, cores(jobs))
            seen = intake.fingerprints_seen([node.patch for node in data.nodes], splits)
            description = Description(
                columns={"label": self.label, "benign": self.benign, "site": self.site, "centre": self.centre},
                seed=seed,
                folds=self.folds,
                settings=settings,
                models={name: ensemble.description for name, ensemble in fitted.items()},
                ct_models={site: planned.name for planned in plan for site in planned.sites},
                protocols=protocol_mix(node.patch.protocol for node in data.nodes),
                fingerprints=tuple(sorted({*seen, *(source.description.fingerprints if source else ())})),
            )
            model = NodeModel(description, {name: ensemble.members for name, ensemble in fitted.items()})
            held_out = _as_in_use(data, plan, fitted)
            data, predictions = _every_row(model, cohort, data, held_out, where)
        excluded = intake.exclusions(data.outcomes)
        return replace(model, validation=_record(data, splits, fitted, held_out, predictions, excluded, interval_rng))

    def _source(self) -> NodeModel | None:
        source = load_model(self.start_from) if isinstance(self.start_from, str | Path) else self.start_from
        if source is not None and not isinstance(source, NodeModel):
            raise DataError(f"{self.start_from} is not a node classifier. Give one that 'train nodes' made.")
        return source

    def _settings(self, source: NodeModel | None) -> NodeSettings:
        settings = source.description.settings if source and self.settings is None else resolve(self.settings, PRESETS)
        if source:
            transfer.require_same_network(source, settings)
        return settings if self.epochs is None else settings.changed(training={"epochs": self.epochs})


def _as_in_use(data: NodeData, plan: list[Planned], fitted: dict[str, FittedEnsemble]) -> pd.DataFrame:
    """Each held-out node's result from the model that `predict` would choose for it."""
    tables = {planned.name: fitted[planned.name].held_out for planned in plan}
    for planned in plan:
        if planned.sites:
            table = tables[planned.name]
            tables[planned.name] = table[np.isin(data.sites[table.index], planned.sites)]
    return routed(tables, dict(enumerate(data.nodes)))


def _every_row(
    model: NodeModel, cohort: Cohort, data: NodeData, held_out: pd.DataFrame, device: torch.device
) -> tuple[NodeData, pd.DataFrame]:
    """Labelled nodes as their fold scored them, and unlabelled ones as `predict` would, refusals included."""
    (sites, refused), labelled = model.admit(cohort), set(data.positions)
    outcomes = [
        replace(o, value=None, error=refused[i]) if i in refused and o.value else o for i, o in enumerate(data.outcomes)
    ]
    others = {i: o.value for i, o in enumerate(outcomes) if o.value and i not in labelled}
    values = held_out[[*COLUMNS, "fold"]].set_axis(data.positions[held_out.index])
    if others:
        values = pd.concat([values, model.score(others, sites, device)])
    return replace(data, outcomes=outcomes), intake.mark_unscored(outcome_table(outcomes, values), "probability")


def _record(
    data: NodeData,
    splits: list[Split],
    fitted: dict[str, FittedEnsemble],
    held_out: pd.DataFrame,
    predictions: pd.DataFrame,
    excluded: pd.DataFrame,
    rng: np.random.Generator,
) -> Validation:
    overall = assessment.assess(data, held_out, rng)
    by_model = {n: assessment.assess(data, e.held_out, rng) if len(fitted) > 1 else overall for n, e in fitted.items()}
    metrics = {
        "auc": overall["all_nodes"]["fusion"]["auc"],
        **overall,
        "by_model": by_model,
        "padding": assessment.padding(data, rng),
        "counts": assessment.counts(data),
    }
    tables = {
        table: pd.concat(ensemble.tables[table].assign(model=name) for name, ensemble in fitted.items())
        for table in ("training", "pareto", "features")
    }
    tables["roc"] = assessment.roc_curves(data, held_out)
    return Validation(predictions, intake.split_table(data.patients, splits), excluded, metrics, tables)
