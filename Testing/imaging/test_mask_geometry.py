import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from RadReceptorLogic import InputError, extract_features, open_case, run_batch
from RadReceptorLogic.imaging.geometry import place
from support.ball import as_image, ball, ball_voxels

INSIDE = ball_voxels(centre=(8, 14, 11))
VOXELS = sitk.GetArrayFromImage(ball()[0])
ORIGIN = (-12.3, -9.1, -7.7)
IMAGE, MASK = as_image(VOXELS, origin=ORIGIN), as_image(INSIDE, origin=ORIGIN)
PLAIN = {"featureClass": {"firstorder": ["Mean"]}}
SCANNER = np.array([[1, 0, 0, -12.3], [0, 1, 0, -9.1], [0, 0, 2, -7.7], [0, 0, 0, 1]])
ALIGNED = nibabel.affines.from_matvec(np.eye(3), [5, 0, 0]) @ SCANNER
TURNED = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(0.2)) @ SCANNER


def saved(image, path):
    sitk.WriteImage(image, path)
    return path


def nifti(path, voxels, qform=None, sform=None, start=(0, 0, 0)):
    shift = nibabel.affines.from_matvec(np.eye(3), start[::-1])
    voxels = voxels[start[0] :, start[1] :, start[2] :]
    image = nibabel.Nifti1Image(voxels.T.astype(np.float32), None)
    if qform is not None:
        image.set_qform(qform @ shift, "scanner")
    if sform is not None:
        image.header.set_zooms((1, 1, 2))
        image.set_sform(sform @ shift, "aligned")
    nibabel.save(image, path)
    return path


def measures_the_lesion(image, mask):
    mean = extract_features(image, mask, PLAIN, "kernels")["original_firstorder_Mean"]
    return mean == pytest.approx(VOXELS[INSIDE].mean())


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("forms", [(None, ALIGNED), (SCANNER, None), (SCANNER, ALIGNED), (ALIGNED, SCANNER)])
def test_of_two_nifti_forms_the_one_that_the_other_file_shares_counts(tmp_path, forms, swapped):
    ours, theirs = ((SCANNER, ALIGNED), forms)[:: -1 if swapped else 1]
    assert measures_the_lesion(nifti(tmp_path / "i.nii", VOXELS, *ours), nifti(tmp_path / "m.nii", INSIDE, *theirs))


def test_a_cropped_mask_settles_two_forms_if_it_can_and_is_refused_with_both_otherwise(tmp_path):
    start = (2, 3, 1)
    turned, moved = (
        nifti(tmp_path / "t.nii", VOXELS, SCANNER, TURNED),
        nifti(tmp_path / "a.nii", VOXELS, SCANNER, ALIGNED),
    )
    assert measures_the_lesion(turned, nifti(tmp_path / "m.nii", INSIDE, None, TURNED, start))
    assert measures_the_lesion(moved, nifti(tmp_path / "m.nii", INSIDE, SCANNER, ALIGNED, start))
    with pytest.raises(InputError, match=r"two ways.*\(12.3, 9.1, -7.7\).* or .*\(7.3, 9.1, -7.7\).*qform and sform"):
        open_case(t2=moved, mask=nifti(tmp_path / "m.nii", INSIDE, None, ALIGNED, start))


def test_a_second_sequence_must_agree_on_what_the_two_forms_mean(tmp_path):
    t2, mask = nifti(tmp_path / "t2.nii", VOXELS, SCANNER, TURNED), nifti(tmp_path / "m.nii", INSIDE, None, TURNED)
    case = open_case(t2=t2, adc=nifti(tmp_path / "adc.nii", VOXELS, SCANNER, TURNED, (1, 1, 1)), mask=mask)
    assert place(case.lesions[0].outline, case.frame("ADC")).start == (4, 7, 4)
    with pytest.raises(InputError, match=r"two ways.*the ADC image has"):
        open_case(t2=t2, adc=nifti(tmp_path / "adc.nii", VOXELS, None, TURNED, (1, 1, 1)), mask=mask)


def flipped_in_the_header():
    mask = sitk.Image(MASK)
    mask.SetDirection([1, 0, 0, 0, 1, 0, 0, 0, -1])
    return mask


WRONG = {
    "offset by whole voxels": as_image(INSIDE, origin=np.add(ORIGIN, (8, 0, 0))),
    "offset by half a voxel": as_image(INSIDE, origin=np.add(ORIGIN, (0.5, 0.5, 1))),
    "origin lost": as_image(INSIDE),
    "spacing lost": as_image(INSIDE, (1, 1, 1), ORIGIN),
    "header lost": as_image(INSIDE, (1, 1, 1)),
    "header lost and transposed": as_image(INSIDE.T, (1, 1, 1)),
    "header lost and cropped": as_image(INSIDE[4:12, 7:22, 4:19], (1, 1, 1)),
    "flipped": flipped_in_the_header(),
}


@pytest.mark.parametrize("mask", WRONG.values(), ids=WRONG)
def test_a_misplaced_mask_is_refused_with_both_geometries_in_every_interface(cli, tmp_path, mask):
    (tmp_path / "p").mkdir()
    image, path = saved(IMAGE, tmp_path / "p/t2.nrrd"), saved(mask, tmp_path / "p/mask.nii.gz")
    both = r"the mask has \d+ x.* mm from origin.*the image has 32 x 32 x 16 voxels of 1 x 1 x 2 mm from origin \(-12.3"
    for call in (
        lambda: open_case(tmp_path / "p"),
        lambda: extract_features(IMAGE, mask),
        lambda: extract_features(image, mask, lesion="1"),
        lambda: run_batch(tmp_path, tmp_path / "out", jobs=1),
    ):
        with pytest.raises(InputError, match=both):
            call()
    run = cli("extract", "--image", image, "--mask", path, "--out", tmp_path / "out.csv")
    assert (run.exit_code, "unclear which voxels" in run.output) == (1, True)


@pytest.mark.parametrize("suffix", [".vtk", ".gipl", ".tif"])
def test_a_cropped_mask_in_a_format_without_orientation_is_refused_on_a_turned_image(tmp_path, suffix):
    image, mask = (sitk.DICOMOrient(one, "RAS") for one in (IMAGE, MASK))
    with pytest.raises(InputError, match="does not record its whole position"):
        open_case(t2=saved(image, tmp_path / "i.nrrd"), mask=saved(mask[2:, 2:, 2:], tmp_path / f"m{suffix}"))


@given(st.sampled_from(["LPS", "RAI", "PIR", "SAL"]), st.tuples(*[st.integers(0, 4)] * 3), st.floats(-0.2, 0.2))
def test_a_mask_that_is_turned_cropped_or_rounded_keeps_its_voxels(orientation, margins, error_mm):
    mask = sitk.DICOMOrient(sitk.Crop(MASK, margins, (0, 0, 0)), orientation)
    mask.SetOrigin(np.add(mask.GetOrigin(), error_mm))
    assert measures_the_lesion(IMAGE, mask)


def test_a_mask_on_another_sequence_s_grid_of_the_same_size_is_placed_by_position(tmp_path):
    wider = as_image(VOXELS, (1.2, 1.2, 2.4), (-15, -12, -10))
    assert "aligned by physical position" in extract_features(wider, MASK, PLAIN, "kernels").notes[0]
    moved = saved(as_image(VOXELS, origin=np.add(ORIGIN, (3, 0, 0))), tmp_path / "t2.nrrd")
    case = open_case(t2=moved, adc=saved(IMAGE, tmp_path / "adc.nrrd"), mask=saved(MASK, tmp_path / "m.nrrd"))
    assert place(case.lesions[0].outline, case.frame("T2WI")).start == (5, 8, 2)
