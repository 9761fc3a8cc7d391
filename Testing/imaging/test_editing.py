import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Series
from RadReceptorLogic.imaging.geometry import bounding_box, cropped_outline, place
from RadReceptorLogic.imaging.outlining import editing
from RadReceptorLogic.jobs.checking import add_part
from support.ball import as_image
from support.foci import (
    AT_FOCUS,
    AT_LOBE,
    AT_MASS,
    AT_NOTHING,
    DUMBBELL,
    FOCUS,
    LOBE,
    MASS,
    SHAPE,
    dice,
    foci_case,
    outline,
)

GRID = outline(MASS)


def lps(point_ras):
    return (-point_ras[0], -point_ras[1], point_ras[2])


def voxels(found, grid=GRID):
    inside, placed = np.zeros(grid.GetSize()[::-1], bool), place(found, grid)
    inside[placed.box] = placed.inside
    return inside


def box(*ranges):
    inside = np.zeros(SHAPE, bool)
    inside[tuple(slice(*one) for one in ranges)] = True
    return inside


@pytest.mark.parametrize(("point", "clicked", "other"), [(AT_LOBE, LOBE, MASS), (AT_MASS, MASS, LOBE)])
def test_a_part_comes_off_at_its_neck_whichever_side_is_clicked(point, clicked, other):
    rest, part = map(voxels, editing.cut_at_neck(outline(DUMBBELL), lps(point)))
    assert part[clicked].mean() > 0.99
    assert rest[other].mean() > 0.99
    assert np.array_equal(rest ^ part, DUMBBELL)


def test_a_vessel_comes_off_whole_though_it_has_no_waist():
    vessel = box((15, 17), (15, 17), (18, 60))
    rest, part = map(voxels, editing.cut_at_neck(outline(MASS | vessel), (50, 16, 16)))
    assert rest[MASS].mean() > 0.99
    assert part[vessel & ~MASS].mean() > 0.9


def test_a_fragment_comes_off_alone():
    rest, part = map(voxels, editing.cut_at_neck(outline(DUMBBELL | FOCUS), lps(AT_FOCUS)))
    assert np.array_equal(part, FOCUS)
    assert np.array_equal(rest, DUMBBELL)


def test_a_neck_is_found_in_a_single_slice():
    flat = DUMBBELL & box((16, 17), (0, 48), (0, 64))
    rest, part = map(voxels, editing.cut_at_neck(outline(flat), lps(AT_LOBE)))
    assert part[flat & LOBE].all()
    assert rest[flat & MASS].mean() > 0.98


@pytest.mark.parametrize(
    ("inside", "point", "message"),
    [
        (MASS, AT_MASS, "No neck"),
        (MASS, (-24, -16, 16), "No neck"),
        (MASS, AT_NOTHING, "outside the outline"),
        (box((16, 17), (16, 17), (18, 19)), AT_MASS, "No neck"),
        (MASS & FOCUS, AT_MASS, "0 voxels"),
    ],
)
def test_a_cut_that_cannot_be_made_is_refused(inside, point, message):
    with pytest.raises(InputError, match=message):
        editing.cut_at_neck(outline(inside), lps(point))


def test_the_largest_part_is_kept_with_what_touches_it_at_a_corner():
    cube, corner, apart = box((2, 5), (2, 5), (2, 5)), box((5, 6), (5, 6), (5, 6)), box((9, 12), (9, 12), (9, 12))
    assert np.array_equal(voxels(editing.largest_part(outline(cube | corner | apart))), cube | corner)


def test_outlines_on_different_grids_are_joined_by_position():
    coarse = as_image(np.ones((1, 2, 2), bool), (2.0, 2.0, 2.0), (40.5, 30.5, 10.5))
    assert np.array_equal(voxels(editing.joined(GRID, coarse)), MASS | box((10, 12), (30, 34), (40, 44)))


def test_smoothing_removes_a_spike_and_fills_a_pit_at_equal_volume_and_spares_a_neighbour():
    rough = (MASS | box((16, 17), (16, 17), (26, 32))) & ~box((16, 17), (16, 17), (10, 14))
    smooth = voxels(editing.smoothed(outline(rough)))
    assert not smooth[16, 16, 28:].any()
    assert smooth[16, 16, 11:14].all()
    assert smooth.sum() == pytest.approx(rough.sum(), rel=0.01)
    assert not voxels(editing.smoothed(outline(rough), [outline(MASS & ~rough)]))[16, 16, 11:14].any()
    with pytest.raises(InputError, match="at most 10 mm"):
        editing.smoothed(GRID, sigma_mm=float("nan"))


def test_an_outline_is_shared_out_to_the_nearer_part():
    bar, left, right = (outline(box((5, 7), (5, 7), ends)) for ends in ((0, 20), (0, 2), (12, 20)))
    one, other = map(voxels, editing.share_out(bar, left, right))
    assert np.array_equal(one, box((5, 7), (5, 7), (0, 7)))  # Halfway between columns 1 and 12 lies 6.5.
    assert np.array_equal(other, box((5, 7), (5, 7), (7, 20)))


def test_what_an_outline_adds_is_the_clicked_part_and_no_rind():
    inner = outline(ndimage.binary_erosion(MASS))
    part = voxels(editing.free_part(outline(DUMBBELL), [inner], lps(AT_LOBE)))
    assert part[LOBE].all()
    assert (part & MASS).sum() < 20
    assert editing.free_part(GRID, [inner], (26, 16, 16)) is None


def test_a_patch_is_what_enhances_like_the_point():
    before, after = foci_case().series["DCE"].frames
    patch = voxels(editing.patch_at(after, before, [GRID], lps(AT_FOCUS)))
    assert patch[FOCUS].mean() > 0.85
    assert not patch[~ndimage.binary_dilation(FOCUS)].any()
    assert editing.patch_at(after, before, [], lps(AT_NOTHING)) is None
    assert editing.patch_at(after, before, [], (500, 0, 0)) is None


@pytest.mark.parametrize(
    "mask",
    [
        "duke-153/mask_threshold_derived.nii.gz",
        "tcga-ao-a03m/mask_derived.seg.nrrd",
        "ucsf-br-06/mask_ftv_largest.nii.gz",
    ],
)
def test_a_leak_comes_off_a_real_lesion_and_smoothing_keeps_its_volume(data, mask):
    image = sitk.ConstantPad(sitk.ReadImage(data / "images" / mask) != 0, (40, 0, 0), (40, 0, 0))
    lesion, spacing = sitk.GetArrayFromImage(image) != 0, np.array(image.GetSpacing()[::-1])
    points = np.argwhere(lesion)
    start = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
    centre = np.array([*start[:2], points[:, 2].max() + round(14 / spacing[2])])
    k, j, i = (((np.arange(n) - at) * mm) ** 2 for n, at, mm in zip(lesion.shape, centre, spacing, strict=True))
    off_axis = k[:, None, None] + j[:, None]
    leak, columns = off_axis + i <= 8**2, np.arange(lesion.shape[2])
    neck = (off_axis <= 1.5**2) & (start[2] <= columns) & (columns <= centre[2])
    leaked = sitk.GetImageFromArray((lesion | neck | leak).astype(np.uint8))
    leaked.CopyInformation(image)

    rest, _ = editing.cut_at_neck(leaked, image.TransformIndexToPhysicalPoint(centre[::-1].tolist()))
    assert not voxels(rest, image)[leak].any()
    assert voxels(rest, image)[lesion].mean() > 0.97
    smooth = voxels(editing.smoothed(rest), image)
    assert smooth.sum() == pytest.approx(voxels(rest, image).sum(), rel=0.01)
    assert smooth[lesion].mean() > 0.75


@pytest.mark.parametrize(
    ("folder", "mask"),
    [
        ("duke-153", "mask_threshold_derived.nii.gz"),
        ("tcga-ao-a03m", "mask_derived.seg.nrrd"),
        ("ucsf-br-06", "mask_ftv_largest.nii.gz"),
    ],
)
def test_two_clicks_at_most_add_the_missing_third_of_a_real_lesion(data, folder, mask):
    frames = tuple(map(sitk.ReadImage, sorted((data / "images" / folder).glob("dce*.nii.gz"))))
    lesion = voxels(sitk.ReadImage(data / "images" / folder / mask), frames[0])
    missing = lesion.copy()
    missing[:, : int(np.percentile(np.nonzero(lesion)[1], 67))] = False
    box, drawn = bounding_box(missing), lesion & ~missing
    for _ in range(2):
        if drawn[missing].mean() < 0.7:
            depth = ndimage.distance_transform_edt(np.pad((missing & ~drawn)[box], 1))
            click = np.add(np.unravel_index(depth.argmax(), depth.shape), [axis.start - 1 for axis in box])
            point = frames[0].TransformIndexToPhysicalPoint(click[::-1].tolist())
            extended = add_part(Case({"DCE": Series(frames)}), "DCE", cropped_outline(drawn, frames[0]), point, [])
            drawn = voxels(extended, frames[0])
    assert dice(drawn & ~(lesion & ~missing), missing) > 0.7
