"""Every verb on synthetic cohorts of growing size, with an empty cache: as a process, and as a warm Python call.

python benchmarks/verbs.py [PATIENTS ...] [python]

The models are the `small` presets, trained for one epoch in one fold. Each patient has one lesion.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import radlore as rl
from machine import describe, radlore
from radlore.cli.app import app
from radlore.synthetic.dicom import write_export
from radlore.synthetic.lung import lung_patients
from support.cohorts import write_nifti_cohort

QUICK = "--settings small --folds 1 --epochs 1"
VERBS = {
    "index": "index export -o out/cohort.csv",
    "check": "check lung.csv -o out",
    "convert": "convert lung.csv -o out",
    "features": "features lung.csv -o out/features.csv",
    "train outcome": f"train outcome lung.csv --time days --event failed --covariates age {QUICK} -o out",
    "train nodes": f"train nodes lung.csv --label failed {QUICK} -o out",
    "predict": "predict ../model lung.csv -o out",
    "predict --no-pages": "predict ../model lung.csv --no-pages -o out",
    "evaluate": "evaluate ../model lung.csv -o out",
    "explain": "explain ../model lung.csv -o out",
    "incidence": "incidence lung.csv --time days --event failed --by stage -o out",
}


def write_cohorts(count, rng):
    """The export is one patient's files under many IDs, which is all the same to `index`."""
    write_nifti_cohort(lung_patients(count, rng), Path("lung.csv"))
    write_export(lung_patients(1, rng), Path("one"), Path("one.csv"), rng)
    files = {path.name: path.read_bytes() for path in Path("one").rglob("*.dcm")}
    for number in range(count):
        Path(f"export/{number}").mkdir(parents=True)
        for name, content in files.items():
            Path(f"export/{number}/{name}").write_bytes(content.replace(b"SYN-L001", b"%08d" % number))


def called(*arguments):
    """The command's function in this process, where everything is loaded already."""
    started = time.perf_counter()
    app(arguments, standalone_mode=False)
    return time.perf_counter() - started, None


def afresh(run, command):
    for folder in ("out", "cache"):
        shutil.rmtree(folder, ignore_errors=True)
    return run(*command.split())


if __name__ == "__main__":
    print(describe())
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        known = write_nifti_cohort(lung_patients(40, rng, "OLD"), Path(scratch, "old.csv"))
        rl.DeepProfiler("days", "failed", settings="small", folds=1, epochs=1).fit(known).save(Path(scratch, "model"))
        os.environ["RADLORE_CACHE"] = "cache"
        for count in [int(word) for word in sys.argv[1:] if word.isdecimal()] or [1, 300, 3000]:
            Path(scratch, str(count)).mkdir()
            os.chdir(Path(scratch, str(count)))
            write_cohorts(count, rng)
            for verb, command in VERBS.items():
                if count >= 40 or not verb.startswith("train"):
                    seconds, peak_gb = afresh(radlore, command)
                    warm = f"; Python {afresh(called, command)[0]:.2f} s" if "python" in sys.argv else ""
                    print(f"{verb}, {count} patients: {seconds:.1f} s, {peak_gb:.2f} GB{warm}", flush=True)
        os.chdir(Path.home())
