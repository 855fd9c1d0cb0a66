"""IBSI's reference values and response maps."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import radlore as rl
from radlore.workflows.features import response_maps

COUNTS = {"phantom": 482, "a": 346, "b": 346, "c": 210, "d": 210, "e": 210}

ZERO = {"padding": "constant"}
IMPULSE_LAWS = ZERO | {"kind": "laws", "kernels": "E5L5S5"}
IMPULSE_GABOR = ZERO | {"kind": "gabor", "sigma_mm": 10, "wavelength_mm": 4, "gamma": 0.5}
SPHERE_GABOR = {"kind": "gabor", "sigma_mm": 20, "wavelength_mm": 8, "gamma": 2.5}
MAPS = {
    "1.a.1": ZERO | {"kind": "mean", "support": 15},
    "1.a.2": {"kind": "mean", "support": 15, "padding": "nearest"},
    "1.a.3": {"kind": "mean", "support": 15, "padding": "periodic"},
    "1.a.4": {"kind": "mean", "support": 15},
    "1.b.1": ZERO | {"kind": "mean", "support": 15, "by_slice": True},
    "2.a": ZERO | {"kind": "log", "sigma_mm": 3},
    "2.b": {"kind": "log", "sigma_mm": 5},
    "2.c": {"kind": "log", "sigma_mm": 5, "by_slice": True},
    "4.a.1": IMPULSE_GABOR | {"angle_deg": 60, "by_slice": True},
    "4.a.2": IMPULSE_GABOR | {"rotations": "mean", "step_deg": 45},
    "4.b.1": SPHERE_GABOR | {"angle_deg": 225, "by_slice": True},
    "4.b.2": SPHERE_GABOR | {"rotations": "mean"},
    "7.a.1": {"kind": "wavelet", "wavelet": "haar", "level": 2, "bands": ["LLL"], "rotations": "mean"},
    "7.a.2": {"kind": "wavelet", "wavelet": "haar", "level": 2, "bands": ["HHH"], "rotations": "mean"},
    **{f"8.a.{level}": {"kind": "simoncelli", "level": level, "padding": "periodic"} for level in (1, 2, 3)},
    "9.a": ZERO | {"kind": "log", "sigma_mm": 3, "riesz": (1, 0, 0)},
    "9.b.1": ZERO | {"kind": "log", "sigma_mm": 3, "riesz": (0, 2, 0)},
    "10.b.1": {"kind": "simoncelli", "riesz": (0, 2, 0), "padding": "nearest"},
}
for test, laws in {
    "3.a": IMPULSE_LAWS,
    "3.b": {"kind": "laws", "kernels": "E3W5R5"},
    "3.c": {"kind": "laws", "kernels": "L5S5", "by_slice": True},
}.items():
    MAPS |= {f"{test}.1": laws, f"{test}.2": laws | {"rotations": "max"}}
    MAPS[f"{test}.3"] = laws | {"rotations": "max", "energy_distance": 7}
for test, wavelet in {
    "5.a": ZERO | {"kind": "wavelet", "wavelet": "db2", "bands": ["LHL"]},
    "6.a": {"kind": "wavelet", "bands": ["HHL"], "padding": "periodic"},
}.items():
    MAPS |= {f"{test}.1": wavelet, f"{test}.2": wavelet | {"rotations": "mean"}}


def phase_2_filter(number, flat):
    db3 = {"kind": "wavelet", "wavelet": "db3", "rotations": "mean"}
    return {"name": "f", "by_slice": flat} | {
        2: {"kind": "mean", "support": 5},
        3: {"kind": "log", "sigma_mm": 1.5},
        4: {"kind": "laws", "kernels": "L5E5" if flat else "L5E5E5", "rotations": "max", "energy_distance": 7},
        5: {"kind": "gabor", "sigma_mm": 5, "wavelength_mm": 2, "gamma": 1.5, "rotations": "mean"},
        6: db3 | {"bands": ["LH" if flat else "LLH"]},
        7: db3 | {"bands": ["HH" if flat else "HHH"], "level": 2},
        8: {"kind": "simoncelli"},
        9: {"kind": "simoncelli", "level": 2},
    }[number]


@cache
def phantom(folder):
    stored = rl.read_image(folder / "nifti/image/phantom.nii.gz")
    image = rl.Volume.from_array(stored.array.round(), stored.grid)
    return image, rl.read_mask(folder / "nifti/mask/mask.nii.gz", like=image)


def misses(found, reference):
    # The reference has three significant digits.
    rounding = 0.5 * 10 ** (np.floor(np.log10(reference["value"].abs().clip(lower=1e-12))) - 2)
    within = (found[reference.index] - reference["value"]).abs() <= np.maximum(reference["tolerance"], rounding)
    return {tag: (found[tag], reference.at[tag, "value"]) for tag in reference.index[~within]}


@pytest.mark.parametrize("name", COUNTS)
def test_all_1804_ibsi_1_values_are_within_tolerance(name, data):
    found = rl.features(
        *phantom(data / "ibsi1" / ("digital_phantom" if name == "phantom" else "ct_phantom")), f"ibsi-{name}"
    )
    table = pd.read_csv(data / "ibsi1/reference_values.csv").set_index("tag")
    table = table[table["config"].str.lower().isin([name, f"digital_{name}"]) & ~table["family"].str.startswith("Diag")]
    assert set(found.index) == set(table.index) and found.notna().all()
    assert table["value"].count() == COUNTS[name]
    assert misses(found, table.dropna(subset="value")) == {}


def test_every_response_map_has_a_test(data):
    assert sorted(pd.read_csv(data / "ibsi2/phase1_settings.csv")["test"]) == sorted(MAPS) and len(MAPS) == 33


@pytest.mark.parametrize("test", MAPS)
def test_every_voxel_of_a_response_map_is_within_a_hundredth_of_its_range(test, data):
    row = pd.read_csv(data / "ibsi2/phase1_settings.csv").set_index("test").loc[test]
    image = rl.read_image(data / f"ibsi2/phase1_phantoms/nifti/{row.phantom}/image/{row.phantom}.nii.gz")
    expected = rl.read_image(data / "ibsi2" / row.response_map).array
    (found,) = response_maps(image, rl.preset("features", "ibsi-native").changed(filters=[MAPS[test]])).values()
    assert np.abs(found.array - expected).max() / np.ptp(expected) <= 0.01


@pytest.mark.parametrize("configuration", "AB")
@pytest.mark.parametrize("number", range(1, 10))
def test_all_323_ibsi_2_values_are_within_tolerance(number, configuration, data):
    chain = {"range": (-1000, 400)}
    if configuration == "B":
        chain |= {"spacing_mm": (1, 1, 1), "interpolation": "cubic", "round": True}
    filters = [phase_2_filter(number, configuration == "A")] if number > 1 else []
    settings = rl.preset("features", "ibsi-native").changed(families=["stat"], ct=chain, filters=filters)
    found = rl.features(*phantom(data / "ibsi1/ct_phantom"), settings).iloc[-18:]
    table = pd.read_csv(data / "ibsi2/phase2_reference_values.csv").dropna(subset="value")
    assert len(table) == 323
    reference = table[table["filter_id"] == f"{number}.{configuration}"].set_index("tag")
    assert misses(found.rename(lambda name: name[name.index("stat_") :]), reference) == {}


def test_the_reference_page_is_current_and_gives_each_feature_ibsis_code(data):
    docs = Path(__file__).parents[2] / "docs"
    page = (docs / "feature-reference.md").read_text(encoding="utf-8")
    table = pd.read_csv(data / "ibsi1/reference_values.csv").query("config == 'digital_phantom'")
    for tag, code in zip(table["tag"].str.replace("_[23](_5)?D.*", "", regex=True), table["ibsi_code"], strict=True):
        assert f"| `{tag}` | {code} |" in page
