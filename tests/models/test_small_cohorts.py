"""Lesions without follow-up, starting from another model, and the parts that are not networks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import radlore as rl
from radlore.core.splits import Split
from radlore.core.survival import Survival
from radlore.models.deep_profiler.blend import Blend
from radlore.nets.patches import PatchSet
from radlore.synthetic.lung import lung_patients
from support.cohorts import write_nifti_cohort
from support.recipes import OUTCOME, TINY_OUTCOME, editable

OUTCOMES = ["days", "failed", "died_first"]


@pytest.fixture(scope="module")
def others(tmp_path_factory):
    patients = lung_patients(40, np.random.default_rng(8), "NEW")
    return editable(write_nifti_cohort(patients, tmp_path_factory.mktemp("others") / "c.csv"))


@pytest.fixture
def learned_from(monkeypatch):
    """For each fold in turn, the rows that gradients saw."""
    folds, augmented = {}, PatchSet.augmented

    def spy(patches, rows, *rest):
        folds.setdefault(patches, set()).update(rows.tolist())
        return augmented(patches, rows, *rest)

    monkeypatch.setattr(PatchSet, "augmented", spy)
    return folds.values()


def test_lesions_without_follow_up_are_learned_from_but_never_a_held_out_patients(lung, others, learned_from):
    rows = editable(lung)
    blank = others[:12].assign(
        patient=[*rows["patient"][:6], *others["patient"][6:12]], age="", centre="", **dict.fromkeys(OUTCOMES, "")
    )
    validation = OUTCOME.fit(pd.concat([rows, blank])).validation
    assert validation.excluded.empty and validation.metrics["counts"]["unlabelled"] == 12
    assert validation.predictions["score"].notna().tolist() == [True] * 40 + [False] * 12
    assert set(validation.predictions["status"][40:]) == {"not scored: it has no follow-up"}
    assert not validation.splits.duplicated(["patient", "fold"]).any()
    for seen, (_, roles) in zip(learned_from, validation.splits.groupby("fold"), strict=True):
        trained_on = blank["patient"].isin(roles.query("role == 'train'")["patient"])
        assert 6 <= sum(row >= 40 for row in seen) == trained_on.sum() < 12


def test_a_held_out_centres_lesions_are_not_learned_from(lung, others):
    blank = others[:9].assign(centre=["north", "south", ""] * 3, **dict.fromkeys(OUTCOMES, ""))
    splits = replace(OUTCOME, split_by="centre=north").fit(pd.concat([editable(lung), blank])).validation.splits
    assert blank["centre"][blank["patient"].isin(splits["patient"])].tolist() == ["south"] * 3


def test_half_an_outcome_is_a_fault_and_without_the_feature_task_so_is_none(lung):
    rows = editable(lung)
    rows.loc[0, OUTCOMES], rows.loc[1, "days"] = "", ""
    recipes = [replace(OUTCOME, folds=1, settings=TINY_OUTCOME.changed(feature_weights=[w])) for w in (1, 0)]
    assert [recipe.fit(rows).validation.excluded["row"].tolist() for recipe in recipes] == [[2], [1, 2]]


def test_deep_profiler_starts_from_another_ones_weights_and_remembers_its_patients(outcome_run, lung, others):
    run, source = outcome_run
    still = TINY_OUTCOME.changed(training={"learning_rate": 1e-9})
    model = replace(OUTCOME, start_from=run, settings=still).fit(others)
    for fold in (1, 2, 3):
        np.testing.assert_allclose(*(m.weights(fold)["encoder.2.weight"] for m in (model, source)), atol=1e-6)
    with pytest.raises(rl.DataError, match="was trained on 40 of these"):
        rl.evaluate(model, lung)


def test_a_start_that_has_seen_the_cohort_or_does_not_fit_is_refused(outcome_run, nodes_run, lung, others):
    for start_from, settings, cohort, message in [
        (outcome_run[0], None, lung, "to start from was trained on 40"),
        (outcome_run[0], "small", others, "patch settings differ"),
        (nodes_run[0], None, others, "another kind of model"),
    ]:
        with pytest.raises(rl.DataError, match=message):
            replace(OUTCOME, start_from=start_from, settings=settings).fit(cohort)


@pytest.mark.parametrize(("share", "expected"), [(0, [1, 0]), (0.5, [0.71, 0.71])])
def test_a_blend_weighs_its_parts_as_asked_and_is_a_log_hazard_ratio(share, expected):
    rng = np.random.default_rng(0)
    seen, features = rng.normal(size=6000), rng.normal(size=(6000, 4))
    time = rng.exponential(np.exp(-0.5 * (seen + features[:, 0])))
    split, output = Split(*np.arange(6000).reshape(3, -1)), 40 * seen + 7
    score = Blend.fit(output, features, Survival(time, time > 0), 0 * time, split, share).score(output, features)
    assert np.corrcoef([score, seen, features[:, 0]])[0, 1:] == pytest.approx(expected, abs=0.04)
    assert score.mean() == pytest.approx(0, abs=0.03) and score.std() == pytest.approx(0.7 if share else 0.42, abs=0.06)
