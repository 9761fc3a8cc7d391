import struct

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.reading import open_case, read_image, read_series
from RadReceptorLogic.imaging.regridding import same_grid
from support.ball import as_image, ball

SUFFIXES = [".nrrd", ".nii", ".nii.gz", ".mha"]


def saved(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image, path, useCompression=True)
    return path


def flat(value):
    return as_image(np.full((2, 3, 4), value, np.int16), origin=(5, 6, 7))


def firsts(series):
    return [frame[0, 0, 0] for frame in series.frames]


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".mhd", ".nhdr"])
def test_voxels_keep_their_values_and_place_in_a_folder_of_any_name(tmp_path, suffix):
    image = sitk.DICOMOrient(ball()[0] - 200, "PIR")
    image[3, 3, 3] = np.nan
    read = read_image(saved(image, tmp_path / "患者 01" / "Müller ğ" / f"image{suffix}"))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(read), sitk.GetArrayFromImage(image))
    assert same_grid(read, image)


def test_a_suffix_in_capitals_is_read(tmp_path):
    assert read_image(saved(flat(3), tmp_path / "a.nii.gz").rename(tmp_path / "A.NII.GZ"))[0, 0, 0] == 3


def test_a_packed_nifti_is_not_mistaken_for_an_unpacked_one_of_the_same_name(tmp_path):
    saved(flat(1), tmp_path / "a.nii")
    assert read_image(saved(flat(2), tmp_path / "a.nii.gz"))[0, 0, 0] == 2


def test_nifti_scaling_is_applied(tmp_path):
    content = bytearray(saved(flat(100), tmp_path / "a.nii").read_bytes())
    struct.pack_into("<2f", content, 112, 0.25, -5)
    (tmp_path / "a.nii").write_bytes(content)
    assert read_image(tmp_path / "a.nii")[0, 0, 0] == 20


@pytest.mark.parametrize("name", ["ucsf-br-06/dce1_early", "duke-153/t1_tse", "formats/adc_abdomen/adc_image"])
def test_real_nifti_files_read_as_in_itk(data, name):
    path = data / "images" / f"{name}.nii.gz"
    ours, theirs = read_image(path), sitk.ReadImage(path)
    assert sitk.Hash(ours) == sitk.Hash(theirs)
    assert same_grid(ours, theirs)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("share", [0, 0.002, 0.5, 0.99])
def test_a_file_cut_short_is_refused_by_its_role_alone(tmp_path, capfd, suffix, share):
    paths = [saved(ball(seed)[0], tmp_path / f"Erika{seed}{suffix}") for seed in range(3)]
    for path in paths[1:]:
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="DCE file 2 cannot be read") as refusal:
        read_series(paths, "DCE")
    assert "Erika" not in str(refusal.value) + "".join(capfd.readouterr())


def test_several_files_that_fail_at_once_do_not_crash_the_process(tmp_path):
    start = saved(ball()[0], tmp_path / "whole.nrrd").read_bytes()[:3000]
    paths = [tmp_path / f"{phase}.nrrd" for phase in range(8)]
    for path in paths:
        path.write_bytes(start)
    for _ in range(100):
        with pytest.raises(InputError, match="cut short"):
            read_series(paths, "DCE")


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
def test_a_flipped_bit_in_packed_voxels_is_noticed(tmp_path, suffix):
    path = saved(ball()[0], tmp_path / f"a{suffix}")
    content = bytearray(path.read_bytes())
    content[5000] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


@given(st.sampled_from([".nrrd", ".nii", ".mha"]), st.integers(0, 340), st.binary(min_size=1, max_size=4))
def test_a_damaged_header_gives_an_image_or_a_clear_error(tmp_path_factory, suffix, at, junk):
    path = saved(ball()[1], tmp_path_factory.mktemp("damaged") / f"a{suffix}")
    content = path.read_bytes()
    path.write_bytes(content[:at] + junk + content[at + len(junk) :])
    try:
        assert read_image(path).GetDimension() == 3
    except InputError as error:
        assert "the image" in str(error).lower()


@pytest.mark.parametrize("name", ["missing.nrrd", "missing", "notes.txt", "picture.png"])
def test_what_is_no_volume_is_refused(tmp_path, name):
    (tmp_path / "notes.txt").write_text("hello")
    saved(sitk.Image(4, 4, sitk.sitkUInt8), tmp_path / "picture.png")
    with pytest.raises(InputError, match=r"The T2WI image (was not found|cannot be read)"):
        open_case(t2=tmp_path / name)


@pytest.mark.parametrize("sizes", ["2000 2000 2000", "512 512 512 20", "2 2 2 5000"])
def test_an_oversized_volume_is_refused_from_its_header(tmp_path, sizes):
    header = (
        f"NRRD0004\ntype: short\ndimension: {len(sizes.split())}\nsizes: {sizes}\nendian: little\nencoding: raw\n\n"
    )
    (tmp_path / "a.nrrd").write_text(header)
    with pytest.raises(InputError, match=r"too large.*limits"):
        read_series(tmp_path / "a.nrrd", "DCE")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("join", [sitk.JoinSeries, sitk.Compose])
def test_a_4d_or_vector_volume_is_split_into_phases_without_guessed_times(tmp_path, suffix, join):
    path = saved(join([flat(value) for value in (1, 2, 3)]), tmp_path / f"dce{suffix}")
    series = read_series(path, "DCE")
    assert (firsts(series), series.times_s) == ([1, 2, 3], None)
    assert same_grid(series.frames[2], flat(0))
    with pytest.raises(InputError, match="3 frames"):
        read_image(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_colour_is_refused(tmp_path, suffix):
    with pytest.raises(InputError, match="colour"):
        read_series(saved(sitk.Image([4, 4, 4], sitk.sitkVectorUInt8, 3), tmp_path / f"a{suffix}"), "DCE")


def test_a_real_4d_nifti_reads_as_in_itk(data):
    path = data / "images/formats/nifti4d/example4d.nii.gz"
    ours, theirs = read_series(path, "DCE").frames[1], sitk.ReadImage(path)[:, :, :, 1]
    assert sitk.Hash(ours) == sitk.Hash(theirs)
    assert same_grid(ours, theirs)


def test_a_real_multivolume_gives_its_times_in_seconds(data):
    series = read_series(data / "images/formats/multivolume/QINBreast001-phantom.nrrd", "DCE")
    assert (len(series.frames), series.times_s[:3]) == (32, (0, 9.121, 27.364)), (
        "its frames start at 56.9425 and 75.185 s"
    )


@pytest.mark.parametrize(
    ("name", "unit", "index", "times_s"),
    [
        ("time", "s", "0 60 150", (0, 60, 150)),
        ("time", "min", "1 2 4", (0, 60, 180)),
        ("time", "s", "0 1 2", None),
        ("frame", "", "0 5 9", None),
    ],
)
def test_a_slicer_sequence_gives_times_only_if_its_index_is_one(tmp_path, name, unit, index, times_s):
    header = (
        "NRRD0004\ntype: uchar\ndimension: 4\nspace: left-posterior-superior\nsizes: 2 2 2 3\nencoding: raw\n"
        "space directions: (1,0,0) (0,1,0) (0,0,1) none\nkinds: domain domain domain list\n"
        f'labels: "" "" "" "{name}"\nunits: "" "" "" "{unit}"\naxis 3 index values:={index}\n\n'
    )
    (tmp_path / "a.seq.nrrd").write_bytes(header.encode() + bytes([1] * 8 + [2] * 8 + [3] * 8))
    series = read_series(tmp_path / "a.seq.nrrd", "DCE")
    assert (firsts(series), series.times_s) == ([1, 2, 3], times_s)


def test_b_values_come_from_a_bval_file_or_from_names_and_sort_the_frames(tmp_path):
    (tmp_path / "dwi.bval").write_text("800 0\n")
    joined = saved(sitk.JoinSeries([flat(449), flat(1000)]), tmp_path / "dwi.nii.gz")
    apart = [saved(flat(449), tmp_path / "dwi_b800.nii"), saved(flat(1000), tmp_path / "dwi_b0.nii")]
    for paths in (joined, apart):
        case = open_case(dwi=paths)
        assert (firsts(case.series["DWI"]), case.series["DWI"].b_values) == ([1000, 449], (0, 800))
        assert case.frame("ADC")[0, 0, 0] == pytest.approx(1001, abs=0.1)


@pytest.mark.parametrize("times_s", [(0, 60), (0, 120, 60), (60, 120, 180), (0, 60_000, 120_000), (0, 60, np.nan)])
def test_times_that_cannot_be_right_are_refused(tmp_path, times_s):
    with pytest.raises(InputError, match="Give one for each phase"):
        read_series(saved(sitk.JoinSeries([flat(1)] * 3), tmp_path / "a.nrrd"), "DCE", times_s)


@pytest.mark.parametrize("names", [[f"dce{phase}" for phase in range(12)], ["t1_pre", "t1_post1", "t1_post2"]])
def test_phases_in_a_shell_s_alphabetical_order_are_put_in_order(tmp_path, names):
    paths = [saved(flat(phase), tmp_path / f"{name}.nrrd") for phase, name in enumerate(names)]
    assert firsts(read_series(sorted(paths), "DCE")) == list(range(len(names)))


def test_phases_in_any_other_order_stay_as_given(tmp_path):
    paths = [saved(flat(number), tmp_path / f"s{number}.nrrd") for number in (7, 3, 5)]
    assert firsts(read_series(paths, "DCE")) == [7, 3, 5]
    with pytest.raises(InputError, match="twice"):
        read_series(paths * 2, "DCE")
