from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

import radlore as rl
from radlore.core.resample import resample
from radlore.io.dicom.writing import save
from radlore.synthetic.anatomy import depth_in_ellipsoid
from radlore.synthetic.dicom import registration_file, write_files
from support.dicom import CT, LESION, ct_files, pet_files, with_values

# What the synthetic PET was made from: 70 kg, and 300 MBq an hour before the series time.
DECAY = 0.5 ** (3600 / 6586.2)
BQ_ML = 4 * 300e6 * DECAY / 70_000


def highest(files, folder, drug=None, **given):
    with_values([file.RadiopharmaceuticalInformationSequence[0] for file in files], **(drug or {}))
    return rl.read_image(write_files(files, folder), **given).array.max()


@pytest.mark.parametrize(
    ("values", "drug", "expected"),
    [
        ({"PatientWeight": 70_000}, {"RadionuclideTotalDose": 300}, 4),
        ({"SeriesTime": "003000", "AcquisitionTime": "003000"}, {"RadiopharmaceuticalStartTime": "233000"}, 4),
        ({}, {"RadiopharmaceuticalStartDateTime": "20190505100000.00+0100"}, 4),
        ({"DecayCorrection": "ADMIN"}, {}, 4 * DECAY),
        ({"Units": "GML", "SUVType": "LBM", "PatientSex": "F", "PatientSize": 1.7}, {}, BQ_ML * 70 / 49.807),
        ({"Units": "GML", "SUVType": "LBMJANMA", "PatientSex": "M", "PatientSize": 170}, {}, BQ_ML * 70 / 54.475),
    ],
)
def test_suv_follows_the_header(values, drug, expected, tmp_path):
    assert highest(with_values(pet_files(), **values), tmp_path, drug) == pytest.approx(expected, rel=1e-3)


def test_a_rewritten_series_time_gives_way_to_ges_own(tmp_path):
    files = with_values(pet_files(), SeriesTime="150000", AcquisitionTime="112000", Manufacturer="GE MEDICAL SYSTEMS")
    for file in files:
        file.add_new(0x0009100D, "UN", b"20240101110000.00 ")
    assert highest(files, tmp_path) == pytest.approx(4, rel=1e-3)


@pytest.mark.parametrize(
    ("values", "drug", "message"),
    [
        ({"PatientWeight": None}, {}, "weight is missing.*pet_weight_kg"),
        ({}, {"RadionuclideTotalDose": 8.1}, "8.1 has no clear unit.*pet_dose_mbq"),
        ({}, {"RadiopharmaceuticalStartTime": "113000"}, "-30 min after the injection"),
        ({}, {"RadiopharmaceuticalStartTime": "000000"}, "as anonymisers leave it"),
        ({"Units": "CNTS"}, {}, "Units .* are CNTS, with no factor"),
        ({"CorrectedImage": ["DECY"]}, {}, "not corrected for attenuation"),
    ],
)
def test_what_suv_needs_is_never_invented(values, drug, message, tmp_path):
    with pytest.raises(rl.DataError, match=message):
        highest(with_values(pet_files(), **values), tmp_path, drug)


def test_weight_and_dose_can_be_given_and_the_corrected_series_is_taken(tmp_path):
    write_files(with_values(pet_files(series="NAC"), CorrectedImage=["DECY"]), tmp_path)
    files = with_values(pet_files(), PatientWeight=None)
    assert highest(files, tmp_path, {"RadionuclideTotalDose": None}, weight_kg=35, dose_mbq=600) == pytest.approx(
        1, rel=1e-3
    )


def rigid(rotation, shift_mm):
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([Rotation.from_rotvec(rotation).as_matrix(), shift_mm])
    return matrix


def test_a_reg_with_rotation_and_translation_aligns_the_pet_and_its_inverse_does_not(tmp_path):
    first, second = rigid([0.2, 0, 0.1], [3, 0, 0]), rigid([0, -0.3, 0], [5, -12, 20])
    ct = rl.read_image(write_files(ct_files(), tmp_path / "ct"))
    grid = replace(CT.grid, affine=np.linalg.solve(second @ first, CT.grid.affine))
    pet = rl.read_image(write_files(pet_files(grid=grid, frame="PET"), tmp_path / "pet"))

    def mean_suv(matrices):
        save(registration_file("P1", "PET", matrices), tmp_path / "RE.dcm")
        return resample(rl.align(pet, ct, tmp_path / "RE.dcm"), CT.grid, "linear")[LESION.array].mean()

    assert mean_suv([first, second]) == pytest.approx(4, abs=0.01)
    assert mean_suv([np.linalg.inv(second @ first)]) < 1.5 and mean_suv([second, first]) < 3.9
    with pytest.raises(rl.DataError, match="more than turn and shift"):
        mean_suv([np.diag([1.1, 1, 1, 1])])
    with pytest.raises(rl.DataError, match="different frames of reference"):
        rl.features(pet, rl.Mask.from_array(LESION.array, ct.grid), modality="pet")


def test_rigid_registration_finds_a_short_ct_in_a_long_pet():
    def body(grid, values):
        organs = [
            ((0, 0, 0), (70, 50, 400)),
            ((-25, 5, 60), (22, 25, 45)),
            ((30, -10, 20), (14, 18, 20)),
            ((5, 28, 75), (12, 9, 30)),
        ]
        voxels = np.full(grid.shape, float(values[0]))
        for (centre, radii), value in zip(organs, values[1:], strict=True):
            voxels[depth_in_ellipsoid(grid, centre, np.array(radii)) > 0] = value
        return gaussian_filter(voxels, 0.7)

    ct_grid, pet_grid = (
        rl.Grid.axial((90, 70, 40), (2, 2, 3), (-90, -70, -10)),
        rl.Grid.axial((50, 44, 90), 4, (-100, -88, -200)),
    )
    away = rigid([0.04, -0.03, 0.06], [25, -140, 610])
    pet = rl.Volume.from_array(body(pet_grid, [0, 1, 0.3, 6, 2]), replace(pet_grid, affine=away @ pet_grid.affine))
    found = rl.align(pet, rl.Volume.from_array(body(ct_grid, [-1000, 0, -700, 60, 700]), ct_grid), "rigid")
    for point in ([30, -10, 20], [-25, 5, 60]):
        assert np.linalg.norm(found.grid.to_mm(pet_grid.to_index(point)) - point) < 2


def test_an_unusual_uptake_time_is_warned_of(tmp_path):
    with pytest.warns(rl.DataWarning, match="unusual uptake time of 240.0 min"):
        highest(pet_files(), tmp_path, {"RadiopharmaceuticalStartTime": "070000"})


def test_a_pet_without_a_frame_of_reference_is_used_only_when_called_aligned(tmp_path):
    ct = rl.read_image(write_files(ct_files(), tmp_path / "ct"))
    pet = rl.read_image(write_files(with_values(pet_files(), FrameOfReferenceUID=""), tmp_path / "pet"))
    with pytest.raises(rl.DataError, match="another frame of reference"):
        rl.align(pet, ct)
    assert rl.align(pet, ct, "aligned").grid.frame == ct.grid.frame
