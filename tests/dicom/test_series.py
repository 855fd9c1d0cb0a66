import os
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from pydicom import FileMetaDataset
from scipy.spatial.transform import Rotation

import radlore as rl
from radlore.core.resample import resample
from radlore.io.dicom.pixels import Pixels
from radlore.io.dicom.writing import item
from radlore.io.lesions import map_lesions
from radlore.models.patching import PatchSettings, make_patch
from radlore.synthetic.dicom import image_files, write_files
from support.dicom import CT, LESION, box, ct_files, renumbered, with_values, write_patient, write_structures
from support.phantoms import ORIENTATIONS, restored_as, save


def read(files, folder):
    return rl.read_image(write_files(files, folder))


@pytest.mark.parametrize(("order", "flips"), ORIENTATIONS[::3])
def test_any_orientation_gives_the_same_voxels_in_the_same_places(order, flips, tmp_path):
    image = read(ct_files(restored_as(CT, order, flips)), tmp_path)
    np.testing.assert_array_equal(resample(image, CT.grid, "linear"), CT.array)


def smooth_anatomy(grid):
    x, y, z = np.moveaxis(grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    return rl.Volume.from_array(-300 + 9 * x - 5 * y + 14 * z + 200 * np.sin(x / 11 + y / 17 + z / 13), grid)


def centred(shape, axes):
    affine = np.eye(4)
    affine[:3] = np.column_stack([axes, -axes @ (np.array(shape) // 2)])
    return rl.Grid(shape, affine)


TILT, UPRIGHT = Rotation.from_euler("x", 20, degrees=True).as_matrix(), np.diag([0.9, 1.1, 1.0])
SCANS = {
    "oblique": (Rotation.from_rotvec([0.3, -0.5, 0.2]).as_matrix() @ UPRIGHT, slice(None)),
    "tilted": (np.column_stack([(TILT @ UPRIGHT)[:, :2], [0, 0, 1]]), slice(None)),
    "prone, feet first": (np.diag([0.9, -1.1, -1.0]), slice(None, None, 2)),
    "2 then 3 mm": (UPRIGHT, [*range(0, 24, 2), *range(24, 48, 3)]),
    "irregular": (UPRIGHT * [1, 1, 0.77], np.cumsum([2, 3, 3, 2, 3, 2, 2, 3, 2, 3, 3, 2, 3, 2, 3, 3, 2, 3])),
}


@pytest.mark.parametrize("name", SCANS)
def test_oblique_tilted_and_uneven_scans_give_the_same_patch(name, tmp_path):
    axes, kept = SCANS[name]
    files = ct_files(smooth_anatomy(centred((50, 44, 48), axes)))
    files = renumbered([files[k] for k in np.arange(48)[kept]])
    cube = rl.Volume.from_array(np.ones((7, 7, 7), np.uint8), centred((7, 7, 7), np.eye(3)))
    row = {"patient": "p", "ct": write_files(files, tmp_path / "ct"), "mask": save(cube, tmp_path / "m.nii")}
    settings, lesions = PatchSettings(shape=(16,) * 3, spacing_mm=(1,) * 3), rl.read_cohort(pd.DataFrame([row])).lesions
    (outcome,) = map_lesions(lambda scans: make_patch(scans, settings, ["ct"]), lesions, jobs=1, description="")
    assert (outcome.status, outcome.warnings) == ("ok", ())
    assert np.linalg.norm(outcome.value.grid.to_mm([8, 8, 8])) < 1
    np.testing.assert_allclose(1000.0 * outcome.value.surroundings[0], smooth_anatomy(outcome.value.grid).array, atol=3)


def test_jitter_is_ignored(tmp_path):
    files = ct_files()
    for file, jitter in zip(files, np.random.default_rng(0).uniform(-0.04, 0.04, 14), strict=True):
        file.ImagePositionPatient[2] = round(file.ImagePositionPatient[2] + jitter, 2)
    np.testing.assert_array_equal(read(files, tmp_path).array, CT.array)


def test_a_gap_is_refused_across_the_lesion_and_warned_of_beside_it(tmp_path):
    structures = write_patient(
        tmp_path, structures=[("on", [box((5, 5), (9, 9), k) for k in (5, 6, 7)]), ("by", [box((5, 5), (9, 9), 7)])]
    )
    image = read(ct_files()[:6] + ct_files()[7:], tmp_path / "gapped")
    with pytest.raises(rl.DataError, match="lacks 1 slice"):
        rl.read_mask(structures, "on", like=image)
    with pytest.warns(rl.DataWarning, match="lacks slices near the lesion"):
        rl.features(image, rl.read_mask(structures, "by", like=image))


def test_each_slice_has_its_own_slope_and_padding_becomes_air(tmp_path):
    files, expected = ct_files(), CT.array.astype(float)
    files[3].RescaleSlope, files[3].RescaleIntercept = 0.25, -500.5
    expected[:, :, 3] = (expected[:, :, 3] + 1024) * 0.25 - 500.5
    for k, value in ((0, -2000), (1, 32000)):
        stored = files[k].pixel_array.copy()
        stored[:2], expected[:, :2, k] = value, -1000
        files[k].PixelData = stored.tobytes()
    files[1].add_new("PixelPaddingValue", "SS", 32000)
    np.testing.assert_array_equal(read(files, tmp_path).array, expected)


@pytest.mark.parametrize("told_by", ["AcquisitionNumber", "InstanceNumber"])
def test_two_phases_are_split_a_copy_is_dropped_and_the_contours_choose(told_by, tmp_path):
    late = with_values(
        ct_files(rl.Volume.from_array(CT.array + 50, CT.grid), series="late"),
        SeriesInstanceUID=ct_files()[0].SeriesInstanceUID,
    )
    for file in late:
        setattr(file, told_by, 2 if told_by == "AcquisitionNumber" else file.InstanceNumber + 100)
    structures = write_structures(tmp_path / "RS.dcm", write_files(late, tmp_path / "ct"))
    shutil.copytree(write_files(ct_files(), tmp_path / "ct"), tmp_path / "copy")
    with pytest.raises(rl.DataError, match=r"several series: .*#1 .*14 slices.*#2"):
        rl.read_image(tmp_path)
    cohort = pd.DataFrame([{"patient": "p", "ct": tmp_path, "mask": structures}])
    for source in (cohort, rl.index(tmp_path).cohort):
        assert rl.cohort_features(source)["stat_mean"].item() == pytest.approx(
            rl.features(CT, LESION)["stat_mean"] + 50, abs=0.05
        )


def test_slices_that_cannot_be_told_apart_or_copies_that_differ_are_refused(tmp_path):
    other = with_values(ct_files(series="other"), SeriesInstanceUID=ct_files()[0].SeriesInstanceUID)
    with pytest.raises(rl.DataError, match="nothing says which belong together"):
        read(ct_files() + other, tmp_path / "a")
    write_files(ct_files(rl.Volume.from_array(CT.array + 1, CT.grid)), tmp_path / "b/1")
    write_files(ct_files(), tmp_path / "b/2")
    with pytest.raises(rl.DataError, match="claim to be one image"):
        _ = rl.read_image(tmp_path / "b").array


def test_a_multi_frame_image_takes_its_geometry_from_the_functional_groups(tmp_path):
    files = ct_files()[::-1]
    whole = ct_files()[0]
    whole.set_pixel_data(np.stack([file.pixel_array for file in files]), "MONOCHROME2", 16)
    whole.SharedFunctionalGroupsSequence = [
        item(
            PixelMeasuresSequence=[item(PixelSpacing=whole.PixelSpacing)],
            PlaneOrientationSequence=[item(ImageOrientationPatient=whole.ImageOrientationPatient)],
            PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=-1024)],
        )
    ]
    del whole.PixelSpacing, whole.ImageOrientationPatient, whole.ImagePositionPatient, whole.RescaleIntercept
    with pytest.raises(rl.DataError, match=r"PerFrameFunctionalGroupsSequence \(5200,9230\)"):
        read([whole], tmp_path)
    whole.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=[item(ImagePositionPatient=f.ImagePositionPatient)]) for f in files
    ]
    np.testing.assert_array_equal(resample(read([whole], tmp_path), CT.grid, "linear"), CT.array)


def test_files_are_found_by_content_in_folders_and_zips(tmp_path):
    folder = tmp_path / "Müller, Zoë"
    write_files(with_values(ct_files(series="scout")[:1], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]), folder)
    for number, file in enumerate(ct_files()):
        file.file_meta = FileMetaDataset()
        file.save_as(folder / f"I{number}", implicit_vr=number % 2 == 0, little_endian=True)
    (folder / "notes.txt").write_text("not an image")
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in folder.iterdir():
            archive.write(path, f"../a/{path.name}")
    for path in (folder, tmp_path / "export.zip", tmp_path / "export.zip/a"):
        np.testing.assert_array_equal(rl.read_image(path).array, CT.array)


def test_a_truncated_slice_is_an_error_and_never_zeros(tmp_path):
    victim = sorted(write_files(ct_files(), tmp_path).iterdir())[0]
    os.truncate(victim, victim.stat().st_size - 100)
    with pytest.raises(rl.DataError, match=f"{victim.name} is damaged"):
        _ = rl.read_image(tmp_path).array


def test_only_the_slices_of_the_lesions_are_decoded_and_each_once(tmp_path, monkeypatch):
    decoded, decode = [], Pixels.frame
    monkeypatch.setattr(Pixels, "frame", lambda self, i: decoded.append(self.dataset.file.path) or decode(self, i))
    write_patient(tmp_path, structures=[(f"LN{i}", [box((i, 5), (i + 4, 9), 6)]) for i in (3, 12, 20)])
    within = rl.preset("features").changed(families=["morph", "stat", "cm"])
    table = rl.cohort_features(rl.index(tmp_path).cohort, settings=within, jobs=1)
    assert (table["status"] == "ok").all() and len(decoded) == len(set(decoded)) <= 3


def test_mr_is_read_as_it_is_and_is_not_taken_for_a_ct(tmp_path):
    mr = rl.Volume.from_array(CT.array + 2000, CT.grid)
    structures = write_structures(tmp_path / "RS.dcm", write_files(image_files(mr, "MR", "P1"), tmp_path / "mr"))
    assert rl.cohort_features(rl.index(tmp_path).cohort)[["modality", "status"]].to_numpy().tolist() == [
        ["image", "ok"]
    ]
    wrong = pd.DataFrame([{"patient": "p", "ct": tmp_path / "mr", "mask": structures}])
    assert "holds no CT series" in rl.cohort_features(wrong)["status"].item()


def test_every_other_slice_missing_is_a_gap_and_not_a_wider_spacing(tmp_path):
    structures = write_patient(tmp_path)
    image = read([file for k, file in enumerate(ct_files()) if k not in (3, 5, 7, 9)], tmp_path / "gapped")
    with pytest.raises(rl.DataError, match="lacks 2 slice"):
        rl.read_mask(structures, like=image)


def test_a_padding_value_that_tissue_has_too_is_ignored(tmp_path):
    files = ct_files()
    for file in files:
        file.add_new("PixelPaddingValue", "SS", int(CT.array[16, 11, 6]) + 1024)
    np.testing.assert_array_equal(read(files, tmp_path).array, CT.array)
