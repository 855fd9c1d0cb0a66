"""The recipe that fits the node classifier and validates it out of fold."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

import numpy as np

from radlore.core.coding import column_and_value
from radlore.core.covariates import define_covariates
from radlore.io.settings_files import resolve
from radlore.io.tables import CohortSource, read_cohort
from radlore.models import intake, origin
from radlore.models.fitting import computing
from radlore.models.nodes import transfer
from radlore.models.nodes.data import gather, read_labels
from radlore.models.nodes.ensembles import fit_ensembles
from radlore.models.nodes.fold import Fitter
from radlore.models.nodes.model import Description, NodeModel
from radlore.models.nodes.plan import plan_models, pool_sites
from radlore.models.nodes.settings import PRESETS, NodeSettings
from radlore.models.nodes.validation import out_of_fold
from radlore.models.study import Study
from radlore.nets.devices import choose_device
from radlore.runtime.cache import Cache

_COLUMNS = ("label", "benign", "site", "centre")


@dataclass(frozen=True)
class NodeClassifier:
    """Predicts whether a lymph node is malignant, from CT or PET-CT and its contour.

    Args:
        label: a column of 0 and 1, or "COLUMN=VALUE". Rows with an empty label are scored, never trained on.
        benign: the values of that column that mean benign, where there are several.
        site: a column of disease sites, each of which gets its own CT-only model.
        site_groups: sites that share one, as in ["larynx+hypopharynx"].
        centre: a column by which to stratify folds.
        covariates: clinical columns for a baseline to compare with. The classifier does not use them.
        split_by: a column whose values are held out in turn, "COLUMN=VALUE" to hold out one, or a column of dates,
            to hold out the latest fifth.
        dates: "day-first" or "month-first", where the dates themselves do not show it.
        by: further columns by which to show results.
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
    covariates: str | Sequence[str] | None = None
    split_by: str | None = None
    dates: str | None = None
    by: str | Sequence[str] | None = None
    start_from: NodeModel | str | Path | None = None
    folds: int = 5
    epochs: int | None = None
    settings: NodeSettings | str | Path | None = None

    def fit(
        self, cohort: CohortSource, seed: int = 0, *, device: str | None = None, jobs: int | None = None
    ) -> NodeModel:
        """Train each model in each fold. The result's `validation` is the out-of-fold record."""
        intake.check_run(self.folds, seed)
        cohort, where, source = (
            read_cohort(cohort),
            choose_device(device),
            origin.source_of(self.start_from, NodeModel, "nodes"),
        )
        settings = self._settings(source)
        covariates = define_covariates(cohort, self.covariates, [column_and_value(cohort, self.label)[0]])
        study = Study.read(
            cohort, covariates, centre=self.centre, by=self.by, site=self.site, split_by=self.split_by, dates=self.dates
        )
        labels = read_labels(study, self.label, self.benign, self.site)
        pools = pool_sites(labels.sites, [self.site_groups] if isinstance(self.site_groups, str) else self.site_groups)
        data = gather(study, labels, settings, self.folds, jobs)

        split_rng, training_rng, interval_rng = np.random.default_rng(seed).spawn(3)
        strata = [data.malignant, data.sites, data.has_pet, data.centres, ~data.malignant]
        splits = data.splits(strata, self.folds, split_rng)
        plan = plan_models(data, splits, pools, settings.least_patients)
        starts = transfer.starting_points(source, data, plan) if source else {}
        with computing(jobs):
            fitted = fit_ensembles(
                Fitter(data, settings, where, jobs, Cache.chosen()), splits, plan, starts, training_rng
            )
            record = data.record(splits, [p.measures for p in data.patches], source.description if source else None)
            description = Description(
                columns={name: getattr(self, name) for name in _COLUMNS} | {"split_by": study.partition.column},
                seed=seed,
                folds=len(splits),
                settings=settings,
                models={name: ensemble.description for name, ensemble in fitted.items()},
                ct_models={site: planned.name for planned in plan for site in planned.sites},
                **record,
            )
            members, baselines = ({n: getattr(e, part) for n, e in fitted.items()} for part in ("members", "baselines"))
            model = NodeModel(description, members, baselines)
            return replace(model, validation=out_of_fold(model, data, splits, plan, fitted, where, interval_rng))

    def _settings(self, source: NodeModel | None) -> NodeSettings:
        settings = source.description.settings if source and self.settings is None else resolve(self.settings, PRESETS)
        if source:
            origin.require_same(source.description.settings, settings, "patch", "network")
        return settings if self.epochs is None else settings.changed(training={"epochs": self.epochs})
