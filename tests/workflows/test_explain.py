import numpy as np
import pytest

import radlore as rl
from support.phantoms import restored_as, save
from support.recipes import editable


def test_a_map_lies_on_the_scans_own_grid_however_it_is_stored(outcome_run, lung, tmp_path):
    rows, how = editable(lung).iloc[[0, 0]].reset_index(drop=True), ((1, 2, 0), (True, False, True))
    rows.loc[1, "ct"] = save(restored_as(rl.read_image(rows["ct"][0]), *how), tmp_path / "ct.nrrd")
    rows["patient"] = "../$x^{/<b>"
    table = rl.explain(outcome_run[0], rows, tmp_path / "maps")
    upright, stored = (rl.read_image(tmp_path / "maps" / name) for name in table["ct_map"])
    np.testing.assert_allclose(stored.grid.affine, rl.read_image(rows["ct"][1]).grid.affine, atol=1e-4)
    np.testing.assert_allclose(stored.array, restored_as(upright, *how).array, atol=0.02 * upright.array.max())
    assert upright.array.min() < 0 < upright.array.max()
    assert table[["share_inside", "share_around", "share_beyond"]].sum(axis=1).tolist() == pytest.approx([1, 1])
    assert sorted(path.name for path in tmp_path.glob("maps/*.png")) == ["0001_x-b-GTV.png", "0002_x-b-GTV.png"]


def test_a_map_predicts_how_the_score_moves_when_the_ct_does(outcome_run, lung, tmp_path):
    model, rows = outcome_run[1], editable(lung)[:1]
    ct = rl.read_image(rows["ct"][0])
    saliency = rl.read_image(tmp_path / rl.explain(model, rows, tmp_path)["ct_map"][0]).array
    change_hu = 2 * np.sign(saliency)
    scores = [
        model.predict(rows.assign(ct=save(rl.Volume.from_array(ct.array + hu, ct.grid), tmp_path / "ct.nii")))["score"][
            0
        ]
        for hu in (change_hu, -change_hu)
    ]
    # The map is per 1,000 HU of a patch voxel, which is 27 mm3.
    expected = (saliency * change_hu).sum() / 1000 * ct.grid.voxel_mm3 / 27
    assert 0.7 < (scores[0] - scores[1]) / 2 / expected < 2


def test_a_node_with_pet_gets_a_map_on_each_scans_grid(nodes_run, neck, tmp_path):
    rows = editable(neck).drop_duplicates("patient")[2:4]
    table = rl.explain(nodes_run[1], rows, tmp_path)
    assert table["pet_map"].notna().tolist() == [True, False]
    assert rl.read_image(tmp_path / table["pet_map"][0]).grid.shape == rl.read_image(rows["pet"].iloc[0]).grid.shape


@pytest.mark.parametrize("shared", ["model", "figures"])
def test_nothing_that_names_patients_goes_into_a_folder_made_to_be_shared(outcome_run, lung, shared):
    with pytest.raises(rl.DataError, match="made to be shared"):
        rl.explain(outcome_run[1], lung, outcome_run[0] / shared)
