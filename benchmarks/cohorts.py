"""Training with default settings on a real cohort: time, memory and accuracy.

python benchmarks/cohorts.py lung|nodules RUN
"""

import json
import sys
from pathlib import Path

import radlore as rl
from machine import DATA, describe, radlore

COMMANDS = {
    "lung": ["outcome", "--time", "days", "--event", "died", "--centre", "centre"],
    "nodules": ["nodes", "--label", "malignant"],
}


def estimates(metrics, path=""):
    for key, value in metrics.items():
        if isinstance(value, dict) and "value" in value:
            yield f"{path}{key}: {rl.Estimate(*(value[name] for name in ('value', 'low', 'high')))}"
        elif isinstance(value, dict) and key != "by_model":
            yield from estimates(value, f"{path}{key}.")


if __name__ == "__main__":
    cohort, run = sys.argv[1:]
    seconds, peak_gb = radlore("train", *COMMANDS[cohort], DATA / cohort / "cohort.csv", "-o", run)
    print(describe(), f"{seconds / 60:.1f} min, {peak_gb:.2f} GB", sep="\n")
    print(*estimates(json.loads(Path(run, "metrics.json").read_text())), sep="\n")
