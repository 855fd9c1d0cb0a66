import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import radlore as rl
from radlore.radiomics.filters.convolution import convolved
from radlore.radiomics.filters.responses import responses
from radlore.radiomics.filters.settings import Mean
from support.phantoms import phantom

pytestmark = pytest.mark.filterwarnings("ignore:A sigma of")

SCIPYS = {"mirror": "reflect", "nearest": "nearest", "periodic": "wrap", "constant": "constant"}
STATISTICS = rl.preset("features", "ibsi-native").changed(families=["stat"])
NEAR = [
    {"kind": "mean", "support": 3},
    {"kind": "log", "sigma_mm": 0.9},
    {"kind": "laws", "kernels": "E3S3L3", "rotations": "max", "energy_distance": 1},
    {"kind": "gabor", "sigma_mm": 0.7, "wavelength_mm": 2, "rotations": "min", "step_deg": 60},
    {"kind": "wavelet", "wavelet": "haar", "level": 2, "by_slice": True},
    {"kind": "wavelet", "wavelet": "db2", "rotations": "mean"},
]
WHOLE = [{"kind": "simoncelli", "by_slice": True, "riesz": (1, 1)}, {"kind": "log", "sigma_mm": 2, "riesz": (0, 1, 0)}]


@st.composite
def images_and_boxes(draw):
    shape = draw(st.tuples(*[st.integers(1, 9)] * 3))
    voxels = np.random.default_rng(draw(st.integers(0, 999))).normal(size=shape)
    ends = [sorted(draw(st.tuples(st.integers(0, n - 1), st.integers(0, n - 1)))) for n in shape]
    return rl.Volume.from_array(voxels, rl.Grid.axial(shape, (1, 1.2, 1.5))), tuple(slice(a, b + 1) for a, b in ends)


@given(images_and_boxes(), st.integers(0, 6), st.integers(0, 2), st.sampled_from(list(SCIPYS)))
def test_convolution_equals_scipys(case, reach, axis, padding):
    (image, box), weights = case, np.random.default_rng(reach).normal(size=2 * reach + 1)
    found = convolved(image, weights.tolist(), axis, Mean(padding=padding, padding_value=3)).read(box)
    expected = ndimage.convolve1d(image.array, weights, axis, mode=SCIPYS[padding], cval=3)
    np.testing.assert_allclose(found, expected[box], atol=1e-12)


@pytest.mark.parametrize("chosen", NEAR + WHOLE, ids=lambda chosen: chosen["kind"])
@given(case=images_and_boxes(), padding=st.sampled_from(list(SCIPYS)))
def test_a_filtered_value_does_not_depend_on_the_box_it_is_asked_for_in(chosen, case, padding):
    (image, box), (settings,) = case, STATISTICS.changed(filters=[chosen | {"padding": padding}]).filters
    whole = dict(responses(image, image.grid.box, settings))
    for name, part in responses(image, box, settings):
        np.testing.assert_allclose(part, whole[name][box], atol=1e-9)


def test_features_do_not_depend_on_how_much_scan_surrounds_the_lesion():
    (ct, mask), box = phantom(), (slice(3, 29), slice(1, 25), slice(0, 14))
    settings, cropped = STATISTICS.changed(filters=NEAR), rl.Volume.from_array(ct.read(box), ct.grid.crop(box))
    pd.testing.assert_series_equal(rl.features(cropped, mask, settings), rl.features(ct, mask, settings), atol=1e-9)


def test_the_laplacian_on_an_uneven_grid_is_that_of_the_patient():
    grid = rl.Grid.axial((49, 41, 25), (0.8, 1, 2), (-19.2, -20, -24))
    x, y, z = np.moveaxis(grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    (settings,) = STATISTICS.changed(filters=[{"kind": "log", "sigma_mm": 3, "cutoff": 6}]).filters
    ((_, found),) = responses(rl.Volume.from_array(x**2 + 2 * y**2 + 4 * z**2, grid), grid.box, settings)
    assert found[24, 20, 12] == pytest.approx(14 * 0.8**2, rel=1e-3)


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ([{"kind": "mean", "support": 4}], "odd"),
        ([{"kind": "mean", "support": 100_001}], "over the limit"),
        ([{"kind": "log", "sigma_mm": 1e9}], "over the limit"),
        ([{"kind": "laws", "kernels": "L5E5"}], "otherwise three"),
        ([{"kind": "wavelet"}, {"kind": "wavelet", "wavelet": "haar"}], "give each a name"),
        ([{"kind": "median"}], "median"),
    ],
)
def test_a_filter_that_cannot_work_is_refused(filters, message):
    with pytest.raises(rl.DataError, match=message):
        rl.features(*phantom(), STATISTICS.changed(filters=filters))
