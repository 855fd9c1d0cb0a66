from pathlib import Path

import pandas as pd
import pytest

import radlore as rl
from radlore.models.store import FORMAT


@pytest.mark.parametrize("kind", ["outcome", "nodes"])
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_model_of_every_format_loads_and_scores_as_it_did(number, kind, tmp_path):
    folder = Path(__file__).with_name(f"format-{number}") / kind
    rl.load_model(folder).predict(folder / "cohort.csv").to_csv(tmp_path / "now.csv", index=False)
    then = pd.read_csv(folder / "predictions.csv").drop(columns="warnings")
    assert (then["status"] == "ok").all()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "now.csv")[list(then)], then, atol=1e-4, rtol=0)
