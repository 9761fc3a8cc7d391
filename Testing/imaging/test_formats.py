import gzip
import locale
import shutil
import struct
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from RadReceptorLogic import InputError, extract_features, open_case
from RadReceptorLogic.imaging.geometry import index_to_lps
from RadReceptorLogic.imaging.reading import read_image, read_series
from RadReceptorLogic.imaging.reading.case_folder import files_behind
from RadReceptorLogic.imaging.reading.volumes.volume_file import VolumeFile
from support.ball import as_image, ball, ball_voxels
from support.dicom_study import voxels_of, write_series

VOXELS = np.rint(sitk.GetArrayFromImage(ball()[0])).astype(np.int16)
RAS = np.array([[0, -1, 0, 5], [1, 0, 0, 6], [0, 0, 2, 7], [0, 0, 0, 1.0]])
PLAIN = {"featureClass": {"firstorder": ["Mean"], "shape": ["VoxelVolume"]}}
NIBABEL_SAMPLES = Path(nibabel.__file__).parent / "tests/data"
ITK_SUFFIXES = [".hdr", ".img.gz", ".mnc", ".gipl", ".gipl.gz", ".vtk", ".mrc", ".h5"]


def mean_and_volume(image, mask):
    features = extract_features(image, mask, PLAIN, "kernels")
    return features["original_firstorder_Mean"], features["original_shape_VoxelVolume"]


@pytest.mark.parametrize("capitals", [False, True])
@pytest.mark.parametrize("suffix", [*ITK_SUFFIXES, ".nrrd", ".nii", ".mha"])
def test_what_itk_writes_gives_the_lesion(tmp_path, suffix, capitals):
    for name, voxels in (("t2", VOXELS), ("mask", ball_voxels().astype(np.int16))):
        sitk.WriteImage(as_image(voxels, origin=(5, 6, 7)), tmp_path / f"{name}{suffix}")
    for path in list(tmp_path.iterdir()) if capitals else ():
        path.rename(path.with_name(path.name.upper()))
    if capitals and suffix == ".gipl.gz":
        with pytest.raises(InputError, match="lower-case ending"):
            open_case(tmp_path)
        return
    assert mean_and_volume(tmp_path, None) == pytest.approx((VOXELS[ball_voxels()].mean(), 910))


@pytest.mark.parametrize(
    ("kind", "name"),
    [("Nifti2Image", "a.nii"), ("Nifti2Image", "a.nii.gz"), ("Nifti1Image", "a.nii.bz2"), ("Nifti1Pair", "a.img"),
     ("Nifti2Pair", "a.hdr"), ("MGHImage", "a.mgz"), ("MGHImage", "a.mgh"), ("Spm2AnalyzeImage", "a.hdr")],
)  # fmt: skip
def test_what_nibabel_writes_fits_a_nifti_mask_with_its_affine(tmp_path, kind, name):
    nibabel.save(getattr(nibabel, kind)(VOXELS.T, RAS), tmp_path / name)
    nibabel.save(nibabel.Nifti1Image(ball_voxels(centre=(8, 14, 9)).T.astype(np.uint8), RAS), tmp_path / "m.nii")
    expected = VOXELS[ball_voxels(centre=(8, 14, 9))].mean(), 910
    assert mean_and_volume(tmp_path / name, tmp_path / "m.nii") == pytest.approx(expected)


@pytest.mark.parametrize(
    "name", ["tiny.mnc", "minc1_4d.mnc", "test.mgz", "phantom_EPI_asc_CLEAR_2_1.PAR", "example4d+orig.HEAD"]
)
def test_nibabel_s_own_samples_keep_their_values_and_place(name):
    if not NIBABEL_SAMPLES.is_dir():
        pytest.skip("this nibabel comes without its samples")
    theirs = nibabel.load(NIBABEL_SAMPLES / name)
    voxels = theirs.get_fdata()
    last = voxels if voxels.ndim == 3 else voxels[-1] if name.endswith("mnc") else voxels[..., -1]
    if name == "test.mgz":  # Its direction cosines are arbitrary numbers.
        with pytest.raises(InputError, match="sheared"):
            VolumeFile.open(NIBABEL_SAMPLES / name, "the image").frames()
        return
    ours = VolumeFile.open(NIBABEL_SAMPLES / name, "the image").frames()[-1]
    np.testing.assert_allclose(sitk.GetArrayFromImage(ours).T, last)
    np.testing.assert_allclose(index_to_lps(ours) @ [3, 2, 1, 1] * [-1, -1, 1, 1], theirs.affine @ [1, 2, 3, 1])


def test_a_slight_shear_is_kept_and_a_strong_one_named(tmp_path):
    for shear in (0.002, 0.6):
        affine = np.diag([1, 1, 2, 1.0])
        affine[0, 2] = shear
        for name, voxels in (("i", VOXELS), ("m", ball_voxels().astype(np.uint8))):
            nibabel.save(nibabel.Nifti1Image(voxels.T, affine), tmp_path / f"{name}{shear}.nii")
    expected = VOXELS[ball_voxels()].mean(), 910
    assert mean_and_volume(tmp_path / "i0.002.nii", tmp_path / "m0.002.nii") == pytest.approx(expected)
    with pytest.raises(InputError, match="sheared: its axes are 17 degrees off"):
        read_image(tmp_path / "i0.6.nii")


def test_a_nifti_whose_offset_was_left_at_zero_is_read(tmp_path):
    sitk.WriteImage(as_image(VOXELS), tmp_path / "a.nii")
    content = bytearray((tmp_path / "a.nii").read_bytes())
    struct.pack_into("<f", content, 108, 0)
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(content))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(read_image(tmp_path / "a.nii.gz")), VOXELS)


@pytest.mark.parametrize("suffix", [".img", *ITK_SUFFIXES[1:]])
def test_a_cut_file_of_any_format_is_refused(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    sitk.WriteImage(as_image(VOXELS), path)
    path.write_bytes(path.read_bytes()[: -path.stat().st_size // 10])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)


@pytest.mark.parametrize(("header", "voxels"), [("a.hdr", "a.img"), ("a.mhd", "a.raw"), ("a.nhdr", "a.raw")])
def test_a_header_needs_its_voxels_and_is_not_called_damaged_without_them(tmp_path, header, voxels):
    sitk.WriteImage(as_image(VOXELS), tmp_path / header)
    assert tmp_path / voxels in files_behind(tmp_path / header)
    (tmp_path / voxels).unlink()
    with pytest.raises(InputError, match="the file with its voxels is missing"):
        read_image(tmp_path / header)


def test_a_pattern_that_lists_both_halves_of_pairs_gives_each_phase_once(tmp_path):
    for phase in range(3):
        sitk.WriteImage(as_image(VOXELS * (phase + 1)), tmp_path / f"dce{phase}.hdr")
    assert len(read_series(sorted(tmp_path.iterdir()), "DCE").frames) == 3


@pytest.mark.parametrize("from_dicom", [False, True])
def test_pictures_meshes_and_other_strays_do_not_refuse_a_case(tmp_path, from_dicom):
    if from_dicom:
        for number, path in enumerate(write_series(tmp_path, "t2", [voxels_of(0, (16, 32, 32))])):
            path.rename(tmp_path / f"IM{number}.img")
    else:
        sitk.WriteImage(as_image(VOXELS), tmp_path / "t2.nrrd")
    sitk.WriteImage(open_case(tmp_path).frame("T2WI") > 290, tmp_path / "mask.nrrd")
    for name in ("t2.png", "mask_overlay.jpg", "t2_screenshot.tif", "dce0.tiff"):
        sitk.WriteImage(sitk.Image([8, 8], sitk.sitkVectorUInt8 if "t2" in name else sitk.sitkUInt8), tmp_path / name)
    (tmp_path / "tumour.vtk").write_text("# vtk DataFile Version 3.0\nmodel\nASCII\nDATASET POLYDATA\nPOINTS 0 float\n")
    sitk.WriteTransform(sitk.Euler3DTransform(), tmp_path / "t2_to_dce.h5")
    for name in ("Thumbs.db", "mask.json", "dce.par", "._t2.nrrd"):
        shutil.copy(tmp_path / "t2.png", tmp_path / name)
    case = open_case(tmp_path)
    assert (list(case.series), len(case.lesions)) == (["T2WI"], 1)
    with pytest.raises(InputError, match="holds no voxels, but a mesh"):
        open_case(tmp_path, mask=tmp_path / "tumour.vtk")


def tiff_stack(path, voxels, description):
    first, *rest = (Image.fromarray(page.astype(np.uint16)) for page in voxels)
    tags = {"description": description, "resolution_unit": 1, "x_resolution": 2.0, "y_resolution": 4.0}
    first.save(path, save_all=True, append_images=rest, **tags)
    return path


IMAGEJ = f"ImageJ=1.54\nslices={len(VOXELS)}\nunit=mm\nspacing=3\n"
OME = f'<Pixels SizeZ="{len(VOXELS)}" PhysicalSizeX="500" PhysicalSizeY="250" PhysicalSizeZ="3000"/>'


@pytest.mark.parametrize("description", [IMAGEJ, OME])
def test_a_tiff_stack_has_the_voxel_size_that_it_states(tmp_path, description):
    tiff_stack(tmp_path / "t2.tif", VOXELS, description)
    tiff_stack(tmp_path / "mask.tif", ball_voxels(), description)
    assert mean_and_volume(tmp_path, None)[1] == pytest.approx(455 * 0.5 * 0.25 * 3)


@pytest.mark.parametrize("description", ["", IMAGEJ.replace("mm", "pixel"), IMAGEJ.replace("slices", "frames")])
def test_a_tiff_stack_without_a_voxel_size_is_no_image(tmp_path, description):
    with pytest.raises(InputError, match="does not state the voxel size"):
        read_image(tiff_stack(tmp_path / "t2.tif", VOXELS, description))


@pytest.mark.parametrize("kept", [slice(0, 3000), slice(100, None)])
def test_a_damaged_minc_file_s_path_is_not_printed(tmp_path, capfd, kept):
    path = tmp_path / "Erika.mnc"
    sitk.WriteImage(as_image(VOXELS), path)
    path.write_bytes(path.read_bytes()[kept])
    with pytest.raises(InputError, match="damaged"):
        read_image(path)
    assert "Erika" not in capfd.readouterr().err


@pytest.fixture(autouse=True)
def usual_locale():
    """ITK's VTK writer, which these tests use, leaves the C locale behind as its reader does."""
    before = locale.setlocale(locale.LC_ALL)
    yield before
    locale.setlocale(locale.LC_ALL, before)


def test_reading_a_vtk_file_leaves_the_locale_as_it_was(tmp_path, usual_locale):
    sitk.WriteImage(ball()[0], tmp_path / "t2.vtk")
    locale.setlocale(locale.LC_ALL, usual_locale)
    read_image(tmp_path / "t2.vtk")
    assert locale.setlocale(locale.LC_ALL) == usual_locale
