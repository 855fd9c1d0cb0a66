"""The statistics of a report, on simulated patients.

python benchmarks/validation.py coverage [REPEATS]   how often each 95% interval holds the truth
python benchmarks/validation.py risks                predicted against true risk under competing death
python benchmarks/validation.py speed                from scores to a written report, by number of patients
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import radlore as rl
from machine import describe
from radlore.assessment import nodes, outcome
from radlore.assessment.discrimination import Forecast
from radlore.core.columns import Grouping
from radlore.core.covariates import Clinical, Covariate
from radlore.core.splits import nested_splits
from radlore.models.baselines import Baselines
from radlore.models.deep_profiler.risk import RiskStage
from radlore.models.linear import fit_odds
from radlore.synthetic.lung import lung_patients
from radlore.synthetic.neck import neck_patients
from radlore.workflows.model_report import write_validation
from support import outcomes
from support.cohorts import write_nifti_cohort
from support.recipes import NODES, OUTCOME


def coverage(repeats=1000):
    for estimates, patients in ((outcomes.node_estimates, 129), (outcomes.outcome_estimates, 200)):
        found = outcomes.coverage(estimates, patients, int(repeats), np.random.default_rng(0), population=200_000)
        print(f"{estimates.__name__}, {patients} patients, {repeats} cohorts\n{found.to_string()}", flush=True)


def risks():
    """The saved model on new patients, over 40 cohorts."""
    print("truth, patients, model: mean error and mean absolute error at", outcomes.HORIZONS)
    for fine_gray in (True, False):
        new = outcomes.trial(5000, np.random.default_rng(1), fine_gray=fine_gray)
        for patients, name in ((200, "Fine-Gray"), (5000, "Fine-Gray"), (5000, "death censored")):
            errors = []
            for rng in np.random.default_rng(0).spawn(40):
                data = outcomes.trial(patients, rng, fine_gray=fine_gray)
                survival = data.survival if name == "Fine-Gray" else data.survival.cause_specific()
                stage = RiskStage.pooled(data.score, data.evidence, survival)
                errors.append(stage.forecasts(new.score, new.evidence, outcomes.HORIZONS)["model"][1] - new.risks)
            bias, size = (values.mean(axis=(0, 1)).round(3) for values in (np.array(errors), np.abs(errors)))
            print("Fine-Gray" if fine_gray else "cause-specific", patients, name, bias, size)


def grouped(subjects):
    centres = np.array([f"centre {patient % 4}" for patient in subjects.patients], dtype=object)
    return replace(subjects, centres=centres, groupings={"centre": Grouping(centres, sorted(set(centres)))})


def outcome_findings(count, rng):
    """Five folds of second stages and baselines on 287 features, and five predictors at three horizons."""
    data = outcomes.trial(count, rng, features=287)
    RiskStage.pooled(data.score, data.evidence, data.survival)
    splits = nested_splits(data.patients, [data.survival.event], 5, rng)
    folds = [
        RiskStage.of_fold(data.score, data.evidence, data.survival, s).forecasts(
            data.score[s.test], data.evidence[s.test], outcomes.HORIZONS
        )
        for s in splits
    ]
    order = np.concatenate([split.test for split in splits]).argsort()
    forecasts = {n: Forecast(*map(np.concatenate, zip(*(f[n] for f in folds), strict=True)))[order] for n in folds[0]}
    scored = outcomes.scored(forecasts, data.survival, data.patients, outcomes.HORIZONS)
    clinical = Clinical((Covariate(name="age"),), [data.evidence.clinical], count)
    return outcome.assess(replace(scored, subjects=grouped(scored.subjects), clinical=clinical), rng)


def node_findings(count, rng):
    """Four nodes a patient, eleven fits of the baselines on 367 features, and six predictors."""
    scored = outcomes.clustered_nodes(count, rng)
    evidence = outcomes.trial(len(scored.malignant), rng, features=367).evidence
    splits = nested_splits(scored.subjects.patients, [scored.malignant], 5, rng)
    for rows in [np.arange(len(scored.malignant)), *(part for s in splits for part in (s.train, s.development))]:
        Baselines.fit(
            evidence[rows], lambda columns, priors, rows=rows: fit_odds(columns, scored.malignant[rows], priors)
        )
    table = scored.table
    for name in ("radiomics", "cnn", "clinical", "logistic"):
        probability = table["probability"] ** rng.uniform(0.5, 2, len(table))
        table = table.assign(**{f"p_{name}": probability, f"{name}_calls": probability > 0.2})
    return nodes.assess(replace(scored, table=table, subjects=grouped(scored.subjects)), rng)


def speed():
    """A tiny trained model lends its description, its training figures and six scans for the worst errors."""
    rng, folder = np.random.default_rng(0), Path(tempfile.mkdtemp())
    kinds = {"outcome": (OUTCOME, lung_patients, outcome_findings), "nodes": (NODES, neck_patients, node_findings)}
    for kind, (recipe, patients, findings) in kinds.items():
        cohort = rl.read_cohort(write_nifti_cohort(patients(50, rng), folder / kind / "cohort.csv"))
        model = recipe.fit(cohort)
        for count in (1000, 3000, 10_000):
            started = time.perf_counter()
            metrics, tables = findings(count, rng)
            tables["errors"] = tables["errors"].assign(row=pd.RangeIndex(len(tables["errors"])) + 1)
            own = model.validation
            validation = replace(own, metrics=own.metrics | metrics, tables=own.tables | tables)
            write_validation(model, validation, cohort, folder / kind / "run")
            print(f"{kind}, {count} patients: {time.perf_counter() - started:.1f} s", flush=True)


if __name__ == "__main__":
    print(describe())
    {"coverage": coverage, "risks": risks, "speed": speed}[sys.argv[1]](*sys.argv[2:])
