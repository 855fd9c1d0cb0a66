import os

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

import radlore as rl
from radlore.io.nifti import write_nifti
from support.phantoms import phantom, restored_as, save, to_sitk

SUFFIXES = [".nii", ".nii.gz", ".nrrd", ".mha"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_gives_the_voxels_and_geometry_that_were_saved(suffix, tmp_path):
    stored = restored_as(phantom()[0], (2, 0, 1), (True, False, False))
    image = rl.read_image(save(stored, tmp_path / f"tête{suffix}"))
    np.testing.assert_array_equal(image.array, stored.array)
    np.testing.assert_allclose(image.grid.affine, stored.grid.affine, atol=1e-4)
    box = (slice(2, 5), slice(1, 9), slice(3, 4))
    np.testing.assert_array_equal(image.read(box), stored.array[box])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_truncated_file_is_an_error_and_never_zeros(suffix, tmp_path):
    path = tmp_path / f"ct{suffix}"
    save(phantom()[0], path)
    os.truncate(path, path.stat().st_size * 3 // 4)
    with pytest.raises(rl.DataError, match="damaged"):
        _ = rl.read_image(path).array


def test_simpleitk_finds_a_written_nifti_where_it_belongs(tmp_path):
    stored = restored_as(phantom()[0], (1, 0, 2), (False, True, False))
    write_nifti(stored, tmp_path / "a.nii.gz")
    image = sitk.ReadImage(str(tmp_path / "a.nii.gz"))
    assert image.TransformIndexToPhysicalPoint((3, 4, 5)) == pytest.approx(stored.grid.to_mm([3, 4, 5]), abs=1e-4)
    assert image[3, 4, 5] == stored.array[3, 4, 5]


def test_nifti_scaling_units_and_a_fourth_axis_of_one_are_honoured(tmp_path):
    image = nib.Nifti1Image(np.full((2, 3, 4, 1), 10, np.int16), np.diag([0.001, 0.002, 0.003, 1]))
    image.header.set_xyzt_units("meter")
    image.header.set_slope_inter(0.5, -1024)
    nib.save(image, tmp_path / "a.nii")
    read = rl.read_image(tmp_path / "a.nii")
    assert read.grid.spacing_mm == pytest.approx([1, 2, 3])
    np.testing.assert_array_equal(read.array, np.full((2, 3, 4), -1019))


@pytest.mark.parametrize("value", [1, 255])
def test_a_cropped_and_reordered_mask_is_matched_in_millimetres(value, tmp_path):
    ct, mask = phantom()
    crop = restored_as(rl.Volume.from_array(mask.voxels * np.uint8(value), mask.bounds), (1, 2, 0), (True, True, False))
    np.testing.assert_array_equal(rl.read_mask(save(crop, tmp_path / "m.nrrd"), like=ct).array, mask.array)


def test_one_of_several_labels_must_be_named_and_may_be_split_into_pieces(tmp_path):
    labels = np.zeros((9, 9, 9), np.uint8)
    labels[1, 1, 1], labels[4, 4, 0:2], labels[7, 7, 5:8] = 1, 2, 2
    path = save(rl.Volume.from_array(labels, rl.Grid.axial(labels.shape, 1)), tmp_path / "m.nii")
    with pytest.raises(rl.DataError, match="several regions: '1', '2'"):
        rl.read_mask(path)
    with pytest.raises(rl.DataError, match="no region 3, only '1', '2'"):
        rl.read_mask(path, roi=3)
    assert [rl.read_mask(path, roi="2.0", component=c).count for c in (None, 1, 2)] == [5, 3, 2]


def test_overlapping_segments_of_a_layered_slicer_file_are_found_by_name(tmp_path):
    _, mask = phantom()
    body = rl.Volume.from_array(np.ones(mask.grid.shape, np.uint8), mask.grid)
    image = sitk.Compose(to_sitk(body), to_sitk(mask.as_volume()) * 3)
    for number, (name, label) in enumerate([("Body", "1"), ("GTV", "3")]):
        for key, value in {"Name": name, "Layer": str(number), "LabelValue": label}.items():
            image.SetMetaData(f"Segment{number}_{key}", value)
    sitk.WriteImage(image, str(tmp_path / "a.seg.nrrd"))
    np.testing.assert_array_equal(rl.read_mask(tmp_path / "a.seg.nrrd", roi="gtv").array, mask.array)


def test_an_image_given_as_the_mask_is_refused(tmp_path):
    with pytest.raises(rl.DataError, match="not a label image"):
        rl.read_mask(save(phantom()[0], tmp_path / "ct.nii"))
