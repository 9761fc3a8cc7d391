import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic import InputError
from RadReceptorLogic.agreement.overlap import compare_outlines
from RadReceptorLogic.imaging.geometry import place
from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.imaging.registration import carry_outline
from support.ball import as_image, ball
from support.outlining import centre, real_case


def moved(image, motion):
    """The image of a patient who has moved."""
    return sitk.Resample(image, motion.GetInverse(), sitk.sitkLinear, useNearestNeighborExtrapolator=True)


def centroid(outline):
    indices = np.argwhere(sitk.GetArrayFromImage(outline)).mean(axis=0)
    return np.array(outline.TransformContinuousIndexToPhysicalPoint(indices[::-1].tolist()))


def test_an_outline_is_carried_to_the_same_position_on_the_other_grid():
    image, mask = ball()
    other = as_image(np.zeros((32, 64, 64)), spacing=(0.5, 0.5, 1), origin=(-0.25, -0.25, -0.5))
    carried = carry_outline(mask, image, other)
    assert not place(carried, other).regridded
    assert sitk.GetArrayFromImage(carried).sum() == 8 * 455
    assert centroid(carried) == pytest.approx((16, 16, 16))


@pytest.mark.parametrize("sequence", ["T2WI", "DWI"])
def test_registration_follows_a_patient_who_moved_between_sequences(sequence):
    case = breast_phantom(2, compact=True)
    truth, start = case.lesions[0].outline, case.frame("DCE", 1)
    motion = sitk.Euler3DTransform(centre(truth).tolist(), 0.03, 0, 0.06, (4, -3, 3))
    target, expected = moved(case.frame(sequence, -1), motion), motion.TransformPoint(centroid(truth).tolist())
    assert np.linalg.norm(centroid(carry_outline(truth, start, target)) - expected) > 5
    assert np.linalg.norm(centroid(carry_outline(truth, start, target, register=True)) - expected) < 1


def test_registration_undoes_a_shift_of_a_real_image_of_another_contrast(data):
    case = real_case(data, "duke-153")
    truth, other = case.lesions[0].outline, sitk.ReadImage(data / "images" / "duke-153" / "t1_tse.nii.gz")
    still = carry_outline(truth, case.frame("DCE", 1), other, register=True)
    other.SetOrigin(np.add(other.GetOrigin(), (3, -4, 2)).tolist())
    carried = carry_outline(truth, case.frame("DCE", 1), other, register=True)
    assert np.linalg.norm(centroid(carried) - centroid(still) - (3, -4, 2)) < 1
    assert compare_outlines(still, truth).dice > 0.7


def test_an_outline_is_not_cut_to_fit_an_image_that_misses_part_of_it():
    image, mask = ball()
    with pytest.raises(InputError, match="% of the outline lies outside"):
        carry_outline(mask, image, image[:16])


def test_images_that_cannot_be_registered_get_a_reason():
    image, mask = ball()
    with pytest.raises(InputError, match="no match"):
        carry_outline(mask, image, image * 0, register=True)
    with pytest.raises(InputError, match="at least 4 slices"):
        carry_outline(mask, image, image[:, :, 8:9], register=True)
