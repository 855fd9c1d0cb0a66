"""What every model promises."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import radlore as rl
from support.phantoms import restored_as, save
from support.recipes import NODES, OUTCOME, editable


@dataclass
class Trained:
    recipe: object
    table: Path
    run: Path
    model: object
    result: str


@pytest.fixture(params=["outcome", "nodes"])
def trained(request):
    recipe, table, result = (OUTCOME, "lung", "score") if request.param == "outcome" else (NODES, "neck", "probability")
    return Trained(recipe, request.getfixturevalue(table), *request.getfixturevalue(f"{request.param}_run"), result)


def test_a_patient_scores_the_same_alone_in_a_batch_and_in_a_new_process(trained, tmp_path):
    rows = editable(trained.table)[:16]
    together = trained.model.predict(rows)[trained.result]
    assert together.nunique() == 16
    for i in (5, 15):
        assert trained.model.predict(rows[i : i + 1])[trained.result].item() == together[i]
    rows.to_csv(tmp_path / "new.csv", index=False)
    subprocess.run(
        [sys.executable, "-m", "radlore", "predict", trained.run, "new.csv", "-o", "."], cwd=tmp_path, check=True
    )
    np.testing.assert_allclose(pd.read_csv(tmp_path / "predictions.csv")[trained.result], together, atol=1e-6)


def test_the_same_seed_gives_the_same_model_whatever_the_order_of_rows(trained, tmp_path):
    trained.recipe.fit(editable(trained.table).sample(frac=1, random_state=0), seed=0).save(tmp_path / "again")
    for name in ("model.json", "weights.safetensors"):
        assert (tmp_path / "again" / name).read_bytes() == (trained.run / "model" / name).read_bytes()


def test_a_folds_scores_do_not_depend_on_its_other_test_patients(trained, tmp_path):
    before, rows = trained.model.validation.predictions, editable(trained.table)
    changed = rows["patient"].isin(before.query("fold == 1")["patient"].unique()[:4])
    for path in rows.loc[changed, "ct"].unique():
        ct = rl.read_image(path)
        rows["ct"] = rows["ct"].replace(
            path, save(rl.Volume.from_array(ct.array - 60, ct.grid), tmp_path / Path(path).name)
        )
    if "days" in rows:
        rows.loc[before["fold"] == 1, "days"] = "5"
        rows.loc[changed, "age"] = "20"
    after = trained.recipe.fit(rows).validation.predictions
    others = (before["fold"] == 1) & ~changed
    pd.testing.assert_frame_equal(after[others].drop(columns="warnings"), before[others].drop(columns="warnings"))
    assert (after[trained.result] != before[trained.result])[changed].all()


def test_a_scan_stored_another_way_scores_the_same_and_is_recognised(trained, tmp_path):
    rows = editable(trained.table).iloc[[0, 0]].reset_index(drop=True)
    for column in {"ct", "pet", "mask"} & set(rows):
        stored = restored_as(rl.read_image(rows[column][0]), (2, 0, 1), (True, False, True))
        rows.loc[1, column] = save(stored, tmp_path / f"{column}.mha")
    table = trained.model.predict(rows)
    assert table[trained.result][1] == pytest.approx(table[trained.result][0], abs=2e-3)
    assert table["warnings"].str.contains("trained on this scan").all()


def test_splits_and_predictions_agree_on_who_was_held_out(trained):
    splits, predictions = (pd.read_csv(trained.run / name) for name in ("splits.csv", "predictions.csv"))
    assert not splits.duplicated(["patient", "fold"]).any()
    assert set(splits["role"]) == {"train", "validation", "test"}
    held_out = splits.query("role == 'test'").set_index("patient")["fold"]
    assert predictions["fold"].tolist() == held_out[predictions["patient"]].tolist()


def test_one_fold_scores_a_fifth_and_says_why_not_the_rest(trained):
    model = replace(trained.recipe, folds=1).fit(trained.table)
    table = model.validation.predictions
    scored = table["status"] == "ok"
    assert table["patient"][scored].nunique() == table["patient"].nunique() // 5
    assert table[trained.result].notna().equals(scored)
    assert table["status"][~scored].str.contains("used for training").all()
    again = model.predict(editable(trained.table)[scored])
    assert again[trained.result].tolist() == pytest.approx(table[trained.result][scored].tolist())
    assert again["spread"].isna().all() and not again["warnings"].str.contains("trained on").any()


def test_bad_rows_keep_their_place_and_name_the_patient_and_cause(trained, tmp_path):
    rows = editable(trained.table).drop_duplicates("patient")[:7].reset_index(drop=True)
    ct, mask = rl.read_image(rows["ct"][3]), rl.read_image(rows["mask"][2])
    rows.loc[0, "ct"] = str(tmp_path / "absent.nii")
    rows.loc[1, "mask"] = save(rl.Volume.from_array(mask.array * 0, mask.grid), tmp_path / "empty.nii")
    rows.loc[2, "mask"] = save(
        rl.Volume.from_array(mask.array, rl.Grid.axial(mask.grid.shape, 1, 900)), tmp_path / "far.nii"
    )
    rows.loc[3, "ct"] = save(rl.Volume.from_array(ct.array + 1100, ct.grid), tmp_path / "raw.nii")
    rows.loc[4, "roi"] = "9"
    rows.loc[5, "ct"] = ""
    table = trained.model.predict(rows)
    causes = [
        "does not exist",
        "is empty",
        "misses its image",
        "not in Hounsfield",
        "no region '9'",
        "ct cell is empty",
    ]
    for patient, status, cause in zip(rows["patient"], table["status"], causes, strict=False):
        assert patient in status and cause in status
    assert table[trained.result].notna().tolist() == [False] * 6 + [True]
    assert list(trained.model.predict(rows[:2]).columns) == list(table.columns)


def test_what_is_shared_holds_no_identifier_or_path(trained):
    shared = [*trained.run.glob("model/*"), *trained.run.glob("figures/*"), trained.run / "report.html"]
    assert {path.suffix for path in trained.run.glob("model/*")} == {".json", ".safetensors"}
    for path in shared:
        assert b"SYN-" not in path.read_bytes() and str(trained.table.parent).encode() not in path.read_bytes()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda header: header.update(format=99), "Upgrade radlore"),
        (lambda header: header["model"].update(seed=1), "damaged, was edited"),
        (lambda header: header.clear(), "damaged or incomplete"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(trained, spoil, message, tmp_path):
    description = shutil.copytree(trained.run / "model", tmp_path / "model") / "model.json"
    header = json.loads(description.read_text())
    spoil(header)
    description.write_text(json.dumps(header))
    with pytest.raises(rl.DataError, match=message):
        rl.load_model(tmp_path)


def test_saving_never_replaces_other_files(trained, tmp_path):
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(rl.DataError, match="something other than a model"):
        trained.model.save(tmp_path, overwrite=True)
    with pytest.raises(rl.DataError, match="already holds a model"):
        trained.model.save(trained.run / "model")
