import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic.imaging.geometry import cropped_outline, pair_outlines, place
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


@pytest.mark.parametrize(
    ("ours", "theirs", "pairs"),
    [
        ({"1": 4, "2": 16}, {"1": 16, "2": 5}, {"1": "2", "2": "1"}),
        ({"1": 4, "2": 16}, {"1": 28}, {"1": "1"}),
        ({"1": 4, "2": 16}, {"1": 16}, {"2": "1"}),
        ({"1": 4, "2": 16}, {"1": None, "3": 28}, {}),
        ({"1": 4}, {"7": 28}, {"1": "7"}),
        ({"1": 4}, {}, {}),
    ],
)
def test_outlines_pair_by_overlap_and_else_by_id(ours, theirs, pairs):
    def bars(starts):
        """Each outline is a bar of three voxels from its start, or empty."""
        return {
            key: as_image(np.full((1, 1, 3), start is not None, np.uint8), origin=(start or 0, 0, 0))
            for key, start in starts.items()
        }

    assert pair_outlines(bars(ours), bars(theirs)) == pairs
