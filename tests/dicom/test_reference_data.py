"""Real files, against the masks and values that came with them."""

import highdicom as hd
import numpy as np
import pydicom
import pytest

import radlore as rl
from radlore.core.resample import resample
from radlore.io.masks import open_masks

pytestmark = pytest.mark.filterwarnings("ignore::radlore.DataWarning")


def test_all_17_suv_reference_objects_give_their_values(unpacked):
    folders = sorted(unpacked("suv/objects.tar.xz").glob("DRO_*"))
    assert len(folders) == 17
    for folder in folders:
        pet = rl.read_image(folder / "PT")
        found = np.percentile(pet.array[rl.read_mask(folder / "RS", like=pet).array], [0, 50, 100])
        # DRO_2_3 stores whole numbers, 5, 26 and 105, of which one step is 0.038 SUV.
        assert found == pytest.approx([0.2, 1, 4], abs=0.038 if folder.name == "DRO_2_3" else 0.005), folder.name


@pytest.mark.parametrize(
    ("dicom", "image", "mask"),
    [
        ("ibsi1/ct_phantom/dicom", "../nifti/image/phantom.nii.gz", "../nifti/mask/mask.nii.gz"),
        *[
            (
                f"dicom/sarcoma/dicom/STS_002/{m}",
                *(f"../../../nifti/STS_002/{m}_{kind}.nii.gz" for kind in ("image", "mask")),
            )
            for m in ("CT", "PET")
        ],
    ],
)
def test_structure_sets_give_their_reference_masks_voxel_for_voxel(data, dicom, image, mask):
    folder = data / dicom
    scan = rl.read_image(folder / "image")
    np.testing.assert_allclose(scan.array, resample(rl.read_image(folder / image), scan.grid, "nearest"), atol=1e-4)
    np.testing.assert_array_equal(
        rl.read_mask(folder / "mask", like=scan).array, rl.read_mask(folder / mask, like=scan).array
    )


@pytest.mark.parametrize(
    ("scan", "seg", "number", "nrrd"),
    [
        ("23x38x3/image", "23x38x3/seg/label.seg", 1, "23x38x3/nrrd/label.nrrd"),
        ("24x38x3/multiframe", "24x38x3/seg/label.seg", 1, "24x38x3/nrrd/label.nrrd"),
        ("ct-3slice", "liver.dcm", 1, "liver_seg.nrrd"),
        ("24x38x3/image", "sparse-labelmap-noppv.dcm", 1, "sparse_labelmap_noppv_seg.nrrd"),
        ("24x38x3/image", "sparse-labelmap-ppv5.dcm", 1, "sparse_labelmap_ppv5_seg.nrrd"),
        *[("ct-3slice", "partial_overlaps.dcm", n, f"partial_overlaps-{n if n < 4 else 1}.nrrd") for n in range(1, 6)],
    ],
)
def test_segmentations_give_their_nrrd_masks_with_the_scan_or_without(data, scan, seg, number, nrrd):
    folder = data / "dicom/seg-dcmqi"
    image, expected = rl.read_image(folder / scan), rl.read_mask(folder / nrrd, number)
    on_scan = rl.read_mask(folder / seg, like=image, roi_number=number)
    np.testing.assert_array_equal(on_scan.array, rl.read_mask(folder / nrrd, number, like=image).array)
    alone = rl.read_mask(folder / seg, roi_number=number)
    assert (alone.count, *alone.centre_mm) == pytest.approx((expected.count, *expected.centre_mm), abs=0.01)


@pytest.mark.parametrize(
    "name", ["binary", "binary_fractional", "binary_overlap", "binary_single_frame", "true_fractional"]
)
def test_segmentations_agree_with_highdicom(data, name):
    path = data / f"dicom/seg-highdicom/seg_image_ct_{name}.dcm"
    seg = hd.seg.segread(path)
    for number in seg.segment_numbers:
        theirs = seg.get_volume(segment_numbers=[number], allow_missing_positions=True)
        points = theirs.map_indices_to_reference(np.argwhere(theirs.array[..., 0] >= 0.5))
        mine = rl.read_mask(path, roi_number=number).points_mm
        assert {tuple(p) for p in mine.round(2)} == {tuple(p) for p in points.round(2)}


@pytest.mark.parametrize("encoding", ["explicit", "implicit"])
def test_small_shapes_have_their_named_sizes_and_the_registration_links_its_frames(unpacked, encoding):
    (folder,) = unpacked("dicom/aria-registration.tar.xz").glob(f"*/*{encoding}")
    table = rl.index(folder).table.set_index("roi")
    fine, water = (rl.read_image(folder, series=table["ct_series"][name]) for name in ("5mm_circle", "Water"))

    def largest_mm2(name):
        mask = rl.read_mask(table["mask"][name], name, like=fine)
        return mask.voxels.sum(axis=(0, 1)).max() * fine.grid.spacing_mm[:2].prod()

    for name in table.index[table.index.str.fullmatch(r"\d+mm_(circle|sphere)")]:
        assert 2 * np.sqrt(largest_mm2(name) / np.pi) == pytest.approx(int(name.split("mm")[0]), rel=0.01)
    assert largest_mm2("10mm_holed_circs") == pytest.approx(39.8, rel=0.01)
    with pytest.raises(rl.DataError, match="another frame of reference"):
        rl.align(fine, water)
    moved = rl.align(fine, water, next(folder.glob("RE*")))
    assert moved.grid.frame == water.grid.frame and np.allclose(moved.grid.affine, fine.grid.affine)


def test_every_transfer_syntax_decodes_to_the_same_image_or_is_refused(data):
    folder = data / "dicom/transfer-syntaxes"
    expected, refused = rl.read_image(folder / "CTImage.dcm").array, []
    for path in sorted(folder.glob("CTImage.dcm_*")):
        try:
            error = np.abs(rl.read_image(path).array - expected).mean()
        except rl.DataError:
            refused.append(path.stem.rsplit(".", 1)[1])
            continue
        assert error < 20 if path.stem.endswith((".50", ".81", ".91")) else error == 0, path.name
    assert sorted(refused) == ["51", "53", "55"]  # lossy JPEG of 12 bits


def test_a_tilted_gantry_puts_every_pixel_where_its_own_header_does(data):
    image = rl.read_image(data / "dicom/gantry-tilt")
    for path in data.glob("dicom/gantry-tilt/I*"):
        file = pydicom.dcmread(path)
        point = hd.spatial.PixelToReferenceTransformer.for_image(file)(np.array([[200, 310]]))[0]
        index = image.grid.to_index(point)
        np.testing.assert_allclose(index, index.round(), atol=0.01)
        assert image.array[tuple(index.round().astype(int))] == file.pixel_array[310, 200] + file.RescaleIntercept


def test_a_raw_pet_with_jitter_and_dangling_references_are_read(data):
    pet = rl.read_image(data / "dicom/sarcoma-raw-pet/image")
    assert pet.grid.shape == (128, 128, 267)
    assert rl.read_mask(data / "dicom/sarcoma-raw-pet/mask", "GTV_Mass", like=pet).voxels.shape[2] == 31
    folder = data / "dicom/oblique-and-dangling/mock"
    for path in folder.glob("*rt.dcm"):
        assert rl.read_mask(path, open_masks(path).structures[0].name, like=rl.read_image(folder)).count > 0
