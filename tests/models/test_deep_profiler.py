from dataclasses import replace

import numpy as np
import pytest

import radlore as rl
from radlore.core.survival import Survival
from radlore.models.deep_profiler.blend import shrunken_slope
from radlore.synthetic.lung import lung_patients
from support.cohorts import write_nifti_cohort
from support.recipes import OUTCOME, TINY_OUTCOME, editable


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return editable(
        write_nifti_cohort(lung_patients(260, np.random.default_rng(5)), tmp_path_factory.mktemp("l") / "c.csv")
    )


def test_on_synthetic_tumours_it_clearly_beats_volume(large):
    metrics = rl.DeepProfiler("days", "failed", folds=3, settings="small").fit(large).validation.metrics
    assert metrics["difference_from_volume"]["harrell_c"].low > 0.02
    assert metrics["feature_variance_explained"] > 0.2


def test_with_shuffled_outcomes_and_every_lesion_twice_it_scores_at_chance(large):
    shuffled = large.assign(**large[["days", "failed"]].sample(frac=1, random_state=0).reset_index(drop=True))
    recipe = replace(OUTCOME, epochs=6)
    index = recipe.fit(shuffled.loc[shuffled.index.repeat(2)]).validation.metrics["harrell_c"]
    assert index.low < 0.5 < index.high


def test_unusable_follow_up_is_excluded_and_listed(lung):
    rows = editable(lung)
    rows.loc[0, "days"], rows.loc[1, "days"], rows.loc[2, "failed"], rows.loc[3, "failed"] = "-3", "soon", "7", ""
    validation = OUTCOME.fit(rows).validation
    causes = ["negative time -3", "'soon', which is not a number", "unknown code '7'", "does not say"]
    assert validation.excluded["row"].tolist() == [1, 2, 3, 4] and len(validation.predictions) == 40
    for status, patient, cause in zip(validation.excluded["status"], rows["patient"], causes, strict=False):
        assert patient in status and cause in status


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: t.assign(ct=["absent.nii"] * 5 + list(t["ct"][5:])), "5 of 40 lesions are unusable"),
        (lambda t: t.assign(failed=["1"] * 5 + ["0"] * 35), "Too few events: 5"),
        (lambda t: t.assign(centre=t["patient"]), "Too few events that someone of the same 'centre' outlived"),
        (lambda t: t.drop(columns="days"), "no column 'days'"),
    ],
)
def test_a_cohort_that_cannot_give_a_sound_model_is_refused(lung, edit, message):
    with pytest.raises(rl.DataError, match=message):
        OUTCOME.fit(edit(editable(lung)))


def test_one_scan_under_two_names_stays_in_one_fold(lung):
    rows = editable(lung)
    rows.loc[20:27, ["ct", "mask"]] = rows.loc[:7, ["ct", "mask"]].to_numpy()
    fold = OUTCOME.fit(rows).validation.predictions["fold"].tolist()
    assert fold[20:28] == fold[:8]


def test_a_grid_search_keeps_each_folds_best_weight_and_both_checkpoints(lung):
    def fit(*weights):
        return replace(OUTCOME, folds=1, settings=TINY_OUTCOME.changed(feature_weights=weights)).fit(lung)

    losses = {weight: fit(weight).validation.tables["training"]["validation_cox"].min() for weight in (0.0, 50.0)}
    model = fit(0, 50)
    assert len(set(losses.values())) == 2 and model.description.folds[0].feature_weight == min(losses, key=losses.get)
    assert model.network(1, "total").score.weight.shape == model.network(1, "cox").score.weight.shape


@pytest.mark.parametrize(("true", "n", "low", "high"), [(1.2, 3000, 1.1, 1.3), (-1, 3000, 0, 0.05), (1.2, 4, 0.3, 0.9)])
def test_a_scores_slope_is_found_with_many_events_shrunk_with_few_and_always_positive(true, n, low, high):
    rng = np.random.default_rng(0)
    score = rng.normal(size=n)
    time = rng.exponential(np.exp(-true * score))
    assert low < shrunken_slope(score, Survival(time, time > 0), np.zeros(n)) < high


def test_the_published_recipe_runs_on_real_patients(data):
    rows = editable(data / "lung/cohort.csv")[:20]
    model = rl.DeepProfiler("days", "died", settings="paper", folds=1, epochs=1).fit(rows)
    assert model.validation.excluded[["patient", "reason"]].to_numpy().tolist() == [["003", "empty mask"]]
    assert np.isfinite(model.predict(rows[:1])["score"]).all()
