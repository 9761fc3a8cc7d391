"""Checking that a label map's header puts it where it was drawn.

A mask may be cropped or lie on any grid, and is placed by physical position. But some headers are evidently wrong, and
some can be read in two ways. Those are settled by the images if they can be, and refused otherwise.
"""

import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.geometry import drift_voxels, index_to_lps, put_at
from RadReceptorLogic.imaging.sequences import by_rank

SAME_VOXEL = 0.49
"""Two grids that are less than this many voxels apart pick the same voxels."""
ON_THE_LATTICE = 0.05
DOUBTS_KEY = "RadReceptor.PlaceInDoubt"
COPY_OR_RESAMPLE = (
    "If the mask was drawn on the image's voxels, save it with the image's geometry (CopyInformation in SimpleITK). "
    "If both lie where they should, crop the mask or resample it onto the image."
)


@dataclass(frozen=True)
class _Grid:
    """Where a header says that an array lies."""

    name: str
    shape: tuple[int, ...]
    forms: tuple[np.ndarray, ...]
    """These are the readings of the header, as `index_to_lps` gives them. The first is the one in use."""
    form_names: str
    incomplete: bool
    """The format has no room for the position or the orientation."""

    @classmethod
    def of(cls, image: sitk.Image, name: str) -> "_Grid":
        marked = image.GetMetaData(DOUBTS_KEY) if image.HasMetaDataKey(DOUBTS_KEY) else '[null, "", false]'
        other, form_names, incomplete = json.loads(marked)
        forms = (index_to_lps(image), np.array(other)) if other else (index_to_lps(image),)
        return cls(name, image.GetSize()[::-1], forms, form_names, incomplete)

    @property
    def origin(self) -> np.ndarray:
        return self.forms[0][:3, 3]

    @property
    def spacing(self) -> np.ndarray:
        return np.sort(np.linalg.norm(self.forms[0][:3, :3], axis=0))

    @property
    def is_blank(self) -> bool:
        """An array that was saved without its geometry starts at the origin, most often with voxels of 1 mm."""
        return not self.origin.any() and bool(self.incomplete or (self.spacing == 1).all())

    def __str__(self) -> str:
        places = " or ".join(map(_described, self.forms))
        readings = f" ({self.form_names})" if len(self.forms) > 1 else ""
        return f"{self.name} has {' x '.join(map(str, self.shape[::-1]))} voxels {places}{readings}"


def mark_doubts(image: sitk.Image, other: np.ndarray | None, form_names: str, incomplete: bool) -> None:
    """Note on an image that its header can also be read as another matrix, or does not tell its whole place."""
    if other is not None or incomplete:
        image.SetMetaData(DOUBTS_KEY, json.dumps([None if other is None else other.tolist(), form_names, incomplete]))


def placed_layers(layers: Sequence[sitk.Image], case: Case, role: str = "the mask") -> Sequence[sitk.Image]:
    """Return a mask's layers where they belong on a case's images. A doubt is refused with both geometries."""
    # An ADC map with b-values was computed, and lies wherever the DWI does.
    names = [name for name in by_rank(case.series) if not (name == "ADC" and case.series[name].b_values)]
    images = [
        _Grid.of(frame, f"the {name} image" if len(names) > 1 else "the image")
        for name in names
        for frame in case.series[name].frames
    ]
    if not images:
        return layers
    stated = _Grid.of(layers[0], role)
    mask = next((found for image in images if (found := _on_its_grid(stated, image))), None)
    if mask is None:
        for image in images:
            _check_size_and_place(stated, image)
        mask = next((found for image in images if (found := _cropped_from(stated, image))), None)
    for image in images:
        if mask is None and (stated.incomplete or image.incomplete):
            raise _refusal("A file does not record its whole position and orientation", stated, image)
        _check_readings(mask or stated, image)
    if mask is None or np.array_equal(mask.forms[0], stated.forms[0]):
        return layers
    return [put_at(sitk.Image(layer), mask.forms[0]) for layer in layers]


def _on_its_grid(mask: _Grid, image: _Grid) -> _Grid | None:
    """Place a mask that has exactly the image's voxels, in any order of axes, by some reading of the two headers."""
    for ours, theirs in itertools.product(mask.forms, image.forms):
        mapping = np.rint(np.linalg.inv(theirs) @ ours)
        ends = mapping[:3] @ np.array([[0, 0, 0, 1], [*np.subtract(mask.shape, 1), 1]]).T
        is_turn = np.array_equal(mapping[:3, :3] @ mapping[:3, :3].T, np.eye(3))
        fills_it = not ends.min(axis=1).any() and np.array_equal(ends.max(axis=1) + 1, image.shape)
        if is_turn and fills_it and drift_voxels(theirs @ mapping, ours, mask.shape) < SAME_VOXEL:
            return _following(mask, image, ours, theirs)
    return None


def _cropped_from(mask: _Grid, image: _Grid) -> _Grid | None:
    """Place a mask whose voxels are some of the image's, if the readings of the headers leave one way to do so."""
    fits = []
    for ours, theirs in itertools.product(mask.forms, image.forms):
        shift = np.eye(4)
        shift[:3, 3] = np.rint((np.linalg.inv(theirs) @ ours)[:3, 3])
        if drift_voxels(theirs @ shift, ours, mask.shape) < ON_THE_LATTICE:
            fits.append(_following(mask, image, ours, theirs))
    is_certain = fits and all(drift_voxels(fits[0].forms[0], one.forms[0], mask.shape) < SAME_VOXEL for one in fits)
    return fits[0] if is_certain and not (mask.incomplete and not mask.origin.any() and image.origin.any()) else None


def _following(mask: _Grid, image: _Grid, ours: np.ndarray, theirs: np.ndarray) -> _Grid:
    """Tie a mask to an image's voxels, so that it goes wherever each reading of the image's header puts those."""
    forms = tuple(ours if form is theirs else form @ np.linalg.inv(theirs) @ ours for form in image.forms)
    return replace(mask, forms=forms, form_names=image.form_names)


def _check_size_and_place(mask: _Grid, image: _Grid) -> None:
    """Another sequence may have the same matrix by chance, but then it has its own voxel size and its own origin."""
    if sorted(mask.shape) != sorted(image.shape):
        return
    alike = np.allclose(mask.spacing, image.spacing, rtol=1e-3) or np.allclose(mask.origin, image.origin, atol=0.01)
    if alike or any(not one.origin.any() or (one.spacing == 1).all() for one in (mask, image)):
        centre = (np.linalg.inv(image.forms[0]) @ mask.forms[0] @ [*np.divide(mask.shape, 2), 1])[:3]
        where = "on another grid" if ((centre >= 0) & (centre <= image.shape)).all() else "mostly outside its grid"
        raise _refusal(f"The mask has the image's size, but lies {where}", mask, image)


def _check_readings(mask: _Grid, image: _Grid) -> None:
    """Refuse a header that was lost, and two readings that would measure different voxels."""
    first, second = (np.linalg.inv(image.forms[index]) @ mask.forms[index] for index in (0, -1))
    if drift_voxels(first, second, mask.shape) >= SAME_VOXEL:
        remedy = "Save the file that has two places again with the right one alone, as Slicer does with what it shows."
        raise _refusal("A header can be read in two ways", mask, image, remedy)
    has_lost_header = any(
        one.is_blank and (one.incomplete or other.origin.any()) for one, other in ((mask, image), (image, mask))
    )
    if has_lost_header and not (_on_its_grid(mask, image) or _cropped_from(mask, image)):
        raise _refusal("A file seems to have been saved without its geometry", mask, image)


def _refusal(cause: str, mask: _Grid, image: _Grid, remedy: str = COPY_OR_RESAMPLE) -> InputError:
    return InputError(f"{cause}, so it is unclear which voxels are meant: {mask}, and {image}. {remedy}")


def _described(form: np.ndarray) -> str:
    axes = form[:3, 2::-1]
    spacing = np.linalg.norm(axes, axis=0)
    letters = sitk.DICOMOrientImageFilter.GetOrientationFromDirectionCosines((axes / spacing).ravel().tolist())
    tilt = np.degrees(np.arccos(min(np.abs(axes / spacing).max(axis=0).min(), 1)))
    size = " x ".join(f"{step:.4g}" for step in spacing)
    origin = ", ".join(f"{round(coordinate, 2) + 0:g}" for coordinate in form[:3, 3])
    tilted = f", tilted by {tilt:.1f} degrees" if tilt > 0.05 else ""
    return f"of {size} mm from origin ({origin}) towards {letters}{tilted}"
