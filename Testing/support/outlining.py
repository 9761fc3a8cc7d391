"""Clicks and real cases for the outlining tests and benchmark."""

import csv

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from RadReceptorLogic.imaging.case import Case, Series
from RadReceptorLogic.imaging.geometry import place
from RadReceptorLogic.imaging.reading import open_case
from support.ball import as_image

REAL_MASKS = {
    "ucsf-br-06": "mask_ftv_largest.nii.gz",
    "duke-153": "mask_threshold_derived.nii.gz",
    "tcga-ao-a03m": "mask_derived.seg.nrrd",
}


def real_case(data, name):
    folder = data / "images" / name
    return open_case(dce=sorted(folder.glob("dce*.nii.gz")), mask=folder / REAL_MASKS[name])


def clicks(outline, count, seed=0):
    """LPS points: `count` random voxels of the outline, then its six outermost ones."""
    placed = place(outline, outline)
    voxels = np.argwhere(placed.inside) + placed.start
    chosen = [*np.random.default_rng(seed).choice(len(voxels), count), *voxels.argmin(axis=0), *voxels.argmax(axis=0)]
    return [outline.TransformIndexToPhysicalPoint(voxel[::-1].tolist()) for voxel in voxels[chosen]]


def centre(outline):
    return np.array(outline.TransformContinuousIndexToPhysicalPoint([(size - 1) / 2 for size in outline.GetSize()]))


def slice_rows(data, half):
    """Rows of the real slices' table. Patients alternate, by ID, between the "tuning" and the "reporting" half."""
    with (data / "images" / "breastdcedl-slices" / "cases.csv").open(encoding="utf-8", newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["pid"])
    return rows[("tuning", "reporting").index(half) :: 2]


def slice_case(data, row):
    """A one-slice case, the lesion's box as slices [j, i], and the point in the box that enhances most early on."""
    colours = sitk.GetArrayFromImage(sitk.ReadImage(data / "images" / "breastdcedl-slices" / row["file"]))
    phases, pixel_mm = np.moveaxis(colours, 2, 0).astype(np.float32), float(row["mm_per_px"])
    frames = tuple(as_image(phase[None], (pixel_mm, pixel_mm, float(row["slice_thick"]))) for phase in phases[:3])
    x, y, width, height = (int(row[f"bbox_{key}"]) for key in "xywh")
    box = (slice(max(y, 0), y + height), slice(max(x, 0), x + width))
    rise = ndimage.gaussian_filter(phases[1] - phases[0], 2 / pixel_mm)[box]
    j, i = np.unravel_index(rise.argmax(), rise.shape)
    return (
        Case({"DCE": Series(frames)}),
        box,
        frames[0].TransformIndexToPhysicalPoint((box[1].start + int(i), box[0].start + int(j), 0)),
    )


def box_overlap(outline, image, box):
    """Intersection over union of a one-slice outline's bounding box and another box."""
    marked = np.zeros((2, *image.GetSize()[1::-1]), bool)
    marked[0][place(outline, image).box[1:]] = True
    marked[1][box] = True
    return marked.all(axis=0).sum() / marked.any(axis=0).sum()
