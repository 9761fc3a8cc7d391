"""Correcting outlines in 3D: parts and their necks, joining, and smoothing. Points are LPS millimetres."""

import itertools
from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.geometry import bounding_box, cropped_outline, image_at, index_to_lps, place

CORNERS = np.ones((3, 3, 3), bool)
AIM_MM = 2.0
"""A click may miss a part by this much."""
WIDEST_NECK = 0.8
"""A neck is at most this thick, as a share of the thickness of the body that it leads to."""
LARGEST_CUT = 1.5
"""A cut's area is at most this times the smaller side's volume to the power of 2/3. Halving a ball takes 1.9."""
SMALLEST_REST = 0.1
"""A cut leaves at least this share of an outline, so that a click in the body does not leave only a bump of it."""
NECK_RADII = 8
RIND_MM = 1.5
"""Two outlines of one lesion differ by a layer of about this thickness."""
PATCH_REACH_MM, PATCH_SMOOTHING_MM, PATCH_DEVIATIONS = 12.0, 0.8, 3.0
SMOOTHING_MM, MOST_SMOOTHING_MM = 1.5, 10.0

Point = Sequence[float]


class _Canvas:
    """A box on one image's lattice, in which outlines of any grid are arrays of one shape."""

    def __init__(self, lattice: sitk.Image, points_mm: np.ndarray, margin_mm: float = 0.0) -> None:
        to_index = np.linalg.inv(index_to_lps(lattice))
        indices = points_mm @ to_index[:3, :3].T + to_index[:3, 3]
        self.spacing_mm = np.array(lattice.GetSpacing()[::-1])
        margin = np.ceil(margin_mm / self.spacing_mm)
        low = (np.floor(indices.min(axis=0) + 0.51) - margin).astype(int)
        high = (np.ceil(indices.max(axis=0) - 0.51) + margin).astype(int)
        self.shape = tuple(np.maximum(high - low + 1, 1))
        self.image = image_at(np.zeros(self.shape, np.uint8), lattice, tuple(low))

    @classmethod
    def around(cls, *outlines: sitk.Image, margin_mm: float = 0.0) -> "_Canvas":
        """Cover some outlines, on the lattice of the first that has a voxel."""
        drawn = [outline for outline in outlines if not is_empty(outline)]
        if not drawn:
            raise InputError("The outline has 0 voxels. Draw it first.")
        corners = [
            (index_to_lps(outline) @ (*corner, 1))[:3]
            for outline in drawn
            for corner in itertools.product(*[(axis.start - 0.5, axis.stop - 0.5) for axis in _box(outline)])
        ]
        return cls(drawn[0], np.array(corners), margin_mm)

    def voxels(self, *outlines: sitk.Image) -> np.ndarray:
        """Mark the voxels that lie in any of the outlines."""
        inside = np.zeros(self.shape, bool)
        for outline in outlines:
            placed = place(outline, self.image)
            inside[placed.box] |= placed.inside
        return inside

    def outline(self, inside: np.ndarray) -> sitk.Image:
        """Make a cropped outline of some voxels."""
        return cropped_outline(inside, self.image)

    def nearest(self, inside: np.ndarray, point: Point) -> tuple[int, ...] | None:
        """Find the voxel that a click was aimed at, if any is near."""
        index = np.array(self.image.TransformPhysicalPointToContinuousIndex([float(x) for x in point])[::-1])
        found = np.argwhere(inside)
        if not found.size:
            return None
        gaps_mm = np.linalg.norm(np.maximum(np.abs(found - index) - 0.5, 0) * self.spacing_mm, axis=1)
        return tuple(found[gaps_mm.argmin()]) if gaps_mm.min() <= AIM_MM else None

    def depth_mm(self, inside: np.ndarray) -> np.ndarray:
        """Give each voxel's distance from the outside. An outline in a single slice is taken as flat."""
        margins = [(1, 1) if size > 1 or inside.size == 1 else (0, 0) for size in inside.shape]
        depth = ndimage.distance_transform_edt(np.pad(inside, margins), self.spacing_mm)
        return depth[tuple(slice(low, low + size) for (low, _), size in zip(margins, inside.shape, strict=True))]

    def within(self, inside: np.ndarray, distance_mm: float) -> np.ndarray:
        """Mark what lies within a distance of some voxels."""
        near = np.zeros_like(inside)
        if inside.any():
            reach = np.ceil(distance_mm / self.spacing_mm).astype(int)
            axes = zip(bounding_box(inside), reach, strict=True)
            box = tuple(slice(max(axis.start - margin, 0), axis.stop + margin) for axis, margin in axes)
            near[box] = ndimage.distance_transform_edt(~inside[box], self.spacing_mm) <= distance_mm
        return near

    def with_rind(self, inside: np.ndarray) -> np.ndarray:
        """Add a thin layer to some voxels. Across thick slices it is one slice deep."""
        return self.within(inside, RIND_MM) | ndimage.binary_dilation(inside)

    def cut_ratio(self, one: np.ndarray, other: np.ndarray) -> float:
        """Relate the area in which two parts touch to the smaller one's size. It is 0 if they do not."""
        voxel_mm3, sides = self.spacing_mm.prod(), one.astype(np.int8) - other
        faces = np.array([np.count_nonzero(np.abs(np.diff(sides, axis=axis)) == 2) for axis in range(3)])
        area_mm2 = np.linalg.norm(faces * voxel_mm3 / self.spacing_mm)
        return float(area_mm2 / (min(one.sum(), other.sum()) * voxel_mm3) ** (2 / 3))


def is_empty(outline: sitk.Image) -> bool:
    """Tell whether an outline has no voxel."""
    return not sitk.GetArrayViewFromImage(outline).any()


def joined(outline: sitk.Image, other: sitk.Image) -> sitk.Image:
    """Join two outlines, on the first one's lattice."""
    if is_empty(other):
        return outline
    canvas = _Canvas.around(outline, other)
    return canvas.outline(canvas.voxels(outline, other))


def without(outline: sitk.Image, taken: Sequence[sitk.Image]) -> sitk.Image:
    """Take other outlines' voxels out of an outline."""
    canvas = _Canvas.around(outline)
    return canvas.outline(canvas.voxels(outline) & ~canvas.voxels(*taken))


def largest_part(outline: sitk.Image) -> sitk.Image:
    """Drop all but the largest part. Voxels that touch at a corner are of one part."""
    canvas = _Canvas.around(outline)
    return canvas.outline(_largest(canvas.voxels(outline)))


def smoothed(outline: sitk.Image, taken: Sequence[sitk.Image] = (), sigma_mm: float = SMOOTHING_MM) -> sitk.Image:
    """Round off an outline with a Gaussian, keeping its volume. It gains none of the `taken` outlines' voxels."""
    if not 0 < sigma_mm <= MOST_SMOOTHING_MM:
        raise InputError(f"Smoothing must be above 0 and at most {MOST_SMOOTHING_MM:g} mm; it is {sigma_mm}.")
    canvas = _Canvas.around(outline, margin_mm=2 * sigma_mm)
    inside = canvas.voxels(outline)
    blurred = ndimage.gaussian_filter(inside.astype(float), sigma_mm / canvas.spacing_mm, mode="constant").round(9)
    blurred[canvas.voxels(*taken) & ~inside] = 0
    level = np.partition(blurred.ravel(), -inside.sum())[-inside.sum()]
    return canvas.outline(blurred >= level)


def cut_at_neck(outline: sitk.Image, point: Point) -> tuple[sitk.Image, sitk.Image]:
    """Return the rest of an outline, and the part at a point: a fragment, or what hangs on the rest by a neck."""
    canvas = _Canvas.around(outline)
    inside = canvas.voxels(outline)
    click = canvas.nearest(inside, point)
    if click is None:
        raise InputError("That point lies outside the outline. Click inside the part.")
    piece = _part_with(inside, click, CORNERS)
    part = _beyond_neck(canvas, piece, click) if _largest(inside)[click] else piece
    if part is None and piece.sum() <= (1 - SMALLEST_REST) * inside.sum():
        part = piece
    if part is None:
        raise InputError("No neck sets that part off from the rest. Click further out in the part, or erase it.")
    return canvas.outline(inside & ~part), canvas.outline(part)


def _beyond_neck(canvas: _Canvas, inside: np.ndarray, click: tuple[int, ...]) -> np.ndarray | None:
    """Roll ever larger balls through the body. Of the parts that they cannot get into, take the one best set off."""
    depth = canvas.depth_mm(ndimage.binary_fill_holes(inside))
    step_mm = canvas.spacing_mm.min()
    best, best_ratio = None, LARGEST_CUT
    for radius_mm in np.geomspace(step_mm, max(WIDEST_NECK * depth.max(), step_mm), NECK_RADII):
        cores, _ = ndimage.label(depth > radius_mm, CORNERS)
        thick = np.unique(cores[WIDEST_NECK * depth >= radius_mm])
        sizes = np.bincount(cores.ravel())
        for core in sorted(thick, key=lambda label: -sizes[label])[:2]:
            body = canvas.within(cores == core, radius_mm + step_mm / 2) & inside
            if body[click] or not body.any():
                continue
            left = inside & ~_part_with(inside & ~body, click)
            labels, _ = ndimage.label(left, CORNERS)
            rest = labels == np.bincount(labels[body]).argmax()
            part = inside & ~rest
            if rest.sum() >= SMALLEST_REST * inside.sum() and (ratio := canvas.cut_ratio(part, rest)) < best_ratio:
                best, best_ratio = part, ratio
            break
    return best


def share_out(outline: sitk.Image, one: sitk.Image, other: sitk.Image) -> tuple[sitk.Image, sitk.Image]:
    """Divide an outline into the voxels that are nearer to one part, and those nearer to the other."""
    canvas = _Canvas.around(outline, one, other)
    inside, theirs = canvas.voxels(outline), canvas.voxels(other)
    either = canvas.voxels(one) | theirs
    nearest = ndimage.distance_transform_edt(~either, canvas.spacing_mm, return_distances=False, return_indices=True)
    is_theirs = theirs[tuple(nearest)]
    return canvas.outline(inside & ~is_theirs), canvas.outline(inside & is_theirs)


def free_part(outline: sitk.Image, taken: Sequence[sitk.Image], point: Point | None = None) -> sitk.Image | None:
    """Return what an outline adds to those that are `taken`: its part at a point, or else its largest.

    A mere rind around them does not count.
    """
    if is_empty(outline):
        return None
    canvas = _Canvas.around(outline)
    inside, theirs = canvas.voxels(outline), canvas.voxels(*taken)
    if not (inside & theirs).any():
        return outline
    free = inside & ~theirs
    apart = free & ~canvas.with_rind(theirs)
    if not apart.any():
        return None
    if point is None:
        return canvas.outline(free & canvas.with_rind(_largest(apart)))
    click = canvas.nearest(apart, point)
    # A flat part falls into pieces without its rind, so pieces that meet within it count as one.
    return None if click is None else canvas.outline(_part_with(free & canvas.with_rind(apart), click, CORNERS))


def is_set_off(part: sitk.Image, others: Sequence[sitk.Image]) -> bool:
    """Tell whether a part touches other outlines by a neck at most, unlike a piece of their margin."""
    for other in others:
        canvas = _Canvas.around(part, other)
        ours, theirs = canvas.voxels(part), canvas.voxels(other)
        if (theirs & ~ours).any() and canvas.cut_ratio(ours, theirs & ~ours) >= LARGEST_CUT:
            return False
    return True


def hole_at(outline: sitk.Image, point: Point) -> sitk.Image | None:
    """Return the hole of an outline that a point lies in, if it does."""
    if is_empty(outline):
        return None
    canvas = _Canvas.around(outline)
    inside = canvas.voxels(outline)
    holes = ndimage.binary_fill_holes(inside) & ~inside
    click = canvas.image.TransformPhysicalPointToIndex([float(x) for x in point])[::-1]
    is_in_hole = all(0 <= index < size for index, size in zip(click, holes.shape, strict=True)) and holes[click]
    return canvas.outline(_part_with(holes, click)) if is_in_hole else None


def patch_at(
    image: sitk.Image, baseline: sitk.Image | None, taken: Sequence[sitk.Image], point: Point
) -> sitk.Image | None:
    """Return the tissue near a point that stands out as it does, outside the `taken` outlines.

    With a `baseline`, that is by enhancing. Without one, it may be brighter or darker than its surroundings.
    """
    canvas = _Canvas(image, np.array([point], float), PATCH_REACH_MM)

    def sampled(frame: sitk.Image) -> np.ndarray:
        on_canvas = sitk.Resample(frame, canvas.image, sitk.Transform(), sitk.sitkLinear, np.nan, sitk.sitkFloat32)
        return sitk.GetArrayFromImage(on_canvas)

    signal = sampled(image) if baseline is None else sampled(image) - sampled(baseline)
    click = tuple(size // 2 for size in canvas.shape)
    centre = np.zeros(canvas.shape, bool)
    centre[click] = True
    free = canvas.within(centre, PATCH_REACH_MM) & np.isfinite(signal) & ~canvas.voxels(*taken)
    if not free[click]:
        return None
    # What is outlined already must not shine into its neighbours.
    signal = np.where(free, signal - np.median(signal[free]), 0)
    signal = ndimage.gaussian_filter(signal, PATCH_SMOOTHING_MM / canvas.spacing_mm)
    if baseline is None and signal[click] < 0:
        signal = -signal
    deviation = 1.4826 * np.median(np.abs(signal[free]))
    if signal[click] <= PATCH_DEVIATIONS * deviation:
        return None
    return canvas.outline(_part_with(free & (signal >= signal[click] / 2), click))


def _box(outline: sitk.Image) -> tuple[slice, ...]:
    return bounding_box(sitk.GetArrayViewFromImage(outline))


def _part_with(inside: np.ndarray, voxel: tuple[int, ...], touching: np.ndarray | None = None) -> np.ndarray:
    labels, _ = ndimage.label(inside, touching)
    return labels == labels[voxel]


def _largest(inside: np.ndarray) -> np.ndarray:
    labels, _ = ndimage.label(inside, CORNERS)
    return labels == np.bincount(labels[inside]).argmax()
