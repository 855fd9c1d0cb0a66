"""Writes a small model of each kind in today's format, a synthetic patient for each, and their scores.

Run it once for each new format, as `PYTHONPATH=tests python tests/saved/save.py`. Never replace a released one.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import radlore as rl
from radlore.models.store import FORMAT
from radlore.synthetic.lung import lung_patients
from radlore.synthetic.neck import neck_patients
from support.cohorts import write_nifti_cohort
from support.recipes import NODES, OUTCOME

# Each kind's own features, so that a change to the engine shows.
KINDS = {
    "outcome": (OUTCOME, lung_patients, rl.preset("outcome").features),
    "nodes": (replace(NODES, site=None), neck_patients, rl.preset("nodes").features.changed(distances=[1])),
}

for kind, (recipe, patients, features) in KINDS.items():
    folder, rng = Path(__file__).with_name(f"format-{FORMAT}") / kind, np.random.default_rng(0)
    recipe = replace(recipe, folds=2, settings=recipe.settings.changed(features=features.model_dump()))
    with tempfile.TemporaryDirectory() as scratch:
        model = recipe.fit(write_nifti_cohort(patients(40, rng), Path(scratch, "cohort.csv")))
    model.save(folder / "model")
    new = write_nifti_cohort(patients(1, rng, "NEW"), folder / "cohort.csv")
    model.predict(new).to_csv(folder / "predictions.csv", index=False)
