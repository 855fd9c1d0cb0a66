import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist

from radlore.radiomics.intensity import histogram, statistics
from radlore.radiomics.peaks import peaks
from radlore.radiomics.settings import Processing
from radlore.radiomics.volume_histogram import volume_histogram
from support.regions import also_on_edge_cases, region_of, regions

whole_numbers = st.lists(st.integers(1, 30), min_size=8, max_size=60).filter(lambda x: len(set(x)) > 1).map(np.sort)


@given(whole_numbers)
def test_statistics_of_values_and_of_their_histogram_equal_scipys(x):
    middle = x[(x >= np.percentile(x, 10)) & (x <= np.percentile(x, 90))]
    expected = {"skew": stats.skew(x), "kurt": stats.kurtosis(x), "iqr": stats.iqr(x), "p90": np.percentile(x, 90)}
    expected["rmad"] = np.abs(middle - middle.mean()).mean()
    for found in (statistics(x.astype(float)), histogram(np.bincount(x)[1:])):
        assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9)
    slope = np.gradient(np.bincount(x)[1:])
    assert (found["max_grad"], found["min_grad_g"]) == (slope.max(), slope.argmin() + 1)


@given(whole_numbers)
def test_the_volume_histogram_follows_its_definition(x):
    found = volume_histogram(x.astype(float), Processing(ivh_binning="none"))
    assert found["v10"] == pytest.approx(np.mean(10 * (x - x[0]) >= np.ptp(x)))
    assert found["i90"] == next((i for i in range(x[0], x[-1] + 1) if 10 * np.sum(x >= i) <= 9 * len(x)), x[-1])


@given(levels=regions(), lean=st.sampled_from([0, 1.3]))
@also_on_edge_cases(lean=0)
def test_peaks_equal_the_means_over_each_voxels_sphere(levels, lean):
    region = region_of(levels, ((1.7, 0, 0), (0, 2.1, 0), (0, lean, 3)))
    near = cdist(*(region.grid.to_mm(np.argwhere(levels >= least)) for least in (1, 0))) <= 6.2035
    means = near @ levels.ravel() / near.sum(axis=1)
    assert peaks(region) == pytest.approx(
        {"peak_loc": means[region.values == levels.max()].max(), "peak_glob": means.max()}
    )
