"""Absolute risk, and how far one prediction can be trusted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import radlore as rl
from support.phantoms import save
from support.recipes import OUTCOME, editable


def test_risk_follows_the_equation_in_the_report_at_any_horizon(outcome_run, lung):
    model, rows = rl.load_model(outcome_run[0]), editable(lung)[:8]
    table, equation = model.predict(rows, horizons="200,730"), model.stage.equation(model.description.covariates, [200])
    values = {"image score": table["image_score"], "age": rows["age"].astype(float)}
    values |= {f"stage: {stage.lower()}": rows["stage"] == stage for stage in ("I", "II")}
    score = sum(coefficient * (values[term] - mean) for term, coefficient, mean in equation["terms"])
    np.testing.assert_allclose(table["score"], score)
    np.testing.assert_allclose(table["risk_200"], 1 - (1 - equation["typical_risks"][200]) ** np.exp(score))
    assert (table["risk_200"] < table["risk_730"]).all() and table["risk_730"].equals(model.predict(rows)["risk_730"])
    assert (table["risk_group"] == "high").equals(score > equation["high_above"])


def test_a_gap_is_warned_of_an_unknown_category_is_a_status_and_an_absent_column_is_refused(outcome_run, lung):
    rows = editable(lung).iloc[[0] * 4].assign(age=["", "60", "sixty", "720"], stage=["i", "III", "I", "I"])
    table = outcome_run[1].predict(rows)
    assert table["risk_365"].notna().tolist() == [True, False, False, True]
    assert "'age' is not given" in table["warnings"][0] and table["outside_training"][3] == "age"
    assert "none of the model's categories: i, ii" in table["status"][1] and "not a number" in table["status"][2]
    with pytest.raises(rl.DataError, match="--value stage=VALUE"):
        outcome_run[1].predict(rows.drop(columns="stage"))


@pytest.mark.parametrize(("run", "table"), [("outcome_run", "lung"), ("nodes_run", "neck")])
def test_size_slices_and_intensities_outside_the_training_data_are_flagged(run, table, request, tmp_path):
    rows = (
        editable(request.getfixturevalue(table))
        .drop(columns="pet", errors="ignore")
        .iloc[[0] * 4]
        .reset_index(drop=True)
    )
    ct = rl.read_image(rows["ct"][0])
    thin = ct.grid.respaced((*ct.grid.spacing_mm[:2], ct.grid.spacing_mm[2] / 2))
    large = np.zeros(ct.grid.shape, np.uint8)
    large[5:-5, 5:-5, 2:-2] = 1
    rows.loc[1, "ct"] = save(rl.Volume.from_array(ct.array.repeat(2, axis=2), thin), tmp_path / "thin.nii")
    rows.loc[2, "ct"] = save(
        rl.Volume.from_array(np.where(ct.array > -60, ct.array + 200, ct.array), ct.grid), tmp_path / "bright.nii"
    )
    rows.loc[3, "mask"] = save(rl.Volume.from_array(large, ct.grid), tmp_path / "large.nii")
    found = request.getfixturevalue(run)[1].predict(rows)
    assert found["outside_training"][:3].tolist() == ["", "slice thickness (mm)", "mean intensity (HU)"]
    assert "volume (mL)" in found["outside_training"][3] and "of the training data" in found["warnings"][3]


def test_many_covariates_of_noise_earn_nothing_out_of_fold(lung):
    rng, rows = np.random.default_rng(0), editable(lung)
    noise = pd.DataFrame(rng.normal(size=(40, 30))).add_prefix("noise")
    rows[["days", "failed"]] = rows[["days", "failed"]].sample(frac=1, random_state=0).to_numpy()
    model = replace(OUTCOME, competing=None, centre=None, covariates=list(noise)).fit(rows.join(noise))
    metrics = model.validation.metrics
    assert metrics["harrell_c"].low < 0.5 and metrics["clinical"]["harrell_c"].low < 0.5
    refitted = model.predict(rows.join(noise))["score"][rows["failed"] == "1"]
    assert refitted.corr(-rows["days"].astype(float), "spearman") > 0.5  # what a leak would have looked like


def test_a_horizon_past_follow_up_is_refused_before_training(lung):
    with pytest.raises(rl.DataError, match="horizon 9000 is past the longest follow-up"):
        replace(OUTCOME, horizons=9000).fit(lung)
