"""Training on the real cohorts: time, memory, and what each part of a recipe contributes.

python benchmarks/cohorts.py train FOLDER [RUN ...]   the runs that are named, or all; they share FOLDER/cache
python benchmarks/cohorts.py table FOLDER             their out-of-fold results, with paired differences
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import radlore as rl
from machine import DATA, describe, radlore
from radlore.core.survival import Survival
from radlore.io.settings_files import to_toml
from radlore.stats.bootstrap import Bootstrap
from radlore.stats.classification import auc
from radlore.stats.concordance import harrell_c

COMMANDS = {
    "lung": ["outcome", "--time", "days", "--event", "died", "--centre", "centre"],
    "nodules": ["nodes", "--label", "malignant"],
}
OUTCOME, NODES = rl.preset("outcome"), rl.preset("nodes")
RUNS = {
    "lung": OUTCOME,
    "lung-covariates": OUTCOME,
    "lung-network": OUTCOME.changed(radiomics_share=0),
    "lung-cox-loss-alone": OUTCOME.changed(radiomics_share=0, feature_weights=[0]),
    "lung-paper": rl.preset("outcome", "paper").changed(training={"epochs": 12}),
    "nodules": NODES,
    "nodules-paper": rl.preset("nodes", "paper").changed(
        patch=NODES.patch.model_dump(),
        network={"channels": NODES.network.channels, "dense": 64},
        training={"epochs": 12},
    ),
}


def train(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["RADLORE_CACHE"] = str(folder / "cache")
    for name in names or RUNS:
        (settings := folder / f"{name}.toml").write_text(to_toml(RUNS[name]))
        table = DATA / (cohort := name.split("-")[0]) / "cohort.csv"
        more = ["--covariates", "age,t_stage,n_stage"] * name.endswith("covariates")
        seconds, peak_gb = radlore(
            "train", *COMMANDS[cohort], *more, table, "--settings", settings, "-o", folder / name
        )
        print(f"{name}: {seconds / 60:.1f} min, {peak_gb:.2f} GB", flush=True)


def table(folder):
    for cohort in COMMANDS:
        runs = [name for name in RUNS if name.startswith(cohort) and (folder / name / "predictions.csv").exists()]
        found = {name: pd.read_csv(folder / name / "predictions.csv") for name in runs}
        known = pd.read_csv(DATA / cohort / "cohort.csv")[scored := found[cohort]["status"] == "ok"]
        bootstrap = Bootstrap(known["patient"].to_numpy(str), np.random.default_rng(0))
        measured = {
            f"{name} {column}": bootstrap(statistic(rows[column][scored].to_numpy(), known))
            for name, rows in found.items()
            for column in rows.columns.intersection(["score", "probability", "p_radiomics", "p_cnn"])
        }
        for name, own in measured.items():
            gaps = [
                f"minus {other} {(own - theirs).estimate():+.3f}" for other, theirs in measured.items() if other != name
            ]
            print(f"{name}: {own.estimate()}", *gaps, sep="\n    ")
        for name in sorted({cohort, "lung-covariates"}.intersection(runs)):
            print(name, *estimates(json.loads((folder / name / "metrics.json").read_text())), sep="\n    ")


def statistic(score, known):
    if "malignant" in known:
        return auc(score, known["malignant"].to_numpy(bool))
    return harrell_c(
        score, Survival(known["days"].to_numpy(), known["died"].to_numpy(bool)), known["centre"].to_numpy(str)
    )


def estimates(metrics, path=""):
    """The report's own, for the baselines."""
    for key, value in metrics.items():
        if isinstance(value, dict) and "value" in value and ("harrell" in key or key == "auc" or "minus" in path):
            yield f"{path}{key}: {value['value']:.3f} ({value['low']:.3f} to {value['high']:.3f})"
        elif isinstance(value, dict) and key not in ("by_model", "by", "within", "no_model"):
            yield from estimates(value, f"{path}{key}.")


if __name__ == "__main__":
    print(describe())
    {"train": train, "table": table}[sys.argv[1]](Path(sys.argv[2]).absolute(), *sys.argv[3:])
