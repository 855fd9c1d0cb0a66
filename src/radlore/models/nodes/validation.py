"""The node classifier's record: out of fold, or frozen on another cohort."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from radlore.assessment.nodes import Scored, assess, performance
from radlore.core.cohort import Cohort
from radlore.core.covariates import Clinical, Covariate
from radlore.core.errors import DataError
from radlore.core.splits import Split
from radlore.core.validation import Validation
from radlore.io.lesions import outcome_table
from radlore.models import intake
from radlore.models.nodes import rivals
from radlore.models.nodes.data import NodeData, labelled, read_labels
from radlore.models.nodes.ensembles import FittedEnsemble
from radlore.models.nodes.model import COLUMNS, NodeModel, routed
from radlore.models.nodes.plan import Planned
from radlore.models.sample import flagged_by_fold
from radlore.models.study import Study
from radlore.runtime.progress import log
from radlore.stats.bootstrap import Bootstrap
from radlore.stats.classification import auc

_PADDED_FROM = 0.05


def out_of_fold(
    model: NodeModel,
    data: NodeData,
    splits: list[Split],
    plan: list[Planned],
    fitted: dict[str, FittedEnsemble],
    device: torch.device,
    rng: np.random.Generator,
) -> Validation:
    held_out = _as_in_use(data, plan, fitted)
    held_out["outside_training"] = flagged_by_fold([patch.measures for patch in data.patches], splits)
    data, predictions = _every_row(model, data, held_out, device)
    metrics, tables = _findings(model, data, held_out, {name: e.held_out for name, e in fitted.items()}, rng)
    for table in ("training", "pareto", "features"):
        tables[table] = pd.concat(ensemble.tables[table].assign(model=name) for name, ensemble in fitted.items())
    excluded = intake.exclusions(data.outcomes)
    return Validation(metrics, tables, excluded, predictions, intake.split_table(data.patients, splits))


def external(
    model: NodeModel,
    cohort: Cohort,
    columns: dict[str, Any],
    device: torch.device,
    jobs: int | None,
    rng: np.random.Generator,
) -> Validation:
    """`columns` has label, benign, centre, by and dates. Nothing is refitted."""
    (covariates, no_clinical), site = _readable(cohort, model.description.covariates), model.description.columns["site"]
    sites, refused = model.admit(cohort)
    study = Study.read(
        cohort, covariates, centre=columns["centre"], by=columns["by"], site=site, dates=columns["dates"]
    )
    labels = read_labels(study, columns["label"], columns["benign"], site)
    data = labelled(study, labels, model.read(cohort, labels.refused | refused, jobs))
    model.description.require_unseen(data.patients, data.patches)
    predictions = model.results(data.outcomes, sites, device, jobs)
    by_model = {}
    for name, table in predictions.iloc[data.positions].reset_index(drop=True).groupby("model", sort=False):
        saved = model.description.models[name]
        table = rivals.beside(table, model.baselines[name], data.evidence_of(table.index, saved.feature_names))
        by_model[name] = rivals.called(table, saved.rival_thresholds)
    metrics, tables = _findings(model, data, pd.concat(by_model.values()), by_model, rng)
    metrics |= {"columns": columns, "no_clinical_baseline": no_clinical}
    return Validation(metrics, tables, intake.exclusions(data.outcomes), predictions)


def _readable(cohort: Cohort, covariates: Sequence[Covariate]) -> tuple[Sequence[Covariate], str | None]:
    """Only a baseline uses the covariates, so a cohort that cannot give them loses that and nothing else."""
    try:
        errors = list(Clinical.read(cohort, covariates)[1].values())
    except DataError as error:
        errors = [error]
    if not errors:
        return covariates, None
    log.warning("There is no clinical baseline. %s", errors[0])
    return (), errors[0].reason


def _findings(
    model: NodeModel, data: NodeData, table: pd.DataFrame, by_model: dict[str, pd.DataFrame], rng: np.random.Generator
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    def scored(table: pd.DataFrame) -> Scored:
        rows = table.index.to_numpy()
        return Scored(data.subjects()[rows], data.malignant[rows], data.small[rows], table)

    (metrics, tables), rows = assess(scored(table), rng), table.index.to_numpy()
    overall = {name: metrics[name] for name in ("all_nodes", "under_size_limit")}
    metrics |= {
        "by_model": {n: performance(scored(t), rng) if len(by_model) > 1 else overall for n, t in by_model.items()},
        "padding": _padding(data, rng),
        "counts": data.counts(rows, table["outside_training"]),
    }
    return metrics, tables | {"cohort": data.cohort_table(rows, model.description)}


def _padding(data: NodeData, rng: np.random.Generator) -> dict[str, Any]:
    """Whether the scans' extent gives the label away, as when crops were cut to each node's size."""
    share = np.array([patch.padding for patch in data.patches])
    area = Bootstrap(data.groups, rng)(auc(-share, data.malignant)).estimate()
    padded = int((share > _PADDED_FROM).sum())
    return {
        "padded_patches": padded,
        "auc_of_extent": area,
        "informative": padded > 0 and (area.low > 0.5 or area.high < 0.5),
    }


def _as_in_use(data: NodeData, plan: list[Planned], fitted: dict[str, FittedEnsemble]) -> pd.DataFrame:
    """Each held-out node's result from the model that `predict` would choose for it."""
    tables = {planned.name: fitted[planned.name].held_out for planned in plan}
    for planned in plan:
        if planned.sites:
            table = tables[planned.name]
            tables[planned.name] = table[np.isin(data.sites[table.index], planned.sites)]
    return routed(tables, dict(enumerate(data.nodes)))


def _every_row(
    model: NodeModel, data: NodeData, held_out: pd.DataFrame, device: torch.device
) -> tuple[NodeData, pd.DataFrame]:
    """Labelled nodes as their fold scored them, and unlabelled ones as `predict` would, refusals included."""
    (sites, refused), labelled = model.admit(data.study.cohort), set(data.positions)
    outcomes = [
        replace(o, value=None, error=refused[i]) if i in refused and o.value else o for i, o in enumerate(data.outcomes)
    ]
    others = {i: o.value for i, o in enumerate(outcomes) if o.value and i not in labelled}
    values = held_out[[*COLUMNS, "outside_training", "fold"]].set_axis(data.positions[held_out.index])
    if others:
        values = pd.concat([values, model.score(others, sites, device)])
    return replace(data, outcomes=outcomes), intake.mark_unscored(outcome_table(outcomes, values), "probability")
