from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.measure import measure
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.geometry import cropped_outline, place
from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.models.explanation.influence import influence_map
from support.ball import as_image, ball_voxels
from support.toy_model import SHAPE, VOLUME, toy_model

CONTRAST = "original_glcm_Contrast"
TEXTURE = Source(kind="radiomics", sequence="DCE", phase=1, protocol={"setting": {"binWidth": 25}})


def texture_model(case, **fields):
    """Its typical case has 80% of this one's contrast."""
    contrast = measure(case, case.lesions[0], TEXTURE, [CONTRAST], "kernels").values[CONTRAST]
    matrix = np.column_stack([contrast * np.array([0.4, 0.8, 1.2]), [900, 4000, 16000]])
    return toy_model([f"DCE1.{CONTRAST}", VOLUME], matrix, {"DCE1": TEXTURE, "DCE0": SHAPE}, **fields)


@pytest.fixture(scope="module")
def planted():
    """A smooth phantom with a noisy ball of radius 5 mm off its centre, and that ball."""
    case = breast_phantom(heterogeneity=0, compact=True)
    pre, first, *later = case.series["DCE"].frames
    placed = place(case.lesions[0].outline, first)
    centre = np.argwhere(placed.inside).mean(axis=0) + placed.start + (0, 4, -4)
    voxels = sitk.GetArrayFromImage(first).astype(float)
    ball = np.linalg.norm((np.moveaxis(np.indices(voxels.shape), 0, -1) - centre) * (2, 1, 1), axis=-1) <= 5
    voxels[ball] += np.random.default_rng(0).normal(0, 250, ball.sum())
    noisy = sitk.GetImageFromArray(voxels)
    noisy.CopyInformation(first)
    return replace(case, series={"DCE": Series((pre, noisy, *later))}), ball[placed.box], placed.inside


def test_the_map_finds_a_planted_region(planted):
    case, ball, inside = planted
    image = influence_map(case, case.lesions[0], texture_model(case))
    values = sitk.GetArrayFromImage(image)
    assert np.array_equal(np.isfinite(values), inside)
    assert image.GetOrigin() == pytest.approx(case.lesions[0].outline.GetOrigin())
    assert ball[values == np.nanmax(values)].mean() > 0.5
    assert np.nanmean(values[ball]) > 5 * abs(np.nanmean(values[~ball]))


def test_the_volume_lost_with_a_subregion_does_not_count(planted):
    case = planted[0]
    values = sitk.GetArrayFromImage(influence_map(case, case.lesions[0], texture_model(case, coefficients=[0, 3])))
    assert np.nanmax(np.abs(values)) == 0


def test_a_sequences_own_outline_loses_the_same_subregions(planted):
    case = planted[0]
    lesion, model = case.lesions[0], texture_model(case)
    with_own = replace(lesion, own_outlines={"DCE": sitk.ConstantPad(lesion.outline, (2, 3, 1))})
    maps = [sitk.GetArrayFromImage(influence_map(case, one, model)) for one in (lesion, with_own)]
    np.testing.assert_allclose(*maps)


def test_there_is_no_map_for_a_size_model_or_a_withheld_prediction(planted):
    case = planted[0]
    with pytest.raises(InputError, match="sees no texture"):
        influence_map(case, case.lesions[0], "size-er")
    with pytest.raises(InputError, match=r"withheld.*lymph node"):
        influence_map(case, replace(case.lesions[0], kind="node"), texture_model(case))
    with pytest.raises(InputError, match=r"withheld.*no T2WI"):
        influence_map(case, case.lesions[0], "demo-texture")


def test_a_lesion_too_small_to_divide_is_refused():
    image = as_image(np.random.default_rng(0).normal(300, 40, (16, 32, 32)))
    case = Case({"DCE": Series((image, image))}, (Lesion("a", "a", cropped_outline(ball_voxels(3.2), image)),))
    with pytest.raises(InputError, match="too few to divide"):
        influence_map(case, case.lesions[0], texture_model(case))
