"""The parser, against pydicom."""

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.valuerep import STR_VR

import radlore as rl
from radlore.io.dicom.elements import text
from radlore.io.dicom.headers import Header, Skipped, read_header
from radlore.io.dicom.parsing import read_dataset
from radlore.io.dicom.pixels import Pixels
from radlore.synthetic.dicom import write_files
from support.dicom import ct_files, with_values, write_patient

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_same(mine, theirs):
    tags = [tag for tag in theirs.keys() if tag <= 0x7FE00010]  # noqa: SIM118
    assert sorted(mine.spans) == sorted(tags)
    for element in (theirs[tag] for tag in tags if not tag.is_private):
        if element.VR == "SQ":
            for pair in zip(mine.sequence(element.tag), element.value, strict=True):
                assert_same(*pair)
        elif element.VR in STR_VR and element.VM == 1:
            assert text(mine, element.tag) == str(element.value).strip()


def test_every_kind_of_real_file_has_the_elements_and_pixels_that_pydicom_finds(data, unpacked):
    kinds = {}
    for folder in (data / "dicom", unpacked("dicom/aria-registration.tar.xz"), unpacked("dicom/pinnacle-lung.tar.xz")):
        for path in sorted(folder.rglob("*")):
            if path.is_file() and isinstance(header := read_header(path), Header):
                kinds[path.parent, header.series, read_dataset(path).file.syntax] = path
    assert len(kinds) > 50
    for path in kinds.values():
        mine, theirs = read_dataset(path), pydicom.dcmread(path, force=True)
        assert_same(mine, theirs)
        if "PixelData" in theirs and not theirs.file_meta.TransferSyntaxUID.is_compressed:
            frames = theirs.pixel_array.reshape(-1, theirs.Rows, theirs.Columns)
            np.testing.assert_array_equal(Pixels(mine).frame(len(frames) - 1), frames[-1])


@pytest.mark.parametrize(
    ("character_set", "name"), [("ISO_IR 100", "Zoë"), ("ISO_IR 192", "山田"), (["", "ISO 2022 IR 87"], "山田")]
)
def test_accented_text_and_a_long_header_are_read(character_set, name, tmp_path):
    files = with_values(ct_files()[:1], SpecificCharacterSet=character_set, PatientID=name)
    files[0].add_new(0x00091001, "OB", bytes(40_000))
    assert read_header(next(write_files(files, tmp_path).iterdir())).patient == name


def test_bits_beyond_those_stored_are_ignored_and_the_sign_is_kept(tmp_path):
    (file,) = with_values(ct_files()[:1], BitsStored=12, HighBit=11)
    file.PixelData = np.full((26, 30), 0x5FFE, np.int16).tobytes()
    assert (rl.read_image(write_files([file], tmp_path)).array == -2 - 1024).all()


@pytest.fixture(scope="module")
def structure_set(tmp_path_factory):
    return write_patient(tmp_path_factory.mktemp("parsing"))


@given(st.integers(0, 10_000))
def test_a_spoiled_file_gives_a_result_or_a_clear_error(structure_set, seed):
    rng, path = np.random.default_rng(seed), structure_set.with_name("spoiled.dcm")
    spoiled = np.frombuffer(structure_set.read_bytes(), np.uint8).copy()
    spoiled[rng.integers(132, len(spoiled), 3)] = rng.integers(256, size=3)
    path.write_bytes(spoiled.tobytes())
    assert isinstance(read_header(path), Header | Skipped)
    try:
        assert rl.read_mask(path).count > 0
    except rl.DataError as error:
        assert str(error).endswith(".")
