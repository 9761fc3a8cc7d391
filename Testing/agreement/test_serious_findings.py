import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from RadReceptorLogic import outline_lesion
from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.imaging.case import Case, Lesion, Making, Series
from RadReceptorLogic.imaging.geometry import bounding_box, image_at, place
from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.jobs.arguments import given_case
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


def test_another_readers_outline_of_a_ragged_lesion_is_no_leak_even_without_the_early_phase(data):
    whole = opened(data, "ucsf-br-06")
    case = replace(whole, series={"DCE": Series(whole.series["DCE"].frames[::2])})
    voxels = voxels_of(case)
    one_slice = voxels & (np.arange(len(voxels)) == voxels.sum(axis=(1, 2)).argmax())[:, None, None]
    for drawn in (np.roll(voxels, (1, 1), (1, 2)), ndimage.binary_erosion(voxels, np.ones((1, 3, 3))), one_slice):
        assert serious(case, image_at(drawn, case.frame("DCE"))) == []


@pytest.mark.parametrize("name", ["duke-153", "tcga-ao-a03m"])
def test_a_lesion_does_not_hide_a_fragment_as_large_in_healthy_tissue(data, name):
    case = opened(data, name)
    voxels = voxels_of(case)
    elsewhere = np.roll(voxels, -40, axis=2)
    assert "not_enhancing" in serious(case, image_at(voxels | elsewhere, case.frame("DCE")))


def test_a_tilted_box_around_a_lesion_leaks(data):
    case = opened(data, "duke-153")
    voxels = voxels_of(case)
    box = np.zeros_like(voxels, np.uint8)
    box[bounding_box(voxels)] = 1
    tilted = ndimage.rotate(box, 15, (1, 2), order=0, reshape=False)
    assert serious(case, image_at(tilted, case.frame("DCE"))) == ["leaks"]


def test_without_dce_a_click_that_gave_over_100_ml_leaks():
    image = as_image(np.random.default_rng(0).normal(100, 5, (20, 20, 20)), (4.0, 4.0, 4.0))
    case = Case({"T2WI": Series((image,))})
    outline = image_at(((np.indices((20, 20, 20)) - 10) ** 2).sum(axis=0) < 8**2, image)  # 137 mL
    assert serious(case, outline, making=Making("click")) == ["leaks"]
    assert serious(case, outline, making=Making("hand")) == []


def test_a_click_on_one_phase_never_outlines_the_breast(data):
    whole = opened(data, "duke-153")
    case = Case({"DCE": Series((whole.frame("DCE", 1),))})
    outline = outline_lesion(case, "DCE", clicks(whole.lesions[0].outline, 4, seed=77)[0])
    assert sitk.GetArrayViewFromImage(outline).sum() == pytest.approx(voxels_of(whole).sum(), rel=0.25)


def with_focus(case, offset_kji):
    """Plant a 9 mm focus that enhances as the lesion does, some voxels from its centre. Also return its middle."""
    lesion, image = voxels_of(case), case.frame("DCE")
    at = np.rint(ndimage.center_of_mass(lesion)).astype(int) + offset_kji
    focus = sitk.GetArrayFromImage(sphere(case, at, 4.47)).astype(np.float32)
    weight = ndimage.gaussian_filter(focus, 0.6 / np.array(image.GetSpacing()[::-1]))
    before = sitk.GetArrayFromImage(image).astype(np.float32)

    def planted(frame):
        voxels = sitk.GetArrayFromImage(frame).astype(np.float32)
        mixed = sitk.GetImageFromArray(voxels * (1 - weight) + weight * (before + (voxels - before)[lesion].mean()))
        mixed.CopyInformation(image)
        return mixed

    return with_frames(case, planted), image.TransformIndexToPhysicalPoint(at[::-1].tolist())


def test_a_small_focus_in_enhancing_gland_is_outlined_or_its_leak_is_flagged(data):
    case, point = with_focus(opened(data, "tcga-ao-a03m"), (0, 26, 0))
    outline = outline_lesion(case, "DCE", point)
    assert sitk.GetArrayViewFromImage(outline).sum() * np.prod(outline.GetSpacing()) == pytest.approx(374, rel=0.25)
    case, point = with_focus(opened(data, "tcga-ao-a03m"), (6, 0, -9))
    assert serious(case, outline_lesion(case, "DCE", point), making=Making("click")) == ["leaks"]


def test_an_outline_passed_on_in_python_is_still_known_to_come_from_a_click():
    case = enhancing(150.0 * ball_voxels())
    outline = outline_lesion(case, "DCE", (16, 16, 16))
    assert given_case(case, mask=outline).lesions[0].making == Making("click")
