import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import radlore as rl
from radlore.core.nudges import NUDGES, nudged
from radlore.stats.agreement import icc
from support.phantoms import ORIENTATIONS, phantom, restored_as, save
from support.recipes import editable


def test_the_icc_is_that_of_shrout_and_fleiss_worked_example():
    ratings = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7.0]])
    assert icc(ratings)(np.ones((1, 6))).item() == pytest.approx(0.29, abs=0.001)


@given(st.integers(0, 1000))
def test_weights_act_like_repeated_subjects_and_a_gap_like_none(seed):
    rng = np.random.default_rng(seed)
    values, times = rng.normal(size=(12, 1)) + rng.normal(size=(12, 3)) + 1e4, rng.integers(1, 4, 12)
    values[0, 1] = np.nan
    repeated = values[1:].repeat(times[1:], axis=0)
    assert icc(values)(times[None] * 1.0) == pytest.approx(icc(repeated)(np.ones((1, len(repeated)))))


@given(st.sampled_from(ORIENTATIONS))
def test_each_nudge_is_the_same_in_the_patient_however_the_mask_is_stored(orientation):
    stored = restored_as(phantom()[1].as_volume(), *orientation)
    mask = rl.Mask.from_array(stored.array, stored.grid)
    *shifted, grown, shrunk = (nudged(mask, how) for how in NUDGES)
    expected = np.diag([0.9, 1.1, 2.5]).repeat(2, axis=0) * np.tile([[1], [-1]], (3, 1))
    np.testing.assert_allclose([moved.centre_mm - mask.centre_mm for moved in shifted], expected, atol=1e-6)
    assert (grown.array >= mask.array).all() and (mask.array >= shrunk.array).all()
    assert shrunk.count < mask.count < grown.count


def test_the_command_writes_each_features_icc_over_the_nudged_contours(radlore, lung):
    rows = editable(lung)[:13]
    rows.loc[12, "mask"] = "absent.nii"
    rows.to_csv("c.csv", index=False)
    status, said = radlore("features", "c.csv", "--settings", "deep-profiler", "--stability", "-o", "f.csv")
    found = pd.read_csv("f.stability.csv", index_col="feature")
    assert status == 1 and "f.stability.csv" in said and list(found.index) == list(pd.read_csv("f.csv"))[5:]
    means = []
    for lesion in rl.read_cohort(rows[:12]).lesions:
        ct, mask = rl.read_image(lesion.images["ct"].path), rl.read_mask(lesion.mask)
        means.append(
            [rl.features(ct, m, "deep-profiler")["stat_mean"] for m in (mask, *(nudged(mask, n) for n in NUDGES))]
        )
    mean = found.loc["stat_mean"]
    assert mean["icc"] == pytest.approx(icc(np.array(means))(np.ones((1, 12))).item()) and mean["lesions"] == 12
    assert mean["low"] < mean["icc"] < mean["high"] and found["icc"]["morph_volume"] > 0.9 > found["icc"]["stat_min"]


@pytest.mark.parametrize(
    ("run", "table", "number", "verdict"),
    [("outcome_run", "lung", "score", "risk_group"), ("nodes_run", "neck", "probability", "call")],
)
def test_a_scores_range_is_that_of_the_nudged_contours_saved_as_files(run, table, number, verdict, request, tmp_path):
    model, rows = request.getfixturevalue(run)[1], editable(request.getfixturevalue(table))[:2]
    rows.loc[0, "roi"] = "99"
    found = rl.predict(model, rows, tmp_path / "scores", stability=True)
    mask = rl.read_mask(rows["mask"][1], rows["roi"][1])
    paths = [save(nudged(mask, how).as_volume(), tmp_path / f"{how}.nii") for how in NUDGES]
    by_hand = model.predict(rows.iloc[[1] * 8].assign(mask=paths, roi="1"))
    every = [found[number][1], *by_hand[number]]
    assert found.filter(like="stability").iloc[0].isna().all()
    assert found.filter(like="stability").iloc[1].tolist() == pytest.approx(
        [min(every), max(every), np.std(every, ddof=1), (by_hand[verdict] == found[verdict][1]).mean(), 8], abs=1e-5
    )
    assert "shifted, grown or shrunk" in (tmp_path / "scores" / found["page"][1]).read_text(encoding="utf-8")
