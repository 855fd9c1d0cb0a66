import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import radlore as rl
from radlore.core.survival import Survival
from radlore.stats.concordance import harrell_c
from radlore.synthetic.lung import lung_patients
from radlore.synthetic.neck import neck_patients
from support.cohorts import write_nifti_cohort
from support.recipes import NODES, OUTCOME, editable


@pytest.fixture(scope="module")
def other_lung(tmp_path_factory):
    patients = lung_patients(30, np.random.default_rng(7), "OTHER")
    return editable(write_nifti_cohort(patients, tmp_path_factory.mktemp("other") / "c.csv"))


@pytest.fixture(scope="module")
def other_neck(tmp_path_factory):
    patients = neck_patients(14, np.random.default_rng(8), "OTHER")
    return editable(write_nifti_cohort(patients, tmp_path_factory.mktemp("other") / "c.csv"))


def test_an_outcome_model_is_judged_on_what_predict_gives(radlore, outcome_run, other_lung, tmp_path):
    rows = other_lung.drop(columns="centre")
    rows.loc[3, "stage"] = "IV"
    rows.to_csv("c.csv", index=False)
    status, said = radlore("evaluate", outcome_run[0], "c.csv", "--by", "stage", "-o", "out")
    assert status == 1 and "'iv' in column 'stage' is none of the model's categories" in said
    table, metrics = pd.read_csv("out/predictions.csv"), json.loads((tmp_path / "out/metrics.json").read_text())
    results = ["score", "risk_365", "risk_730", "risk_group", "spread"]
    pd.testing.assert_frame_equal(table[results], outcome_run[1].predict(rows)[results])
    ok = table["status"] == "ok"
    outcome = Survival(rows["days"][ok].to_numpy(float), (rows["failed"][ok] == "1").to_numpy())
    expected = harrell_c(table["score"][ok].to_numpy(), outcome)(np.ones((1, 29)))[0]
    assert metrics["harrell_c"]["low"] < metrics["harrell_c"]["value"] == pytest.approx(expected)
    assert {"volume", "clinical", "radiomics"} <= set(metrics) and list(metrics["by"]["stage"]) == ["I", "II"]
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Development cohort" in page and "OTHER" not in page and page.count("in three planes") == 6


def test_nothing_is_refitted_so_a_brier_score_of_parts_is_that_of_the_whole(outcome_run, other_lung):
    rows = other_lung.assign(failed="1")  # with no censoring, the Brier score is a plain mean
    parts = [rows, rows[:15], rows[15:]]
    whole, first, second = (rl.evaluate(outcome_run[0], part).metrics for part in parts)
    for name in ("volume", "clinical", "radiomics", "image"):
        halves = first[name]["brier_365"].value + second[name]["brier_365"].value
        assert whole[name]["brier_365"].value == pytest.approx(halves / 2)


def test_columns_and_the_unit_of_time_may_differ_from_trainings(outcome_run, other_lung):
    other_lung = other_lung.assign(died_first=np.resize(["0", "1", "1"], 30))
    ending = np.select([other_lung["failed"] == "1", other_lung["died_first"] == "1"], ["failure", "death"], "alive")
    renamed = other_lung.assign(weeks=other_lung["days"].astype(float) / 7, ending=ending)
    options = {"time": "weeks", "time_unit": "weeks", "event": "ending=failure", "competing": "ending=death"}
    found = rl.evaluate(outcome_run[1], renamed.drop(columns=["days", "failed", "died_first"]), horizons=50, **options)
    expected = rl.evaluate(outcome_run[1], other_lung, horizons="350")
    for key in ("harrell_c_within_centre", "brier_350", "auc_350"):
        assert vars(found.metrics[key]) == pytest.approx(vars(expected.metrics[key]))


def test_a_node_classifier_is_judged_with_its_frozen_thresholds(nodes_run, other_neck, tmp_path):
    rows = other_neck.copy()
    rows.loc[0, "malignant"] = ""
    found = rl.evaluate(nodes_run[0], rows, tmp_path)
    table, truth = nodes_run[1].predict(rows)[1:], rows["malignant"][1:] == "1"
    assert found.predictions["probability"][1:].equals(table["probability"]) and found.predictions["status"][0] == "ok"
    assert found.metrics["auc"].value == pytest.approx(roc_auc_score(truth, table["probability"]))
    assert found.metrics["sensitivity"].right == (truth & (table["call"] == "malignant")).sum()
    flipped = rl.evaluate(nodes_run[0], rows[1:], label="malignant=0").metrics["all_nodes"]
    for name in ("size", "logistic"):
        own = found.metrics["all_nodes"][name]
        assert own["auc"].value == pytest.approx(1 - flipped[name]["auc"].value)
        assert own["accuracy"].value == pytest.approx(1 - flipped[name]["accuracy"].value)
    assert json.loads((tmp_path / "metrics.json").read_text())["counts"]["unlabelled"] == 1


def test_node_covariates_serve_a_baseline_that_a_cohort_without_them_loses(neck, other_neck, tmp_path):
    def with_hint(rows):
        return rows.assign(hint=rows["malignant"].map({"0": "cold", "1": "hot"})).drop(columns="pet")

    model = replace(NODES, site=None, covariates="hint", split_by="site").fit(with_hint(editable(neck)))
    assert model.validation.metrics["all_nodes"]["clinical"]["auc"].value > 0.95
    assert "auc_within_centre" in model.validation.metrics and model.description.folds == 2
    assert "worse than covariates plus size" in model.validation.metrics["verdict"]
    assert rl.evaluate(model, with_hint(other_neck)).metrics["all_nodes"]["clinical"]["auc"].value > 0.95
    assert "clinical" not in rl.evaluate(model, other_neck, tmp_path).metrics["all_nodes"]
    assert "the cohort lacks the covariates" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_cohort_without_events_or_malignant_nodes_gets_a_report_that_says_why(
    outcome_run, nodes_run, other_lung, other_neck, tmp_path
):
    quiet = rl.evaluate(outcome_run[1], other_lung[:12].assign(failed="0"), tmp_path / "lung").metrics
    benign = rl.evaluate(nodes_run[1], other_neck[:9].assign(malignant="0"), tmp_path / "neck").metrics
    assert "no event" in quiet["harrell_c"].why and "malignant and benign" in benign["auc"].why
    assert benign["specificity"].of == 9
    for name in ("lung", "neck"):
        page = (tmp_path / name / "report.html").read_text(encoding="utf-8")
        assert "The data cannot show whether" in page and ">nan" not in page


def test_patients_that_the_model_has_seen_are_refused_under_any_name(outcome_run, nodes_run, lung, neck, other_lung):
    mixed = pd.concat([other_lung[:5], editable(lung)[:1].assign(patient="renamed")])
    with pytest.raises(rl.DataError, match=r"trained on 1 of these patients \(renamed\)"):
        rl.evaluate(outcome_run[1], mixed)
    with pytest.raises(rl.DataError, match="trained on"):
        rl.evaluate(nodes_run[1], editable(neck)[:20])


def test_the_latest_patients_are_held_out_and_no_date_is_shared(lung, tmp_path):
    rows = editable(lung).assign(treated=pd.date_range("2019-01-20", periods=40, freq="9D").strftime("%d/%m/%Y"))
    model = rl.train(replace(OUTCOME, split_by="treated", by="treated"), rows, tmp_path)
    assert model.validation.splits.query("role == 'test'")["patient"].tolist() == rows["patient"][32:].tolist()
    for path in [tmp_path / "report.html", *tmp_path.glob("figures/*"), tmp_path / "model/model.json"]:
        assert b"/2019" not in path.read_bytes() and b"2019-" not in path.read_bytes()
    again, held_out = rl.evaluate(tmp_path, rows[32:]).metrics, model.validation.metrics
    assert again["radiomics"]["brier_365"].value == pytest.approx(held_out["radiomics"]["brier_365"].value)
    assert again["brier_365"].value == pytest.approx(held_out["brier_365"].value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "failed"], "--label is for the other kind of model"),
        (["--horizons", "9000"], "past the longest follow-up in training"),
        (["--time", "months"], "no column 'months'"),
        (["--time", "stage"], "No lesion can be evaluated"),
        (["-o", "RUN"], "another command wrote"),
    ],
)
def test_a_refusal_exits_2_with_its_cause(radlore, outcome_run, other_lung, options, message):
    other_lung.to_csv("c.csv", index=False)
    options = [outcome_run[0] if option == "RUN" else option for option in options]
    status, said = radlore("evaluate", outcome_run[0], "c.csv", "-o", "out", *options)
    assert status == 2 and message in said
