import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic import InputError
from RadReceptorLogic.agreement.consensus import consensus_outline
from RadReceptorLogic.agreement.overlap import AGREED, DISPUTED, compare_outlines, disagreement_image
from RadReceptorLogic.imaging.geometry import cropped_outline
from support.ball import as_image, ball, ball_voxels


def block(shape, x_mm=0.0, z_mm=0.0):
    return as_image(np.ones(shape, bool), origin=(x_mm, 0, z_mm))


def voxel_count(outline):
    return int(sitk.GetArrayViewFromImage(outline).sum())


def test_two_plates_a_slice_apart_are_one_slice_thickness_apart():
    overlap = compare_outlines(block((1, 5, 5)), block((1, 5, 5), z_mm=2))
    assert (overlap.dice, overlap.hausdorff95_mm, overlap.mean_surface_distance_mm) == (0, 2, 2)


def test_shifted_squares_in_one_slice_are_compared_by_their_contours():
    overlap = compare_outlines(block((1, 3, 3)), block((1, 3, 3), x_mm=1))
    # Of each contour's 8 voxels, 4 lie on the other contour and 4 lie 1 mm from it.
    assert (overlap.dice, overlap.hausdorff95_mm, overlap.mean_surface_distance_mm) == (pytest.approx(2 / 3), 1, 0.5)
    assert overlap.volumes_mm3 == (18, 18)


def test_dice_equals_that_of_itk_however_the_second_outline_is_stored():
    first, second = as_image(ball_voxels()), as_image(ball_voxels(7, (8, 18, 15)))
    itk = sitk.LabelOverlapMeasuresImageFilter()
    itk.Execute(first, second)
    overlap = compare_outlines(first, second)
    assert overlap.dice == pytest.approx(itk.GetDiceCoefficient())
    assert compare_outlines(cropped_outline(ball_voxels(), first), sitk.DICOMOrient(second, "PIR")) == overlap
    assert compare_outlines(second, first).hausdorff95_mm == overlap.hausdorff95_mm


def test_an_outline_agrees_with_itself():
    overlap = compare_outlines(ball()[1], ball()[1])
    assert (overlap.dice, overlap.hausdorff95_mm, overlap.volumes_mm3) == (1, 0, (910, 910))


def test_the_disagreement_image_marks_what_only_some_readers_include():
    image = disagreement_image([block((2, 3, 4)), block((2, 3, 4), x_mm=1)])
    labels = sitk.GetArrayFromImage(image)
    assert ((labels == AGREED).sum(), (labels == DISPUTED).sum()) == (18, 12)
    assert [image[image.TransformPhysicalPointToIndex((x, 0, 0))] for x in (0, 1, 4)] == [DISPUTED, AGREED, DISPUTED]


def test_the_majority_keeps_what_over_half_of_the_readers_include():
    readings = [block((2, 3, 4), x_mm=x) for x in (0, 1, 3)]
    majority = consensus_outline(readings)
    assert (majority.GetSize(), majority.GetOrigin()) == ((4, 3, 2), (1, 0, 0))
    assert consensus_outline(readings[:2]).GetSize() == (3, 3, 2)


def test_staple_trusts_the_careful_readers_more_than_a_vote_does():
    truth, random = ball_voxels(), np.random.default_rng(0)
    readings = [as_image(truth)] * 2 + [as_image(truth & (random.random(truth.shape) < 0.4)) for _ in range(3)]
    assert voxel_count(consensus_outline(readings, "staple")) == 455
    assert voxel_count(consensus_outline(readings, "majority")) < 400


def test_staple_of_identical_readings_is_that_reading():
    assert voxel_count(consensus_outline([ball()[1]] * 2, "staple")) == 455


@pytest.mark.parametrize(
    ("readings", "method", "cause"),
    [
        ([block((2, 2, 2))], "majority", "at least two"),
        ([block((2, 2, 2)), as_image(np.zeros((2, 2, 2), bool))], "majority", "Reading 2 has 0 voxels"),
        ([block((2, 2, 2)), block((2, 2, 2), x_mm=9)], "staple", "do not overlap"),
        ([block((2, 2, 2)), block((2, 2, 2), x_mm=1e5, z_mm=1e5)], "majority", "too far apart"),
        ([block((2, 2, 2))] * 2, "mean", "Choose majority or staple"),
    ],
)
def test_readings_that_cannot_be_combined_get_a_reason(readings, method, cause):
    with pytest.raises(InputError, match=cause):
        consensus_outline(readings, method)
