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


def follow_up(table, *columns, **options):
    frame = pd.DataFrame(table).assign(patient="p", ct="a", mask="b")
    found = FollowUpColumns(*columns, **options).read(rl.read_cohort(frame))
    ways = np.select([found.survival.event, found.survival.competing], ["event", "competing"], "censored")
    return [
        found.refused[i].reason if i in found.refused else row
        for i, row in enumerate(zip(ways, found.survival.time, strict=True))
    ], found


def test_the_first_event_counts_a_tie_goes_to_failure_and_late_deaths_are_counted():
    rows = {
        (10, 1, 10, 1): ("event", 10),
        (10, 1, 30, 1): ("event", 10),
        (10, 1, 5, 1): ("competing", 5),
        (10, 0, 10, 1): ("competing", 10),
        (10, 0, 25, 1): ("competing", 25),
        (10, 0, 40, 0): ("censored", 10),
        (10, 0, None, 0): ("censored", 10),
        (10, 1, None, None): ("event", 10),
        (10, 0, None, 1): "no follow-up time",
        (10, 0, 12, None): "no event code",
        (10, 0, 12, 9): "unknown code",
    }
    table = pd.DataFrame(list(rows), columns=["t", "failed", "lived", "died"])
    outcomes, found = follow_up(table, "t", "failed", competing="died", competing_time="lived")
    assert outcomes == list(rows.values()) and np.flatnonzero(found.late).tolist() == [4]


@pytest.mark.parametrize(
    ("codes", "event", "competing"),
    [
        ("1 2 2 2 0 0 9", "s", "s=2"),
        ("1 2 2 2 0 0 9", "s=1", "S=2"),
        ("Relapse dead dead dead alive alive alvie", "s=relapse", "s=dead"),
    ],
)
def test_one_column_can_code_both_events(codes, event, competing):
    outcomes, _ = follow_up({"t": 5, "s": codes.split()}, "t", event, competing=competing)
    assert outcomes == [("event", 5), *[("competing", 5)] * 3, *[("censored", 5)] * 2, "unknown code"]


@pytest.mark.parametrize(
    "options", [{"time": "seen,death,relapse"}, {"time": "relapse,seen", "competing_time": "death"}]
)
def test_a_date_of_death_competes(options):
    table = {
        "rt": "2020-01-01",
        "relapse": ["2020-01-11", "", ""],
        "death": ["2020-01-31", "2020-01-21", ""],
        "seen": "2020-01-06",
    }
    outcomes, _ = follow_up(table, event="relapse", start="rt", competing="death", **options)
    assert outcomes == [("event", 10), ("competing", 20), ("censored", 5)]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"competing": "e"}, "cannot"), ({"competing": "e=1"}, "cannot"), ({"competing_time": "t"}, "needs --competing")],
)
def test_competing_options_that_contradict_are_refused(options, message):
    with pytest.raises(rl.DataError, match=message):
        follow_up({"t": 5, "e": [0, 1]}, "t", "e", **options)
