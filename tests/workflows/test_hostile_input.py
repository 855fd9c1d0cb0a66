"""Seeded mutations of synthetic files, and input past each stated limit."""

import gzip
import json
import shutil
import struct
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import radlore as rl
from radlore.io.settings_files import to_toml
from radlore.models import store
from support.dicom import CT, LESION, outline, write_patient
from support.phantoms import save
from support.processes import start
from support.recipes import editable

pytestmark = pytest.mark.filterwarnings("ignore")
ROUNDS = 120
QUICK = rl.preset("features", "ibsi-native").changed(families=["morph", "stat", "cm"])


def mutations(data, seed, within=None):
    """Cut short, or with bytes changed, removed or set to an extreme number. Each comes with whether it was cut."""
    rng = np.random.default_rng(seed)
    for number in range(ROUNDS):
        spoilt, at = bytearray(data), int(rng.integers(min(within or len(data), len(data))))
        match number % 5:
            case 0:
                spoilt = spoilt[: rng.integers(len(data))]
            case 1:
                spoilt[at] ^= 1 << rng.integers(8)
            case 2:
                spoilt[at : at + 4] = rng.bytes(4)
            case 3:
                del spoilt[at : at + rng.integers(1, 30)]
            case _:
                extreme = [b"\xff\xff\xff\x7f", b"\0\0\0\0", struct.pack("<f", np.nan), b"1e99", b"-9999999"]
                spoilt[at : at + len(new)] = (new := extreme[rng.integers(5)])
        yield bytes(spoilt), number % 5 == 0


def measured(cohort):
    """The features, or None after a clear error."""
    with suppress(rl.DataError):
        table = rl.cohort_features(cohort() if callable(cohort) else cohort, settings=QUICK, jobs=1)
        assert not table["status"].str.contains("ailed with|too little memory").any(), table["status"].tolist()
        if len(table) == 1 and table["status"].item() == "ok" and not table["warnings"].item():
            return table.iloc[0, 5:].tolist()
    return None


@pytest.mark.parametrize("column", ["ct", "mask"])
@pytest.mark.parametrize("suffix", ["nii", "nii.gz", "nrrd", "mha"])
def test_a_spoilt_image_file_gives_a_result_or_a_clear_error(column, suffix, tmp_path):
    volumes = {"ct": CT, "mask": LESION.as_volume()}
    row = pd.DataFrame([{"patient": "p"} | {c: save(v, tmp_path / f"{c}.{suffix}") for c, v in volumes.items()}])
    clean, path = measured(row), tmp_path / f"{column}.{suffix}"
    for data, cut in mutations(path.read_bytes(), 1, within=None if suffix == "nii.gz" else 360):
        path.write_bytes(data)
        # Only a checksum can tell a changed number from a true one, but a missing part can always be told.
        assert measured(row) in (None, clean) or not (cut or suffix == "nii.gz")


@pytest.mark.parametrize("target", ["slice", "RS.dcm", "export.zip"])
def test_spoilt_dicom_gives_a_result_or_a_clear_error(target, tmp_path):
    write_patient(export := tmp_path / "export")
    path = export / "RS.dcm"
    if target == "slice":
        path = next(p for p in export.glob("CT/*") if b"-118.0" in p.read_bytes())
    elif target == "export.zip":
        path = export = type(export)(shutil.make_archive(export, "zip", export))
    clean = measured(cohort := lambda: rl.index(export, jobs=1).cohort)
    assert clean
    for data, cut in mutations(path.read_bytes(), 2, within=None if target == "export.zip" else 2500):
        path.write_bytes(data)
        assert measured(cohort) in (None, clean) or not (cut or target == "export.zip")


@pytest.mark.parametrize("name", ["c.csv", "c.xlsx"])
def test_a_spoilt_table_gives_a_result_or_a_clear_error(name, lung, tmp_path):
    rows, path = pd.read_csv(lung)[:20], tmp_path / name
    rows.to_csv(path, index=False) if name == "c.csv" else rows.to_excel(path, index=False)
    clean = rl.read_cohort(path).table
    for data, _ in mutations(path.read_bytes(), 3):
        path.write_bytes(data)
        with suppress(rl.DataError):
            cohort = rl.read_cohort(path)
            assert len(cohort.lesions) == len(cohort.numbers("days")) and (
                name == "c.csv" or cohort.table.equals(clean)
            )


@pytest.mark.parametrize(
    ("kind", "name"), [("outcome", "s.toml"), ("nodes", "s.toml"), ("features", "s.toml"), ("features", "s.yaml")]
)
def test_spoilt_settings_give_settings_or_a_clear_error(kind, name, tmp_path):
    text = "\n".join(line for line in to_toml(rl.preset(kind)).splitlines() if not line.startswith("#"))
    yaml = (
        "imageType:\n  Original: {}\n  LoG: {sigma: [1.0, 3]}\nsetting:\n  binWidth: 25\nfeatureClass:\n  glcm: [Idm]\n"
    )
    read = 0
    for data, _ in mutations((yaml if name == "s.yaml" else text).encode(), 4):
        (tmp_path / name).write_bytes(data)
        with suppress(rl.DataError):
            read += bool(to_toml(rl.preset(kind, str(tmp_path / name))))
    assert 0 < read < ROUNDS


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors"])
def test_a_spoilt_model_is_refused_or_is_the_same_model(name, outcome_run, tmp_path):
    path = shutil.copytree(outcome_run[0] / "model", tmp_path / "model") / name
    for data, _ in mutations(path.read_bytes(), 5):
        path.write_bytes(data)
        with suppress(rl.DataError):
            model = rl.load_model(tmp_path)
            assert model.description == outcome_run[1].description and name == "model.json"


@pytest.mark.parametrize(
    ("run", "table", "result"), [("outcome_run", "lung", "score"), ("nodes_run", "neck", "probability")]
)
def test_a_strangers_model_with_a_good_checksum_and_bad_arrays_is_refused_or_scores(
    run, table, result, request, tmp_path
):
    folder, rng = shutil.copytree(request.getfixturevalue(run)[0] / "model", tmp_path / "m"), np.random.default_rng(6)
    header, arrays = (
        json.loads((folder / "model.json").read_text()),
        safetensors.numpy.load_file(folder / "weights.safetensors"),
    )
    names, row = sorted(name for name in arrays if "encoder" not in name), editable(request.getfixturevalue(table))[:1]
    for name in rng.permutation(names)[:40]:
        spoilt = [arrays[name].ravel()[:-1], arrays[name] * np.nan, arrays[name] + 10**6][rng.integers(3)]
        (folder / "weights.safetensors").write_bytes(
            weights := safetensors.numpy.save(arrays | {name: np.array(spoilt)})
        )
        (folder / "model.json").write_text(json.dumps(header | {"sha256": store.checksum(header["model"], weights)}))
        with suppress(rl.DataError):
            assert np.isfinite(rl.load_model(folder).predict(row)[result].item()), name


@pytest.mark.parametrize("linked", ["model", "model/model.json", "model/weights.safetensors"])
def test_a_model_folder_reaches_no_file_outside_itself(linked, outcome_run, tmp_path):
    shutil.copytree(outcome_run[0] / "model", tmp_path / "model")
    shutil.rmtree(tmp_path / linked) if linked == "model" else (tmp_path / linked).unlink()
    (tmp_path / linked).symlink_to(outcome_run[0] / linked)
    with pytest.raises(rl.DataError, match="link to a file outside"):
        rl.load_model(tmp_path)


def zeros_in(archive, name, megabytes):
    with archive.open(name, "w") as member:
        for _ in range(megabytes):
            member.write(bytes(1_000_000))


def test_input_past_each_limit_is_refused_under_a_cap_on_memory(tmp_path):
    ct, mask = (save(v, tmp_path / f"{n}.nii") for n, v in (("ct", CT), ("mask", LESION.as_volume())))
    plain = (tmp_path / "mask.nii").read_bytes()
    for name, sides in (("huge", (30_000,) * 3), ("empty", (1024, 1024, 2000))):
        (tmp_path / f"{name}.nii.gz").write_bytes(gzip.compress(plain[:42] + struct.pack("<3h", *sides) + plain[48:]))
    (tmp_path / "bomb.nii.gz").write_bytes(gzip.compress(plain) + gzip.compress(bytes(50_000_000)) * 100)
    for name, megabytes in (("bomb.zip", 520), ("bomb.xlsx", 210)):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
            zeros_in(archive, "xl/sharedStrings.xml", megabytes)
    save(rl.Volume.from_array(CT.array * 1e4, CT.grid), tmp_path / "levels.nii")
    zigzag = CT.grid.to_mm([(n / 10_000, 900 * (n % 2), 6) for n in range(4000)])
    write_patient(tmp_path / "zigzag", structures=[("GTV", [outline(zigzag)])])
    write_patient(tmp_path / "many", structures=[("GTV", [outline(CT.grid.to_mm([(1, 1, 6)] * 1500))] * 2001)])
    (tmp_path / "wide.csv").write_text("patient,ct,mask" + ",x" * 30_000 + "\np" * 30_000)
    cases = {
        "the limit is 2,147,483,648": (ct, "huge.nii.gz"),
        "too small for its header": (ct, "empty.nii.gz"),
        "far more than its header says": (ct, "bomb.nii.gz"),
        "over the limit of 200 times its size": ("bomb.zip", mask),
        "grey levels, over the limit": ("levels.nii", mask),
        "more than 3,000,000 times": ("zigzag/CT", "zigzag/RS.dcm"),
        "over the limit of 3,000,000 points": ("many/CT", "many/RS.dcm"),
    }
    pd.DataFrame(cases.values(), columns=["image", "mask"]).assign(patient=range(7)).to_csv(tmp_path / "c.csv")
    capped = {
        "before": "import resource; resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)",
        "cwd": tmp_path,
    }
    for table, messages in {"c.csv": cases, "bomb.xlsx": ["expands past"], "wide.csv": ["20,000,000 cells"]}.items():
        said = start(
            "features", table, "--settings", "ibsi-native", "--jobs", 1, "-o", "f.csv", **capped
        ).communicate()[0]
        assert [message for message in messages if message not in said] == [], said
