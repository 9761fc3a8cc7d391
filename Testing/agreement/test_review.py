import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from support.ball import as_image, ball, ball_voxels


def review(inside, others=None, own=None, **options):
    series = {name: Series((image,)) for name, image in {"DCE": ball()[0], **(others or {})}.items()}
    lesion = Lesion("1", "Tumor", as_image(inside), own_outlines=own or {})
    return {finding["code"]: finding["text"] for finding in findings(Case(series), lesion, **options)}


def test_a_sound_outline_has_no_findings_however_the_images_are_stored():
    assert review(ball_voxels(), {"T2WI": sitk.DICOMOrient(ball()[0], "PIR")}) == {}


def test_too_few_voxels_are_counted_against_an_adjustable_minimum():
    assert "(15 on DCE)" in review(ball_voxels(2))["few_voxels"]
    assert review(ball_voxels(2), minimum_voxels=15) == {}
    assert list(review(ball_voxels() & False)) == ["empty"]


@pytest.mark.parametrize("axis", range(3))
def test_one_slice_is_flagged_in_any_plane(axis):
    inside = ball_voxels(10)
    assert list(review(inside & (np.indices(inside.shape)[axis] == (8, 16, 16)[axis]))) == ["one_slice"]


def test_every_other_slice_empty_is_fragmented():
    inside = ball_voxels()
    inside[1::2] = False
    assert "in 3 fragments" in review(inside)["fragments"]


def test_voxels_that_meet_at_a_corner_are_one_part():
    inside = np.zeros((16, 32, 32), bool)
    inside[2:6, 2:6, 2:6] = inside[6:10, 6:10, 6:10] = True
    assert review(inside) == {}


def test_a_hole_is_counted_in_three_dimensions_and_in_a_single_slice():
    hollow = ball_voxels() & ~ball_voxels(2)
    assert "a hole, 15 voxels" in review(hollow)["holes"]
    hollow[:8] = hollow[9:] = False
    assert "a hole, 13 voxels" in review(hollow)["holes"]


def test_a_lesion_cut_off_by_one_sequence_names_it_and_the_share():
    share = ball_voxels()[..., 16:].sum() / 455
    found = review(ball_voxels(), {"DWI": ball()[0][:16]})
    assert found["cut_off"].startswith(f"{share:.0%} of the outline lies outside DWI")
    assert "volumes_differ" not in found
    assert "edge of DCE" in review(ball_voxels(centre=(1, 16, 16)))["cut_off"]


def test_one_mask_over_coarse_slices_gives_volumes_that_disagree():
    coarse = as_image(np.zeros((4, 32, 32)), spacing=(1, 1, 12), origin=(0, 0, -2))
    assert "0.91 mL on DCE, 0.024 mL on DWI" in review(ball_voxels(), {"DWI": coarse})["volumes_differ"]


def test_an_outline_drawn_for_one_sequence_is_reviewed_too():
    own = {"T2WI": as_image(ball_voxels(4) | ball_voxels(2, (3, 5, 5)))}
    found = review(ball_voxels(), {"T2WI": ball()[0]}, own)
    assert found["fragments"].startswith("The T2WI outline is in 2 fragments")
    assert "volumes_differ" in found


def test_dce_phases_in_the_wrong_order_are_noticed():
    after, mask = ball()
    before, lesion = after * 0.4, Lesion("1", "Tumor", mask)
    assert findings(Case({"DCE": Series((before, after))}), lesion) == []
    swapped = findings(Case({"DCE": Series((after, before))}), lesion)
    assert [one["code"] for one in swapped] == ["not_enhancing", "phase_order"]
