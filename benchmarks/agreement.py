"""radlore's values against PyRadiomics 3.0.1's, computed now.

python benchmarks/agreement.py lung PYTHON [EVERY]     # the lung cohort; EVERY thins it for the slow settings
python benchmarks/agreement.py freeze PYTHON           # writes the tests' answers for the synthetic cases
"""

import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import radlore as rl
from machine import DATA

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))
from support.pyradiomics_cases import CASES, EVERY_IMAGE, differences, write_case  # noqa: E402

THEIRS = """
import json, sys
import SimpleITK as sitk
from radiomics import featureextractor, setVerbosity, shape2D
setVerbosity(60)
for line in sys.stdin:
    parameters, image, mask = json.loads(line)
    extractor = featureextractor.RadiomicsFeatureExtractor(parameters)
    # Version 3.0.1 has its test for shape2D the wrong way round, so that class is called directly.
    flat = extractor.enabledFeatures.pop("shape2D", "no") != "no" and extractor.settings["force2D"]
    try:
        found = extractor.execute(image, mask)
        crop = sitk.LabelShapeStatisticsImageFilter()
        crop.Execute(sitk.ReadImage(mask, sitk.sitkUInt8))
        box = crop.GetBoundingBox(1)
        if flat and box[5] == 1:
            pair = [sitk.RegionOfInterest(sitk.ReadImage(path), box[3:], box[:3]) for path in (image, mask)]
            values = shape2D.RadiomicsShape2D(*pair, **extractor.settings).execute()
            found.update({"original_shape2D_" + name: value for name, value in values.items()})
    except ValueError:
        found = {}
    print(json.dumps({name: float(value) for name, value in found.items() if "diagnostics" not in name}))
"""


def theirs(python, cases):
    lines = "\n".join(json.dumps(list(map(str, case))) for case in cases)
    output = subprocess.check_output([python, "-W", "ignore", "-c", THEIRS], input=lines, text=True)
    return [pd.Series(json.loads(line), dtype=float) for line in output.splitlines()]


def lung(folder, python, every="10"):
    cohort = rl.read_cohort(DATA / "lung/cohort.csv")
    (folder / "default.json").write_text('{"setting": {"binWidth": 25}}')
    (folder / "every-image.json").write_text(json.dumps({"imageType": EVERY_IMAGE}))
    examples = [p for p in sorted(DATA.glob("pyradiomics/exampleSettings/*")) if "Voxel" not in p.name]
    for number, path in enumerate([folder / "default.json", folder / "every-image.json", *examples]):
        chosen = cohort.select((np.arange(len(cohort)) + number) % (int(every) if number else 1) == 0)
        mine = rl.cohort_features(chosen, settings=path, jobs=1)
        expected = theirs(python, [(path, lesion.images["ct"].path, lesion.mask) for lesion in chosen.lesions])
        assert [len(values) > 0 for values in expected] == (mine["status"] == "ok").tolist()
        errors = pd.concat(
            [differences(row, v) for (_, row), v in zip(mine.iterrows(), expected, strict=True) if len(v)]
        )
        over = errors[errors > 1e-5]
        print(
            f"{path.name}: {sum(mine['status'] == 'ok')} lesions, {len(errors)} values, {len(over)} over 1e-5;", end=" "
        )
        print(f"worst {errors.max():.1e} {sorted(set(over.index))[:4] or ''}", flush=True)


def freeze(folder, python):
    answers = theirs(python, [write_case(name, folder) for name in CASES])
    rows = (
        f'"{name}": ' + json.dumps([float(f"{v:.9g}") for v in a.sort_index()])
        for name, a in zip(CASES, answers, strict=True)
    )
    (TESTS / "radiomics/pyradiomics.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", rl.DataWarning)
    with tempfile.TemporaryDirectory() as scratch:
        {"lung": lung, "freeze": freeze}[sys.argv[1]](Path(scratch), *sys.argv[2:])
