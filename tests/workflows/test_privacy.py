"""What is made to be shared holds no identifier, wherever one was in the input."""

import base64
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydicom import dcmread

import radlore as rl
from radlore.synthetic.dicom import write_export
from radlore.synthetic.lung import lung_patients
from radlore.synthetic.neck import neck_patients
from support.recipes import NODES, OUTCOME

PLANTED = re.compile(rb"zebedee|\b1931-?07|\b20240101|2\.25\.\d{9}|1\.2\.826\.", re.IGNORECASE)
TAGS = [
    "PatientName",
    "InstitutionName",
    "StudyDescription",
    "SeriesDescription",
    "ContrastBolusAgent",
    "OperatorsName",
]


def planted_export(patients, folder):
    """With the name in every path, patient ID, structure name, free-text tag, and in the sheet."""
    named = [
        replace(p, name=f"Zebedee{n}", lesions={f"{lesion} Zebedee": data for lesion, data in p.lesions.items()})
        for n, p in enumerate(patients)
    ]
    write_export(named, export := folder / "Zebedee", sheet := folder / "Zebedee.csv", np.random.default_rng(0))
    for path in export.rglob("*.dcm"):
        dataset = dcmread(path)
        dataset.update(dict.fromkeys(TAGS, "Zebedee") | {"PatientBirthDate": "19310704"})
        dataset.save_as(path)
    sorted(export.glob("Zebedee3/CT/*"))[0].with_name("Zebedee.dcm").write_bytes(b"\0" * 128 + b"DICM\2\0")
    shutil.rmtree(export / "Zebedee4/CT")
    rows = pd.read_csv(sheet, dtype=str)
    rows = rows.assign(surname="Zebedee", born="1931-07-04", age_measured="1931-07-04", tumour_site=rows["Patient ID"])
    rows["histology"] = np.where(rows["Patient ID"] == "Zebedee7", "Dr Zebedee to review", "squamous")
    rows.loc[1, "failed" if "failed" in rows else "malignant"] = "ask Zebedee"
    sheet.write_text("Dr Zebedee's patients\n" + rows.to_csv(index=False))
    return rl.index(export, folder / "Zebedee cohort.csv", roi="*Zebedee", clinical=sheet).cohort


def unpacked(path):
    data = path.read_bytes()
    pictures = re.findall(rb"base64,([A-Za-z0-9+/=]+)", data)
    return re.sub(rb"base64,[A-Za-z0-9+/=]+", b"", data) + b"".join(map(base64.b64decode, pictures))


@pytest.mark.parametrize(("recipe", "patients"), [(OUTCOME, lung_patients), (replace(NODES, site=None), neck_patients)])
def test_planted_names_reach_the_tables_and_nothing_that_is_shared(recipe, patients, tmp_path):
    cohort, other = planted_export(patients(44, np.random.default_rng(3)), tmp_path).split(test=0.2, seed=1)
    model = rl.train(replace(recipe, folds=2), cohort, tmp_path / "run")
    rl.evaluate(model, other, tmp_path / "other")
    assert len(model.validation.excluded) + len(pd.read_csv(tmp_path / "other/excluded.csv")) >= 2
    files = [path for name in ("run", "other") for path in (tmp_path / name).rglob("*") if path.is_file()]
    identifiable = {path.name for path in files if PLANTED.search(unpacked(path))}
    assert len(files) > 40 and identifiable == {"predictions.csv", "splits.csv", "excluded.csv"}
