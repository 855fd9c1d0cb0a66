import numpy as np
import pandas as pd
import pytest

import radlore as rl
from radlore.core.dates import days
from radlore.core.follow_up import FollowUpColumns


@pytest.mark.parametrize(
    "cells",
    [
        ["2021-03-04", "2021-03-25 14:30:00"],
        ["04/03/2021", "25/03/2021"],
        ["3/4/21", "3/25/21"],
        ["04.03.2021", "25.3.2021"],
        ["20210304", "20210325"],
        ["44259", "44280.6"],
        ["4-Mar-21", "March 25, 2021"],
    ],
)
def test_any_one_spelling_gives_the_same_days(cells):
    expected = [pd.Timestamp("2021-03-04").toordinal(), pd.Timestamp("2021-03-25").toordinal(), np.nan, np.nan]
    np.testing.assert_array_equal(days([*cells, "", "31/31/2021"], "x"), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["04/03/2021", "05/05/2021"], "'04/03/2021' in row 1.*--dates day-first"),
        (["25/03/2021", "03/26/2021"], "two ways"),
        (["2021-04-03", "25/03/2021"], "two ways"),
    ],
)
def test_ambiguous_dates_are_asked_about(cells, message):
    with pytest.raises(rl.DataError, match=message):
        days(cells, "x")


def test_follow_up_ends_at_the_first_date_that_is_filled():
    rows = [
        ("11/01/2020", "01/02/2020", "01/03/2020"),
        ("", "01/02/2020", "05/01/2020"),
        ("none", "", "01/03/2020"),
        ("unknown", "", "01/03/2020"),
        ("", "", "01/12/2019"),
    ]
    table = pd.DataFrame(rows, columns=["Relapse", "death", "seen"]).assign(
        patient="p", ct="a", mask="b", rt="2020-01-01"
    )
    columns = FollowUpColumns("relapse, death, seen", "relapse", start="rt", date_order="day-first")
    found = columns.read(rl.read_cohort(table))
    assert (found.survival.time[:3].tolist(), found.survival.event[:3].tolist()) == ([10, 31, 60], [True, False, False])
    assert "'unknown', which is not a date" in str(found.refused[3])
    assert "Column 'seen' in row 5 holds 01/12/2019, before the start" in str(found.refused[4])


def test_serial_dates_are_not_taken_for_durations():
    table = pd.DataFrame({"patient": "p", "ct": "a", "mask": "b", "t": [44259, 44280], "e": [0, 1]})
    with pytest.raises(rl.DataError, match="seems to hold dates"):
        FollowUpColumns("t", "e").read(rl.read_cohort(table))


def test_dates_that_contradict_each_other_or_the_given_order_are_refused():
    rows = [("2020-03-01", "", "2020-02-01"), ("2020-03-01", "2020-02-01", ""), ("", "", "2099-01-01")]
    table = pd.DataFrame(rows, columns=["relapse", "death", "seen"]).assign(
        patient="p", ct="a", mask="b", rt="2020-01-01"
    )
    found = FollowUpColumns("death,seen,relapse", "relapse", start="rt").read(rl.read_cohort(table))
    assert (found.survival.event[0], sorted(found.refused)) == (True, [1, 2])
    with pytest.raises(rl.DataError, match="is not day-first: row 2"):
        days(["03/04/2024", "03/31/2024"], "x", "day-first")
