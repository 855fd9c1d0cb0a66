"""Covariates, groupings and splits by a column."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import radlore as rl
from radlore.core.columns import Column
from radlore.core.covariates import Clinical, define_covariates
from radlore.core.partition import Partition
from radlore.core.ranges import outside, ranges_of

DAYS = pd.date_range("2019-01-20", periods=40, freq="17D")


def cohort(**columns):
    table = pd.DataFrame(columns)
    return rl.read_cohort(table.assign(**{"patient": [f"P{i}" for i in table.index], "ct": "a", "mask": "b"} | columns))


def encoded(table, specs):
    return Clinical.read(table, define_covariates(table, specs, ["died"]))


def test_numbers_categories_and_gaps_are_told_apart():
    table = cohort(age=["61,5", "70", "NA", "55"] * 2, chemo=["None", "none ", "?", "Weekly"] * 2, t=[1, 2, 2, 3] * 2)
    clinical, refused = encoded(table, "Age, chemo,t:category")
    assert [c.levels for c in clinical.covariates] == [(), ("none", "weekly"), ("2", "1", "3")] and not refused
    expected = [[61.5, 1, 0, 0, 1, 0], [70, 1, 0, 1, 0, 0], [np.nan] * 3 + [1, 0, 0], [55, 0, 1, 0, 0, 1]]
    np.testing.assert_array_equal(clinical.matrix[:4], expected)


def test_a_word_among_measurements_costs_its_row_and_does_not_make_categories():
    clinical, refused = encoded(cohort(age=[*map(str, range(50, 70)), ">90"]), "age")
    assert clinical.matrix.shape == (21, 1) and "'>90' in column 'age' is not a number" in str(refused[20])


def test_a_category_that_training_never_saw_is_refused_for_its_row():
    clinical, _ = encoded(cohort(site=["lip", "larynx"] * 3 + ["nose"]), "site")
    refused = Clinical.read(cohort(site=["LIP", "nose", "tongue", ""]), clinical[np.arange(6)].as_seen())[1]
    assert sorted(refused) == [1, 2] and "none of the model's categories: larynx, lip" in str(refused[1])


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("died", [0, 1] * 20, "part of the outcome"),
        ("mrn", range(40), "identifies patients"),
        ("surname", [f"name {i}" for i in range(40)], "40 different values"),
        ("x", DAYS.strftime("%Y-%m-%d"), "holds dates"),
        ("x", DAYS.strftime("%Y%m%d"), "holds dates"),
        ("x", range(44000, 44040), "holds dates"),
        ("x", ["well", "seen 3/4/2021"] * 20, "holds dates"),
        ("x", ["Larynx", "lip", "lip", "larynx."] * 10, "look like one category"),
        ("x", ["a"] * 40, "same for everyone"),
    ],
)
def test_a_column_that_would_leak_or_identify_is_no_covariate(name, values, message):
    with pytest.raises(rl.DataError, match=message):
        encoded(cohort(**{name: values}), name)


def test_groups_are_categories_as_typed_or_thirds_that_show_no_date():
    table = cohort(stage=["IVa", "iva", "IVa", "10", "9", ""] * 6, age=range(40, 76), rt=DAYS[:36].strftime("%d/%m/%Y"))
    found = {name: Column(table, name).grouping()[np.arange(36)].members() for name in ("stage", "age", "rt")}
    assert {label: len(rows) for label, rows in found["stage"].items()} == {
        "9": 6,
        "10": 6,
        "IVa": 18,
        "not recorded": 6,
    }
    assert list(found["age"]) == ["up to 51.7", "over 51.7, up to 63.3", "over 63.3"]
    assert found["age"]["over 63.3"].tolist() == found["rt"]["latest third"].tolist() == list(range(24, 36))


def splits(values, spec="x", folds=5, groups=None):
    rows = np.arange(len(values))
    partition = Partition.read(cohort(x=values), spec, None)
    return partition.splits(rows, rows if groups is None else groups, [rows % 2], folds, np.random.default_rng(0))


@given(
    st.lists(st.integers(0, 9), min_size=12, max_size=60).filter(lambda codes: len(set(codes)) > 1), st.integers(2, 6)
)
def test_a_split_by_centre_tests_each_once_and_never_learns_from_it(codes, folds):
    centres = np.array([f"centre {code}" for code in codes])
    found = splits(centres, folds=folds)
    assert len(found) == min(folds, len(set(codes)))
    assert sorted(row for split in found for row in split.test) == list(range(len(codes)))
    assert all(set(centres[split.test]).isdisjoint(centres[split.development]) for split in found)


@pytest.mark.parametrize(
    "values", [DAYS.strftime("%d/%m/%Y"), DAYS.strftime("%d %b %Y"), np.arange(2015, 2020).repeat(8)]
)
def test_a_split_by_date_tests_on_the_latest_fifth(values):
    (split,) = splits(values[::-1])
    assert split.test.tolist() == list(range(8)) and len(split.development) == 32


def test_a_named_value_is_held_out_and_a_patient_is_never_divided():
    (split,) = splits(["Train"] * 14 + ["TEST"] * 6, "x=test", groups=np.r_[19, 1:20])
    assert split.test.tolist() == [0, *range(14, 20)]
    with pytest.raises(rl.DataError, match="does not divide"):
        splits(["a"] * 20)


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=8))
def test_no_training_value_is_outside_the_training_range(values):
    ranges = ranges_of({"x": value} for value in values)
    assert not any(outside({"x": value}, ranges) for value in values)
    assert "x" in outside({"x": max(values) + 0.2 * abs(max(values)) + 1}, ranges)
