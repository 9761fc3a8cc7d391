import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic.imaging.geometry import cropped_outline, place
from support.ball import as_image, ball, ball_voxels


def on_grid(outline, image):
    placed, voxels = place(outline, image), np.zeros(image.GetSize()[::-1], bool)
    voxels[placed.box] = placed.inside
    return voxels


def test_a_cropped_outline_lands_on_the_voxels_it_came_from():
    image, _ = ball()
    outline = cropped_outline(ball_voxels(), image)
    assert outline.GetSize() == (13, 13, 7)
    assert np.array_equal(on_grid(outline, image), ball_voxels())
    assert place(outline, image).inside.sum() == 455


def test_rounding_in_the_origin_is_not_another_grid():
    image, mask = ball()
    mask.SetOrigin((1e-5, -1e-5, 1e-5))
    assert not place(mask, image).regridded
    assert np.array_equal(on_grid(mask, image), ball_voxels())


@pytest.mark.parametrize("orientation", ["RAI", "PIL", "SRA"])
def test_an_outline_stored_with_other_axes_lands_on_the_same_voxels(orientation):
    image, mask = ball()
    assert np.array_equal(on_grid(sitk.DICOMOrient(mask, orientation), image), ball_voxels())


def test_the_share_outside_the_image_is_counted():
    image, mask = ball()
    placed = place(mask, image[:16])
    assert placed.inside.sum() == ball_voxels()[..., :16].sum()
    assert placed.outside_share == pytest.approx(ball_voxels()[..., 16:].sum() / 455)


def test_an_outline_elsewhere_or_empty_has_no_voxels():
    image, _ = ball()
    far = place(as_image(ball_voxels(), origin=(500, 0, 0)), image)
    assert (far.inside.size, far.outside_share) == (0, 1.0)
    assert place(cropped_outline(ball_voxels() & False, image), image).inside.size == 0
