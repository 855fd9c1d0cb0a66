"""Each statistic beside R's: frozen for a simulated table with ties, and live for real head-and-neck outcomes."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from radlore.assessment.discrimination import Forecast
from radlore.assessment.hazard_ratios import hazard_ratios
from radlore.assessment.outcome import assess
from radlore.core.survival import Survival
from radlore.models.linear import fit_hazards
from radlore.stats.bootstrap import Bootstrap
from radlore.stats.concordance import harrell_c
from radlore.stats.curves import cumulative_incidence, median_follow_up
from radlore.stats.group_tests import gray, log_rank
from support.missing import absent
from support.outcomes import scored

SCRIPT = Path(__file__).with_name("survival.R")


def answers(path):
    r = SimpleNamespace(**{name: np.array(value) for name, value in json.loads(path.read_text()).items()})
    r.outcome, r.horizon = Survival(r.time * 1.0, r.status == 1, r.status == 2), float(r.horizon[0])
    r.each = np.arange(len(r.time))
    return r


@pytest.fixture(scope="module", params=["simulated", "hn1"])
def r(request, tmp_path_factory):
    if request.param == "simulated":
        return answers(SCRIPT.with_suffix(".json"))
    rscript, folder = request.getfixturevalue("program")("Rscript"), tmp_path_factory.mktemp("r")
    hn1 = pd.read_csv(request.getfixturevalue("data") / "tables/hn1-outcomes.csv", sep=";")
    failed, died = hn1["event_locoregional_recurrence"] == 1, hn1["event_overall_survival"] == 1
    table = {
        "patient": hn1.index // 2,  # made-up pairs, for the clustered statistics
        "time": hn1["overall_survival_in_days"].where(died & ~failed, hn1["locoregional_recurrence_in_days"]),
        "status": np.select([failed, died], [1, 2]),
        "score": np.log(hn1["vol"]) - 10,
        "x": (hn1["site"] == "larynx") * 1,
        "centre": hn1["tstage"],
    }
    pd.DataFrame(table).to_csv(folder / "in.csv", index=False)
    if subprocess.run([rscript, "-e", "library(cmprsk); library(riskRegression)"], capture_output=True).returncode:
        absent("R lacks cmprsk or riskRegression; Debian has r-cran-cmprsk and r-cran-riskregression.")
    subprocess.run([rscript, SCRIPT, "in.csv", "out.json"], cwd=folder, check=True)
    return answers(folder / "out.json")


def same(found, expected):
    np.testing.assert_allclose(np.asarray(found, float), expected, rtol=2e-5, atol=1e-7)


def test_kaplan_meier_with_its_interval_and_clustered_error(r):
    curve = cumulative_incidence(r.outcome.cause_specific(), r.each)
    same(curve["at_risk"], r.at_risk)
    same(1 - curve[["incidence", "high", "low"]].T, [r.event_free, r.event_free_low, r.event_free_high])
    same(cumulative_incidence(r.outcome.cause_specific(), r.patient)["se"], r.event_free_se_clustered)
    same(median_follow_up(r.outcome), r.median_follow_up)


def test_aalen_johansen_with_its_error(r):
    same(cumulative_incidence(r.outcome, r.each)[["incidence", "se"]].T, [r.incidence, r.incidence_se])


def test_log_rank_and_grays_test(r):
    same(log_rank(r.outcome, r.centre, r.each).statistic, r.log_rank)
    same(log_rank(r.outcome, r.centre, r.patient).statistic, r.log_rank_clustered)
    found = gray(r.outcome, r.centre, r.each)
    same([found.statistic, found.p], r.gray)


def test_cox_and_fine_gray_hazard_ratios(r):
    def logs(kind, patients, strata):
        found = hazard_ratios({"score": r.score, "x": r.x}, r.outcome, patients, strata)
        value, high = np.log([(term[kind].value, term[kind].high) for term in found.values()]).T
        return value, (high - value) / 1.959964

    same(logs("hazard_ratio", r.each, 0 * r.each), [r.cox, r.cox_se])
    same(logs("hazard_ratio", r.patient, r.centre), [r.cox_within, r.cox_within_se])
    same(logs("subdistribution_hazard_ratio", r.each, 0 * r.each), [r.fine_gray, r.fine_gray_se])


def test_absolute_risks(r):
    columns = np.c_[r.score, r.x]
    for outcome, expected in [(r.outcome.cause_specific(), r.cox_risk), (r.outcome, r.fine_gray_risk)]:
        same(fit_hazards(columns, outcome, 0 * r.each, [1e3]).risks(columns[:5], [r.horizon])[:, 0], expected)


@pytest.mark.parametrize("competing", [False, True])
def test_the_measures_of_a_report(r, competing):
    outcome, at = r.outcome if competing else r.outcome.cause_specific(), f"{r.horizon:g}"
    forecast = Forecast(r.score, expit(r.score - 1)[:, None])
    metrics, tables = assess(
        scored({"model": forecast, "volume": forecast}, outcome, r.each, [r.horizon], r.centre),
        np.random.default_rng(0),
    )
    same(
        [metrics[key].value for key in ("harrell_c", "harrell_c_within_centre", "uno_c")], np.r_[r.c, r.c_within, r.uno]
    )
    same(
        [metrics[f"auc_{at}"].value, metrics[f"brier_{at}"].value, metrics["no_model"][f"brier_{at}"].value],
        r.auc_brier_null_competing if competing else r.auc_brier_null,
    )
    if competing:
        same(metrics[f"observed_to_expected_{at}"].value, r.observed_to_expected)
        same(metrics[f"calibration_slope_{at}"].value, r.calibration_slope)
        same(tables["decision"].query("predictor == 'model' and threshold in (0.2, 0.3)")["net_benefit"], r.net_benefit)


def test_entering_every_lesion_twice_does_not_narrow_the_interval(r):
    a, b = (
        Bootstrap(rows, np.random.default_rng(0))(harrell_c(r.score[rows], r.outcome[rows])).estimate()
        for rows in (r.each, np.tile(r.each, 2))
    )
    assert vars(a) == pytest.approx(vars(b))
    assert a.high - a.low == pytest.approx(2 * 1.96 * r.c_se[0], rel=0.1)
