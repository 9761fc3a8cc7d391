from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic import InputError, outline_lesion
from RadReceptorLogic.agreement.overlap import compare_outlines
from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.geometry import place
from RadReceptorLogic.imaging.outlining import prepare_outline
from RadReceptorLogic.imaging.phantom import breast_phantom, write_case
from RadReceptorLogic.imaging.reading import read_lesions
from support.ball import as_image, ball, ball_voxels
from support.outlining import REAL_MASKS, centre, clicks, real_case

BALL_CENTRE = (16, 16, 16)


@cache
def phantom(shape):
    return breast_phantom(11, shape=shape, compact=True)


def dice(outline, truth):
    return compare_outlines(outline, truth).dice


def enhancing(voxels, spacing=(1.0, 1.0, 2.0)):
    before, after = np.random.default_rng(0).normal(100, 10, (2, *voxels.shape))
    return Case({"DCE": Series((as_image(before, spacing), as_image(after + 200 * voxels, spacing)))})


@pytest.mark.parametrize("sequence", ["DCE", "T2WI", "DWI", "ADC"])
@pytest.mark.parametrize("shape", ["lobulated", "rim", "spiculated", "vessel"])
def test_a_click_at_the_centre_or_elsewhere_outlines_the_phantom(shape, sequence):
    case = phantom(shape)
    truth = case.lesions[0].outline
    for point in [centre(truth), *clicks(truth, 1)[:2]]:
        assert dice(outline_lesion(case, sequence, point), truth) >= 0.85


@pytest.mark.parametrize("name", REAL_MASKS)
def test_any_click_in_a_real_lesion_finds_it(data, name):
    case = real_case(data, name)
    truth = case.lesions[0].outline
    found = [dice(outline_lesion(case, "DCE", point), truth) for point in clicks(truth, 4)]
    assert min(found[:4]) >= 0.8
    assert sorted(found[4:])[1] >= 0.8  # Of the six outermost voxels, one may lie in a satellite.


@pytest.mark.parametrize("point", [(80.5, 14.9, -22.9), (77.5, 15.8, -23.7)])
def test_enhancing_gland_and_a_clip_leave_the_volume_that_the_tcga_table_gives(data, point):
    outline = outline_lesion(real_case(data, "tcga-ao-a03m"), "DCE", point)
    volume_mm3 = sitk.GetArrayViewFromImage(outline).sum() * np.prod(outline.GetSpacing())
    assert volume_mm3 == pytest.approx(3140, rel=0.25)


@pytest.mark.parametrize("index", [(51, 98, 44), (49, 73, 38)])
def test_a_click_on_a_real_focus_beside_the_tumour_gives_that_focus(data, index):
    case = real_case(data, "duke-153")
    point = case.frame("DCE").TransformIndexToPhysicalPoint(index)
    outline = outline_lesion(case, "DCE", point)
    assert outline[outline.TransformPhysicalPointToIndex(point)] == 1
    assert dice(outline, case.lesions[0].outline) == 0


def test_phases_units_and_axes_change_a_real_outline_little(data):
    case = real_case(data, "tcga-ao-a03m")
    frames, truth = case.series["DCE"].frames, case.lesions[0].outline
    rescaled = [sitk.Cast(frame, sitk.sitkFloat32) * 1e-3 + 3 for frame in frames[:2]]
    for changed in (frames[:3:2], rescaled, [sitk.DICOMOrient(frame, "RAI") for frame in frames[:3]]):
        assert dice(outline_lesion(Case({"DCE": Series(tuple(changed))}), "DCE", clicks(truth, 1)[0]), truth) >= 0.8


def test_a_ragged_real_outline_has_no_holes(data):
    case = real_case(data, "ucsf-br-06")
    outline = outline_lesion(case, "DCE", clicks(case.lesions[0].outline, 1)[0])
    assert "holes" not in [one["code"] for one in findings(case, Lesion("1", "Tumour", outline))]


def test_a_necrotic_core_is_included():
    case = phantom("rim")
    point = centre(case.lesions[0].outline)
    outline = outline_lesion(case, "DCE", point)
    assert outline[outline.TransformPhysicalPointToIndex(point)] == 1
    assert findings(case, Lesion("1", "Tumour", outline)) == []


def test_a_touching_vessel_is_left_out():
    case = phantom("vessel")
    truth = case.lesions[0].outline
    outline = outline_lesion(case, "DCE", centre(truth))
    assert outline.GetHeight() <= truth.GetHeight() + 4


def test_a_small_lesion_beside_a_large_one_is_outlined_alone():
    small, large = ball_voxels(3, (8, 16, 4)), ball_voxels(9, (8, 16, 21))
    assert dice(outline_lesion(enhancing(small | large), "DCE", (4, 16, 16)), as_image(small)) > 0.95


def test_skin_that_touches_the_lesion_does_not_make_the_breast_a_core():
    k, j, i = np.indices((30, 80, 80))
    lesion = (2 * k - 30) ** 2 + (j - 40) ** 2 + (i - 66) ** 2 < 100
    skin = np.abs(np.hypot(j - 40, i - 40) - 36) < 0.7
    assert dice(outline_lesion(enhancing(lesion | skin), "DCE", (66, 40, 30)), as_image(lesion)) > 0.9


@pytest.mark.parametrize("sequence", ["DCE", "T2WI"])
@pytest.mark.parametrize("half_depth_mm", [0, 20])
def test_a_box_finds_the_lesion_even_when_drawn_in_one_slice(sequence, half_depth_mm):
    case = phantom("rim")
    truth = case.lesions[0].outline
    half = np.array([18, -18, half_depth_mm])
    assert dice(outline_lesion(case, sequence, box_lps_mm=[centre(truth) - half, centre(truth) + half]), truth) >= 0.85


def test_the_outline_stays_within_its_box():
    outline = outline_lesion(enhancing(ball_voxels()), "DCE", box_lps_mm=[(0, 0, 0), (16, 31, 30)], sensitivity=1)
    assert place(outline, ball()[0]).box[2].stop == 17


def test_the_slider_grows_the_outline():
    case = phantom("lobulated")
    outliner = prepare_outline(case, "DCE", centre(case.lesions[0].outline))
    outlines = [outliner.outline(sensitivity) for sensitivity in (0, 0.25, 0.5, 0.75, 1)]
    volumes = [int(sitk.GetArrayFromImage(outline).sum()) for outline in outlines]
    assert volumes == sorted(set(volumes))


@pytest.mark.parametrize("factor", [1, -1, 1e-6])
def test_bright_and_dark_lesions_are_found_in_any_unit(factor):
    image, mask = ball()
    assert dice(outline_lesion(Case({"ADC": Series((image * factor,))}), "ADC", BALL_CENTRE), mask) > 0.97


def test_other_axes_a_phase_on_another_grid_and_a_nan_change_little():
    before, after = enhancing(ball_voxels()).series["DCE"].frames
    after[16, 16, 8] = np.nan
    case = Case({"DCE": Series((sitk.DICOMOrient(before, "PIR"), after))})
    assert dice(outline_lesion(case, "DCE", BALL_CENTRE), ball()[1]) > 0.97


@pytest.mark.parametrize("phases", [slice(None), slice(1, 2)])
def test_an_image_of_one_slice_gives_a_filled_outline_with_or_without_a_precontrast_phase(phases):
    disc, core = ball_voxels(9)[8:9], ball_voxels(4)[8:9]
    case = enhancing(disc & ~core)
    case = replace(case, series={"DCE": Series(case.series["DCE"].frames[phases])})
    assert dice(outline_lesion(case, "DCE", (16, 16, 0)), as_image(disc)) > 0.97


@pytest.mark.parametrize("sequence", ["DCE", "T2WI"])
@pytest.mark.parametrize("noise", [0, 10])
def test_where_there_is_no_lesion_none_is_made_up(sequence, noise):
    frames = np.random.default_rng(0).normal(100, noise, (2, 16, 32, 32))
    with pytest.raises(InputError, match="No lesion stands out"):
        outline_lesion(Case({sequence: Series(tuple(map(as_image, frames)))}), sequence, BALL_CENTRE)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"point_lps_mm": (16, 16, 99)}, "point lies outside"),
        ({"point_lps_mm": (16, np.nan, 16)}, "three finite numbers"),
        ({"point_lps_mm": (2, 2, 16)}, "No lesion stands out"),
        ({"box_lps_mm": [(90, 90, 90), (99, 99, 99)]}, "box lies outside"),
        ({"box_lps_mm": [(0, 0, 0)]}, "two opposite corners"),
        ({}, "either a point"),
        ({"point_lps_mm": BALL_CENTRE, "sensitivity": 50}, "between 0 and 1"),
    ],
)
def test_bad_positions_get_a_reason(arguments, cause):
    with pytest.raises(InputError, match=cause):
        outline_lesion(enhancing(ball_voxels()), "DCE", **arguments)


@pytest.mark.parametrize(("name", "kind"), [("found.nii.gz", "tumour"), ("found.seg.nrrd", "node")])
def test_the_command_writes_a_mask_from_a_ras_point_and_never_replaces_one_unasked(cli, tmp_path, name, kind):
    case = phantom("spiculated")
    write_case(case, tmp_path / "case")
    point = centre(case.lesions[0].outline) * [-1, -1, 1]
    arguments = ["--study", tmp_path / "case", "--point", *point, "--ras", "--kind", kind, "--out", tmp_path / name]
    assert "mL, on DCE" in cli("outline", *arguments).output
    (lesion,) = read_lesions(tmp_path / name)
    assert lesion.kind == kind
    assert dice(lesion.outline, case.lesions[0].outline) > 0.9
    assert "--replace" in cli("outline", *arguments).output
    assert "on T2WI" in cli("outline", *arguments, "--replace", "--sequence", "t2wi").output
