import numpy as np
import pandas as pd
import pytest

import radlore as rl
from radlore.radiomics import wavelet
from radlore.radiomics.region import Surroundings

AT_2_MM = {"spacing_mm": (2, 2, 2), "round": True}
CONFIGURATIONS = {
    "digital_phantom": {},
    "C": AT_2_MM | {"range": (-1000, 400), "binning": "width"},
    "D": AT_2_MM | {"outlier_sigma": 3, "binning": "count"},
    "E": AT_2_MM | {"range": (-1000, 400), "outlier_sigma": 3, "binning": "count", "interpolation": "cubic"},
}


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_every_feature_is_within_ibsis_tolerance(name, data):
    folder = data / "ibsi1" / (name if name == "digital_phantom" else "ct_phantom") / "nifti"
    stored = rl.read_image(folder / "image/phantom.nii.gz")
    image = rl.Volume.from_array(stored.array.round(), stored.grid)
    settings = rl.preset("features", "ibsi-phantom").changed(ct=CONFIGURATIONS[name])
    found = rl.features(image, rl.read_mask(folder / "mask/mask.nii.gz", like=image), settings)

    reference = (
        pd.read_csv(data / "ibsi1/reference_values.csv").query("config == @name").set_index("tag").loc[found.index]
    )
    # The reference has three significant digits.
    rounding = 0.5 * 10 ** (np.floor(np.log10(reference["value"].abs().clip(lower=1e-12))) - 2)
    within = (found - reference["value"]).abs() <= np.maximum(reference["tolerance"], rounding)
    assert len(found) == 186
    assert found[~within].to_dict() == {}


@pytest.mark.parametrize(
    ("phantom", "name", "band", "padding", "test"),
    [("impulse", "db2", "LHL", "constant", "5_a_1"), ("sphere", "coif1", "HHL", "wrap", "6_a_1")],
)
def test_wavelet_bands_match_ibsis_response_maps(phantom, name, band, padding, test, data):
    image = rl.read_image(data / f"ibsi2/phase1_phantoms/nifti/{phantom}/image/{phantom}.nii.gz")
    expected = rl.read_image(data / f"ibsi2/phase1_response_maps/{test}-ValidCRM.nii.gz").array
    bands = dict(wavelet.bands(Surroundings(image.array.astype(float), image.grid.box), name, padding))
    np.testing.assert_allclose(bands[band], expected, atol=1e-5 * np.ptp(expected))
