import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import radlore as rl
from radlore.core.splits import deal, nested_splits


@given(st.integers(0, 10_000), st.integers(1, 6))
def test_every_fold_keeps_patients_whole_and_each_is_tested_once(seed, folds):
    rng = np.random.default_rng(seed)
    patients, event = rng.integers(40, size=120), rng.random(120) < 0.2
    splits = nested_splits(patients, [event], folds, rng)
    for split in splits:
        roles = [set(patients[rows]) for rows in (split.train, split.validation, split.test)]
        assert sum(map(len, roles)) == len(set.union(*roles)) == len(set(patients))
    tested = np.concatenate([split.test for split in splits])
    assert len(set(tested)) == len(tested)
    assert len(tested) == 120 if folds > 1 else abs(len(set(patients[tested])) - len(set(patients)) / 5) < 1


@given(st.integers(0, 10_000))
def test_parts_are_balanced_in_every_stratum_whatever_the_order_of_rows(seed):
    rng = np.random.default_rng(seed)
    patients, event, centre = np.arange(83), rng.random(83) < 0.3, rng.choice(["a", "b"], 83)
    part = deal(patients, [event, centre], 5, np.random.default_rng(1))
    for rows in (event, event & (centre == "a"), ~event & (centre == "b"), patients >= 0):
        assert np.ptp(np.bincount(part[rows], minlength=5)) <= 1
    order = rng.permutation(83)
    assert (deal(patients[order], [event[order], centre[order]], 5, np.random.default_rng(1)) == part[order]).all()


def test_no_patient_is_in_both_halves_of_a_split(neck):
    cohort = rl.read_cohort(neck)
    train, test = cohort.split(test=0.2, seed=3)
    assert train.patients.isdisjoint(test.patients)
    assert (len(test.patients), len(train) + len(test)) == (10, len(cohort))
