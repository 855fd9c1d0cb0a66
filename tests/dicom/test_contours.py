import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Polygon
from scipy.spatial.transform import Rotation

import radlore as rl
from radlore.io.dicom.rtstruct import _fill
from radlore.synthetic.dicom import write_files
from support.dicom import CT, LESION, box, break_uids, ct_files, lesion_outlines, outline, renumbered, write_patient
from support.phantoms import restored_as


def mask_from(outlines, folder, like=None):
    return rl.read_mask(write_patient(folder, structures=[("a", outlines)]), like=like or rl.read_image(folder / "CT"))


@given(st.integers(0, 10_000), st.integers(3, 12))
def test_a_pixel_is_inside_when_its_centre_is_even_where_a_contour_crosses_itself(seed, corners):
    grid = rl.Grid.axial((12, 10, 1), (0.9, 1.1, 1))
    points = np.column_stack([np.random.default_rng(seed).uniform(0, 9.5, (corners, 2)), np.zeros(corners)])
    centres = grid.to_mm(np.argwhere(np.ones(grid.shape)))[:, :2]
    np.testing.assert_array_equal(_fill(points, grid, 0).ravel(), Polygon(points[:, :2]).contains_points(centres))


KEYHOLE = [(2, 2), (12, 2), (12, 12), (2, 12), (2, 7), (5, 7), (5, 9), (9, 9), (9, 5), (5, 5), (5, 7), (2, 7)]
OUTER, INNER = box((2, 2), (12, 12), 4), box((5, 5), (9, 9), 4)


@pytest.mark.parametrize(
    "outlines",
    [
        [OUTER, INNER],
        [box((2, 2), (12, 12), 4, "CLOSEDPLANAR_XOR"), box((5, 5), (9, 9), 4, "CLOSEDPLANAR_XOR")],
        [outline(CT.grid.to_mm([(i - 0.5, j - 0.5, 4) for i, j in KEYHOLE]))],
        [OUTER, INNER, OUTER, outline(np.roll(INNER.points_mm, 1, axis=0)[::-1])],
    ],
    ids=["hole", "xor", "keyhole", "duplicates"],
)
def test_a_hole_is_a_hole_however_it_is_drawn(outlines, tmp_path):
    expected = np.zeros(CT.grid.shape, dtype=bool)
    expected[2:12, 2:12, 4], expected[5:9, 5:9, 4] = True, False
    np.testing.assert_array_equal(mask_from(outlines, tmp_path).array, expected)


def test_contours_fill_their_own_slabs_on_a_finer_or_turned_grid(tmp_path):
    finer = rl.Volume.from_array(np.zeros((30, 26, 70)), CT.grid.respaced(CT.grid.spacing_mm / [1, 1, 5]))
    np.testing.assert_array_equal(mask_from(lesion_outlines(), tmp_path, finer).array, LESION.array.repeat(5, axis=2))
    sagittal = restored_as(CT, (1, 2, 0), (False, True, False))
    expected = restored_as(LESION.as_volume(), (1, 2, 0), (False, True, False)).array
    np.testing.assert_array_equal(mask_from(lesion_outlines(), tmp_path, sagittal).array, expected)


def test_a_cylinder_drawn_on_oblique_planes_keeps_its_volume_and_place(tmp_path):
    turn, angle = Rotation.from_rotvec([0.5, 0.2, 0]), np.linspace(0, 2 * np.pi, 90, endpoint=False)
    centre = CT.grid.to_mm([15, 13, 7])
    rings = [
        outline(centre + turn.apply(np.column_stack([7 * np.cos(angle), 7 * np.sin(angle), 0 * angle + z])))
        for z in (-4, 0, 4)
    ]
    mask = mask_from(rings, tmp_path)
    assert mask.volume_mm3 == pytest.approx(np.pi * 49 * 12, rel=0.03) and mask.centre_mm == pytest.approx(
        centre, abs=0.2
    )


def test_unevenly_sliced_contours_reach_halfway_to_the_next_slice(tmp_path):
    kept = [0, 1, 2, 3, 4, 6, 8, 10, 12]
    image = rl.read_image(write_files(renumbered([ct_files()[k] for k in kept]), tmp_path / "uneven"))
    mask = mask_from([box((2, 2), (6, 6), k) for k in (4, 6, 8)], tmp_path, image)
    assert mask.voxels.all() and mask.voxels.shape[2] * mask.grid.spacing_mm[2] == pytest.approx(13.75, abs=1.3)


def test_structures_are_joined_by_number_and_empty_ones_are_told_apart(tmp_path):
    def edit(dataset):
        del dataset.ROIContourSequence[0]
        dataset.ROIContourSequence = dataset.ROIContourSequence[::-1]

    point = outline([CT.grid.to_mm([3, 3, 3])], "POINT")
    path = write_patient(
        tmp_path, structures=[("gone", [OUTER]), ("iso", [point]), ("LN", [OUTER]), ("LN", [INNER])], edit=edit
    )
    assert [rl.read_mask(path, "ln", CT, roi_number=n).count for n in (3, 4)] == [100, 16]
    with pytest.raises(rl.DataError, match=r"'LN' \(number 3\), 'LN' \(number 4\).*roi_number"):
        rl.read_mask(path, "LN", CT)
    for name in ("gone", "iso"):
        with pytest.raises(rl.DataError, match="is empty, or only points"):
            rl.read_mask(path, name, CT)


def test_a_structure_that_leaves_the_image_reports_the_share_lost(tmp_path):
    with pytest.warns(rl.DataWarning, match="62.5% of the mask lies outside"):
        assert mask_from([box((-1, 2), (3, 4), k) for k in (12, 13, 14, 15)], tmp_path).count == 12


def test_contours_of_another_scan_are_refused(tmp_path):
    everything = (
        "ReferencedSOPInstanceUID",
        "SeriesInstanceUID",
        "FrameOfReferenceUID",
        "ReferencedFrameOfReferenceUID",
    )
    with pytest.raises(rl.DataError, match="belong to another scan"):
        rl.read_mask(write_patient(tmp_path, edit=break_uids(*everything)), like=rl.read_image(tmp_path / "CT"))


@pytest.mark.parametrize("undefined_length", [False, True])
@pytest.mark.parametrize("share", [0.5, 0.7, 0.9])
def test_a_truncated_structure_set_never_gives_part_of_a_structure(share, undefined_length, tmp_path):
    def edit(dataset):
        for element in dataset.iterall():
            element.is_undefined_length = undefined_length and element.VR == "SQ"

    path = write_patient(tmp_path, edit=edit)
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(rl.DataError, match="cut short"):
        rl.read_mask(path, like=CT)


def test_a_structure_of_another_frame_is_not_filled_on_this_scan(tmp_path):
    def edit(dataset):
        dataset.StructureSetROISequence[1].ReferencedFrameOfReferenceUID = "1.2.3"
        dataset.ROIContourSequence[1].ContourSequence[0].ContourImageSequence[0].ReferencedSOPInstanceUID = "1.2.4"

    path = write_patient(tmp_path, structures=[("Body", [OUTER]), ("GTV_MR", [INNER])], edit=edit)
    with pytest.raises(rl.DataError, match="belong to another scan"):
        rl.read_mask(path, "GTV_MR", rl.read_image(tmp_path / "CT"))
    assert [status[:30] for status in rl.index(tmp_path).table["status"]] == ["ok", "unusable: the export lacks the"]


def test_contours_of_one_structure_in_two_items_are_all_used(tmp_path):
    def edit(dataset):
        dataset.ROIContourSequence[1].ReferencedROINumber = 1

    path = write_patient(tmp_path, structures=[("a", [OUTER]), ("b", [box((2, 2), (4, 4), 5)])], edit=edit)
    assert rl.read_mask(path, "a", CT).count == 104
