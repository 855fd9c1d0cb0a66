from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import radlore as rl
from radlore.models.nodes.fusion import Fusion
from radlore.synthetic.neck import neck_patients
from support.cohorts import write_nifti_cohort
from support.phantoms import save
from support.recipes import NODES, TINY_NODES, editable

# So slow that a fine-tuned network still shows where it started.
FROZEN = TINY_NODES.changed(fine_tuning_rate=1e-9)


def first_layer(model, name, fold):
    return model.members[name][fold].weights["encoder.0.weight"]


def test_each_patient_gets_the_model_for_their_images_and_site(nodes_run, neck):
    model, rows = nodes_run[1], editable(neck)[:30]
    table, without_pet = model.predict(rows), model.predict(rows.drop(columns="pet"))
    assert table["model"].tolist() == np.where(rows["pet"] != "", "pet-ct", "ct-" + rows["site"]).tolist()
    assert without_pet["model"].tolist() == table["ct_only_model"].tolist() == ("ct-" + rows["site"]).tolist()
    assert table["p_ct_only"].tolist() == without_pet["probability"].tolist()
    assert (table["call"] == "malignant").equals(table["probability"] >= table["threshold"])
    assert (table["spread"] > 0).all() and table["under_size_limit"].equals(table["long_axis_mm"] < 17)


def test_a_smaller_site_is_fine_tuned_from_the_same_fold_of_the_largest(neck):
    model = replace(NODES, settings=FROZEN).fit(neck)
    assert model.description.models["ct-larynx"].started_from == "ct-oropharynx"
    for fold in (0, 1):
        np.testing.assert_allclose(
            first_layer(model, "ct-larynx", fold), first_layer(model, "ct-oropharynx", fold), atol=1e-7
        )
    assert not np.allclose(first_layer(model, "ct-larynx", 0), first_layer(model, "ct-larynx", 1))


def test_sites_are_pooled_when_asked_and_a_small_one_uses_the_all_patient_model(neck):
    rows = editable(neck).drop(columns="pet")
    rows.loc[rows["patient"].isin(["SYN-N004", "SYN-N005"]), "site"] = "Hypopharynx"
    rows.loc[rows["patient"].isin(["SYN-N001", "SYN-N002"]), "site"] = "nose"
    model = replace(NODES, site_groups=["larynx+hypopharynx"]).fit(rows)
    pooled = "ct-larynx+hypopharynx"
    assert model.description.ct_models == {
        "oropharynx": "ct-oropharynx",
        "larynx": pooled,
        "hypopharynx": pooled,
        "nose": "ct",
    }
    assert model.validation.metrics["by_model"]["ct"]["all_nodes"]["nodes"] == len(rows)


def test_another_hospitals_model_is_fine_tuned_but_never_on_its_own_patients(nodes_run, neck, tmp_path):
    run, source = nodes_run
    local = write_nifti_cohort(neck_patients(24, np.random.default_rng(3), "LOCAL"), tmp_path / "c.csv")
    model = replace(NODES, site=None, start_from=run, settings=FROZEN).fit(local)
    for mine, theirs in (("pet-ct", "pet-ct"), ("ct", "ct-oropharynx")):
        np.testing.assert_allclose(first_layer(model, mine, 1), first_layer(source, theirs, 1), atol=1e-7)
    assert set(model.description.fingerprints) > set(source.description.fingerprints)
    with pytest.raises(rl.DataError, match="was trained on 50 of these patients"):
        replace(NODES, start_from=run).fit(neck)
    with pytest.raises(rl.DataError, match="patch settings differ"):
        replace(NODES, start_from=run, settings="default").fit(local)


def test_unlabelled_rows_are_scored_and_change_nothing_else(neck):
    rows = editable(neck)
    unlabelled = rows.index % 6 == 0
    rows.loc[unlabelled, "malignant"] = ""
    table = NODES.fit(rows).validation.predictions
    without = NODES.fit(rows[~unlabelled])
    assert table["probability"][~unlabelled].tolist() == without.validation.predictions["probability"].tolist()
    assert table["probability"][unlabelled].tolist() == without.predict(rows[unlabelled])["probability"].tolist()
    assert (table["status"] == "ok").all()


def test_with_labels_random_by_patient_and_every_node_twice_the_auc_is_at_chance(tmp_path):
    rng = np.random.default_rng(4)
    rows = editable(write_nifti_cohort(neck_patients(90, rng), tmp_path / "c.csv"))
    rows["malignant"] = rows["patient"].map({patient: str(rng.integers(2)) for patient in rows["patient"]})
    doubled = pd.concat([rows, rows.assign(lesion=rows["lesion"] + " again")])
    settings = TINY_NODES.changed(search={"population": 20, "generations": 5})
    found = rl.NodeClassifier("malignant", folds=3, settings=settings).fit(doubled).validation.metrics["all_nodes"]
    for part in ("fusion", "radiomics", "cnn"):
        assert found[part]["auc"].low < 0.5 < found[part]["auc"].high


def test_nodes_that_cannot_be_scored_say_why_and_a_large_one_is_flagged(nodes_run, neck, tmp_path):
    rows = editable(neck).iloc[[0] * 5].reset_index(drop=True)
    pet, grid = rl.read_image(rows["pet"][0]), rl.read_image(rows["ct"][0]).grid
    tiny, large = np.zeros((2, *grid.shape), np.uint8)
    tiny[9, 9:12, 9], large[10:50, 10:30, 5:12] = 1, 1
    rows.loc[0, "site"] = "tongue"
    rows.loc[1, "pet"] = save(
        rl.Volume.from_array(pet.array, rl.Grid.axial(pet.grid.shape, 3, 700)), tmp_path / "far.nii"
    )
    rows.loc[2, "pet"] = save(rl.Volume.from_array(pet.array * 4000, pet.grid), tmp_path / "bq.nii")
    rows.loc[3, "mask"] = save(rl.Volume.from_array(tiny, grid), tmp_path / "tiny.nii")
    rows.loc[4, "mask"] = save(rl.Volume.from_array(large, grid), tmp_path / "large.nii")
    table = nodes_run[1].predict(rows)
    for status, cause in zip(
        table["status"], ["'tongue' is none of", "PET covers 0%", "not in SUV", "3 voxel", "ok"], strict=True
    ):
        assert cause in status
    assert "reaches past the patch" in table["warnings"][4] and "not under 17 mm" in table["warnings"][4]
    assert (table["short_axis_mm"][4], table["under_size_limit"][4]) == (20, False)


def test_without_pet_a_classifier_that_has_only_a_pet_ct_model_gives_a_status(neck):
    rows = editable(neck)
    model = replace(NODES, site=None).fit(rows[rows["pet"] != ""])
    assert "only a PET-CT model" in model.predict(rows[rows["pet"] == ""][:1])["status"].item()


@pytest.mark.parametrize(
    ("recipe", "labels", "message"),
    [
        (NODES, "1", "one class"),
        (NODES, "0", "one class"),
        (replace(NODES, site_groups=["larynx+lip"]), None, "names 'lip', but the sites are larynx, oropharynx"),
    ],
)
def test_a_cohort_or_grouping_that_cannot_be_trained_is_refused(neck, recipe, labels, message):
    rows = editable(neck)
    with pytest.raises(rl.DataError, match=message):
        recipe.fit(rows.assign(malignant=labels or rows["malignant"]))


def test_a_pet_that_is_zero_over_the_node_does_not_cover_it(nodes_run, neck, tmp_path):
    rows = editable(neck)[:1]
    pet = rl.read_image(rows["pet"][0])
    cut = rl.Volume.from_array(pet.array * (np.arange(pet.grid.shape[2]) < 6), pet.grid)
    assert "The PET covers" in nodes_run[1].predict(rows.assign(pet=save(cut, tmp_path / "pet.nii")))["status"][0]


def test_other_nodes_of_a_scan_are_recognised_under_any_name(neck):
    rows = editable(neck).drop(columns="pet")
    recipe, first = replace(NODES, site=None), rows["lesion"].isin(["LN1", "LN2"])
    model = recipe.fit(rows[first].assign(patient=rows["patient"] + rows["lesion"]))
    assert (model.validation.predictions.groupby(rows["ct"][first].to_numpy())["fold"].nunique() == 1).all()
    with pytest.raises(rl.DataError, match="was trained on 50 of these patients"):
        replace(recipe, start_from=model).fit(rows[~first])


@pytest.mark.parametrize(
    ("preset", "nodes", "weight"), [("paper", 4000, 2 / 3), ("default", 4000, 0.91), ("default", 4, 0.62)]
)
def test_the_fusion_trusts_the_better_part_as_far_as_the_nodes_allow(preset, nodes, weight):
    malignant = np.arange(nodes) % 2 == 0
    parts = np.column_stack([np.where(malignant, 2.0, -2.0), np.zeros(nodes)])
    fusion = Fusion.fit(parts, malignant, malignant | True, rl.preset("nodes", preset).calling)
    assert fusion.radiomics_weight == pytest.approx(weight, abs=0.01)
    assert (fusion(parts)["call"][malignant] == "malignant").all()
