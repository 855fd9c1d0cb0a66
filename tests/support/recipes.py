"""Recipes that train in seconds, and tables to edit."""

import pandas as pd

import radlore as rl

TINY_OUTCOME = rl.preset("outcome", "small").changed(
    channels=(4,) * 8,
    patch={"shape": (16, 16, 16), "spacing_mm": (3, 3, 3)},
    training={"epochs": 2},
    features={"families": ["morph", "stat"], "filters": []},
)
TINY_NODES = rl.preset("nodes", "small").changed(
    least_patients=10,
    network={"channels": (4,) * 7 + (16,) * 5, "dense": 16, "sees_contour": True},
    training={"epochs": 1},
    search={"population": 8, "generations": 2, "cv": 3},
    features={"families": ["axial", "stat"], "only": []},
)

OUTCOME = rl.DeepProfiler(
    "days",
    "failed",
    competing="died_first",
    covariates="age,stage",
    horizons=(365, 730),
    centre="centre",
    folds=3,
    settings=TINY_OUTCOME,
)
NODES = rl.NodeClassifier("malignant", site="site", folds=2, settings=TINY_NODES)


def editable(table):
    """A cohort's table as text, with paths that hold from any folder."""
    frame = pd.read_csv(table, dtype=str, keep_default_na=False)
    for column in {"ct", "pet", "mask"} & set(frame):
        frame[column] = [str(table.parent / cell) if cell else "" for cell in frame[column]]
    return frame
