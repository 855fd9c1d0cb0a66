import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import radlore as rl

R = json.loads((Path(__file__).parents[1] / "stats/survival.json").read_text())
SHEET = pd.DataFrame({"Days": R["time"], "Status": R["status"], "Arm": R["centre"]})
OPTIONS = {"time": "days", "event": "status", "competing": "status=2", "by": "arm", "horizons": [9, 99]}


def test_the_command_writes_rs_numbers_and_says_what_it_cannot_give(radlore, tmp_path):
    SHEET.to_csv("t.csv", index=False)
    options = [part for name, value in (OPTIONS | {"horizons": "9,99"}).items() for part in (f"--{name}", value)]
    status, said = radlore("incidence", "t.csv", *options, "-o", "out")
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert status == 0 and "by 99 days: not estimable (follow-up ends earlier)" in said
    assert metrics["incidence_9"]["value"] == pytest.approx(R["incidence"][8])
    assert (metrics["gray"]["p"], metrics["log_rank"]["statistic"]) == pytest.approx((R["gray"][1], *R["log_rank"]))
    assert metrics["incidence_99"] == {"value": None, "low": None, "high": None, "why": "follow-up ends earlier"}
    at_start = pd.read_csv("out/figures/incidence.csv").groupby("group")["at_risk"].first()
    assert at_start.to_dict() == SHEET["Arm"].value_counts().to_dict()
    assert radlore("incidence", "t.csv", *options[:4], "--censored", "0,2", "-o", "out")[0] == 0
    assert radlore("incidence", "t.csv", *options, "-o", "out/figures")[0] == 2


def test_a_sheet_as_people_save_it_gives_the_same_curves(tmp_path):
    start = pd.Timestamp("2020-01-20")
    typed = SHEET.assign(
        RT=start.strftime("%d.%m.%Y"),
        End=(start + pd.to_timedelta(SHEET["Days"], "D")).dt.strftime("%d.%m.%Y"),
        Status=SHEET["Status"].map({0: "Alive", 1: "RELAPSE", 2: "dead "}),
    )
    (tmp_path / "t.csv").write_text("Our trial;;;;\n\n" + typed.to_csv(sep=";", index=False) + ";;;;\n", "utf-16")
    options = OPTIONS | {"time": "end", "start": "rt", "event": "status=relapse", "competing": "status=dead"}
    expected = rl.incidence(SHEET, **OPTIONS).tables["incidence"]
    pd.testing.assert_frame_equal(rl.incidence(tmp_path / "t.csv", **options).tables["incidence"], expected)


def test_a_patients_rows_count_once_in_intervals_and_tests():
    named = SHEET.assign(patient=[f"SECRET{i}" for i in SHEET.index])
    once, twice, thrice = (rl.incidence(pd.concat([named] * times), **OPTIONS).metrics for times in (1, 2, 3))
    assert vars(thrice["incidence_9"]) == pytest.approx(vars(once["incidence_9"]))
    assert thrice["gray"].clustered and thrice["gray"].statistic == pytest.approx(twice["gray"].statistic)


def test_a_bad_row_is_listed_and_many_are_refused(radlore, tmp_path):
    rows = SHEET.assign(id=[f"SECRET{i}" for i in SHEET.index], Days=np.r_[-4, SHEET["Days"][1:]])
    rows.to_csv("t.csv", index=False)
    command = ["incidence", "t.csv", "--time", "days", "--event", "status=1", "-o", "out"]
    status, said = radlore(*command)
    assert status == 1 and "negative time -4" in said and pd.read_csv("out/excluded.csv")["patient"].item() == "SECRET0"
    for path in [tmp_path / "out/report.html", *tmp_path.glob("out/figures/*")]:
        assert b"SECRET" not in path.read_bytes()
    for more, message in [(["--by", "id"], "identifies patients"), (["--horizons", "1y"], "positive times")]:
        status, said = radlore(*command, *more)
        assert status == 2 and message in said
    rows.assign(Days=-rows["Days"]).to_csv("t.csv", index=False)
    assert "more than a tenth" in radlore(*command)[1]


@pytest.mark.parametrize("rows", [[(5, 0)], [(0, 1)], [(5, 1), (5, 1)], [(3, 0), (5, 0), (9, 0)]])
def test_a_table_with_next_to_nothing_in_it_still_gets_a_report(rows, tmp_path):
    table = pd.DataFrame(rows, columns=["t", "e"]).assign(arm="a")
    found = rl.incidence(table, tmp_path, time="t", event="e", by="arm", horizons=5).metrics
    assert found["incidence_5"].value == table["e"].max() and found["incidence_5"].why and found["log_rank"].why
    assert found["incidence_5"].why in (tmp_path / "report.html").read_text(encoding="utf-8")
