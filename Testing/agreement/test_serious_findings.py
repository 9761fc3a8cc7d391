import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic import outline_lesion
from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.imaging.case import Case, Lesion, Making, Series
from RadReceptorLogic.imaging.geometry import image_at, place
from RadReceptorLogic.imaging.phantom import breast_phantom
from support.ball import as_image, ball, ball_voxels
from support.outlining import REAL_MASKS, clicks, real_case

opened = cache(real_case)


@cache
def whole_phantom():
    return breast_phantom(1, node=True)


def serious(case, outline, **fields):
    found = findings(replace(case, lesions=()), Lesion("new", "New", outline, **fields))
    return [finding["code"] for finding in found if finding["serious"]]


def sphere(case, index_kji, radius_mm):
    image = case.frame("DCE")
    axes = np.ogrid[tuple(map(slice, image.GetSize()[::-1]))]
    offsets_mm = [(axis - at) * mm for axis, at, mm in zip(axes, index_kji, image.GetSpacing()[::-1], strict=True)]
    return image_at(sum(offset**2 for offset in offsets_mm) < radius_mm**2, image)


def voxels_of(case):
    image = case.frame("DCE")
    voxels, placed = np.zeros(image.GetSize()[::-1], bool), place(case.lesions[0].outline, image)
    voxels[placed.box] = placed.inside
    return voxels


def with_frames(case, change):
    return replace(case, series={"DCE": Series(tuple(map(change, case.series["DCE"].frames)))})


def enhancing(rise):
    before, after = np.random.default_rng(0).normal(100, 5, (2, *rise.shape))
    return Case({"DCE": Series((as_image(before), as_image(after + rise)))})


@pytest.mark.parametrize("name", REAL_MASKS)
def test_good_outlines_of_real_lesions_raise_nothing(data, name):
    case = opened(data, name)
    truth = case.lesions[0].outline
    assert serious(case, truth) == []
    assert serious(case, outline_lesion(case, "DCE", clicks(truth, 1)[0]), making=Making("click")) == []


def test_the_phantoms_tumour_and_node_raise_nothing():
    case = whole_phantom()
    assert [findings(case, lesion) for lesion in case.lesions[:1]] == [[]]
    assert serious(case, case.lesions[1].outline, kind="node") == []


def test_a_mask_mirrored_into_healthy_tissue_does_not_enhance(data):
    for case, axis in [(whole_phantom(), 2), (opened(data, "tcga-ao-a03m"), 1), (opened(data, "duke-153"), 1)]:
        assert serious(case, image_at(np.flip(voxels_of(case), axis), case.frame("DCE"))) == ["not_enhancing"]


def test_weak_enhancement_is_quoted_and_an_offset_or_a_thin_rim_is_not_taken_for_it():
    case = enhancing(10.0 * ball_voxels())
    assert re.search(r"by (9|10|11)% at most", findings(case, Lesion("1", "Tumour", ball()[1]))[0]["text"])
    assert serious(with_frames(enhancing(150.0 * ball_voxels()), lambda frame: frame + 5000), ball()[1]) == []
    assert serious(enhancing(200.0 * (ball_voxels(13) & ~ball_voxels(11.5))), as_image(ball_voxels(13))) == []


@pytest.mark.parametrize("orientation", ["LPS", "AIR"])
@pytest.mark.parametrize(("name", "heart"), [("ucsf-br-06", (48, 160, 235)), ("tcga-ao-a03m", (25, 190, 180))])
def test_a_real_heart_lies_behind_the_chest_wall_however_the_axes_are_stored(data, name, heart, orientation):
    case = opened(data, name)
    turned = with_frames(case, lambda frame: sitk.DICOMOrient(frame, orientation))
    assert "behind_chest_wall" in serious(turned, sphere(case, heart, 12))
    assert "behind_chest_wall" not in serious(turned, sphere(case, heart, 12), kind="node")
    assert serious(turned, case.lesions[0].outline) == []


def test_a_click_on_the_phantoms_heart_is_caught():
    case = whole_phantom()
    assert serious(case, outline_lesion(case, "DCE", (-5, 50, 1)), making=Making("click")) == ["behind_chest_wall"]


def test_the_nipple_is_skin(data):
    case = opened(data, "tcga-ao-a03m")
    nipple = case.frame("DCE").TransformIndexToPhysicalPoint((38, 142, 25))
    assert serious(case, outline_lesion(case, "DCE", nipple)) == ["skin"]


def test_a_threshold_that_takes_in_enhancing_gland_leaks(data):
    case = opened(data, "tcga-ao-a03m")
    before, late = (sitk.Cast(case.frame("DCE", phase), sitk.sitkFloat32) for phase in (0, -1))
    bright = late - before > 500
    bright[142:] = 0  # The chest lies beyond.
    assert "leaks" in serious(case, sitk.RelabelComponent(sitk.ConnectedComponent(bright)) == 1)


def test_an_automatic_outline_beside_tissue_just_under_its_threshold_is_unsteady_until_it_is_edited():
    case = enhancing(
        np.where(ball_voxels(), 200, 95.0 * ball_voxels(7, (8, 16, 26)) + 95.0 * ball_voxels(7, (8, 16, 6)))
    )
    assert serious(case, ball()[1], making=Making("click")) == ["unsteady"]
    assert serious(case, ball()[1], making=Making("click", edited_share=0.3)) == []


def test_the_radiologists_box_is_a_filled_box(data):
    box = sitk.ReadImage(data / "images" / "duke-153" / "mask_box.nii.gz")
    assert "filled_box" in serious(opened(data, "duke-153"), box)


def test_equal_outlines_name_each_other_on_any_grid_and_without_dce():
    image, mask = ball()
    shifted = as_image(np.roll(ball_voxels(), 2, axis=2))
    lesions = (Lesion("1", "A", mask), Lesion("2", "B", sitk.DICOMOrient(mask, "PIR")), Lesion("3", "C", shifted))
    case = Case({"T2WI": Series((image,))}, lesions)
    assert [[finding["text"] for finding in findings(case, lesion)] for lesion in lesions] == [
        ["The outline has the same voxels as B. Remove the duplicate."],
        ["The outline has the same voxels as A. Remove the duplicate."],
        [],
    ]
