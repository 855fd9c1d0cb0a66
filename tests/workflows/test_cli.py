import json
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from radlore.io.settings_files import to_toml
from support.recipes import TINY_NODES, TINY_OUTCOME, editable


def test_help_loads_nothing_heavy():
    code = "import sys, radlore.cli.app; print({'torch', 'numba', 'pandas', 'numpy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_training_lists_exclusions_exits_0_and_keeps_its_run(radlore, lung, tmp_path):
    rows = editable(lung).rename(columns={"days": "<script>days"})
    rows.loc[6, "mask"] = "secret-name.nii"
    rows.to_csv("c.csv", index=False)
    (tmp_path / "s.toml").write_text(to_toml(TINY_OUTCOME))
    command = [
        "train",
        "outcome",
        "c.csv",
        "--time",
        "<script>days",
        "--event",
        "failed",
        "--settings",
        "s.toml",
        "-o",
        "run",
    ]
    status, said = radlore(*command, "--folds", 2)
    assert status == 0 and "Excluded. Patient SYN-L007" in said and "volume alone" in said
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert "missing file" in page and "secret-name" not in page and "<script" not in page
    assert radlore(*command)[0] == radlore("predict", "run", "c.csv", "-o", "run")[0] == 2
    assert radlore("predict", "run/model", "c.csv", "-o", "scores")[0] == 1
    assert len(pd.read_csv("scores/predictions.csv")) == 40
    assert radlore(*command, "--folds", 1, "--overwrite")[0] == 0


def test_node_metrics_are_those_of_the_written_predictions(radlore, neck, tmp_path):
    rows = editable(neck).replace({"malignant": {"0": "N0", "1": "N+"}, "site": {"larynx": "<i>$a/../"}})
    rows.to_csv("c.csv", index=False)
    (tmp_path / "s.toml").write_text(to_toml(TINY_NODES))
    options = ["--label", "malignant=n+", "--site", "site", "--folds", 2, "--settings", "s.toml"]
    assert radlore("train", "nodes", "c.csv", *options, "-o", "run")[0] == 0
    metrics, table = json.loads((tmp_path / "run/metrics.json").read_text()), pd.read_csv("run/predictions.csv")
    malignant = rows["malignant"] == "N+"
    assert metrics["auc"]["value"] == pytest.approx(roc_auc_score(malignant, table["probability"]))
    found = malignant & table["under_size_limit"] & (table["call"] == "malignant")
    assert metrics["under_size_limit"]["fusion"]["sensitivity"]["right"] == found.sum()
    assert "<i>" not in (tmp_path / "run/report.html").read_text(encoding="utf-8")

    rows[:3].drop(columns="site").to_csv("new.csv", index=False)
    status, said = radlore("predict", "run", "new.csv", "-o", "scores")
    assert status == 2 and "--value site=" in said
    assert radlore("predict", "run", "new.csv", "-o", "scores", "--value", "site=Oropharynx")[0] == 0


def test_features_have_a_row_per_lesion_and_modality_and_their_settings_beside_them(radlore, neck):
    rows = editable(neck).drop_duplicates("patient")[2:5]
    rows.iloc[2, rows.columns.get_loc("pet")] = "absent.nii"
    rows.to_csv("c.csv", index=False)
    assert radlore("features", "c.csv", "-o", "f.csv", "--settings", "inrt-air")[0] == 1
    table = pd.read_csv("f.csv")
    assert table["modality"].tolist() == ["ct", "pet", "ct", "ct", "pet"] and table.shape[1] == 5 + 257
    assert table["stat_mean"].notna().tolist() == [True] * 4 + [False]
    radlore("features", "c.csv", "-o", "again.csv", "--settings", "f.settings.toml")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), table)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("features absent.csv -o f.csv", "absent.csv is not a file"),
        ("features c.csv -o c.csv", "would replace the input"),
        ("features c.csv -o f.csv --settings nope", "neither a file nor a preset: ibsi"),
        ("index c.csv -o i.csv", "holds no usable DICOM among its 1 files (not DICOM)"),
        ("index . -o c.csv", "may hold your edits"),
        ("check c.csv -o out --time days", "both --time and --event"),
        ("predict . c.csv -o out", "holds no model"),
        ("train outcome c.csv --time t --event failed -o out", "no column 't'"),
        ("train outcome c.csv --time days --event failed -o c.csv", "Cannot write in the folder"),
        ("train outcome c.csv --time days --event failed -o out --device tpu", "no device 'tpu'"),
        ("settings lungs", "only for outcome, nodes, features"),
        ("demo .", "not the demo's"),
    ],
)
def test_a_refusal_exits_2_with_its_cause(radlore, lung, arguments, message):
    editable(lung).to_csv("c.csv", index=False)
    status, said = radlore(*arguments.split())
    assert status == 2 and message in said
