"""A generated breast MRI with four sequences and a known outline, for the demo, tutorials and tests."""

from dataclasses import replace
from typing import get_args

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.adc import adc_from_dwi
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.geometry import cropped_outline
from RadReceptorLogic.imaging.phantom import tissues
from RadReceptorLogic.imaging.phantom.anatomy import BREAST_X_MM, FIELD_OF_VIEW_MM, Anatomy, paint_vessel
from RadReceptorLogic.imaging.phantom.grid import Grid, NoiseField
from RadReceptorLogic.imaging.phantom.masses import Mass, Shape
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.imaging.writing import write_case

__all__ = ["Shape", "breast_phantom", "write_case"]

SPACING_MM: dict[SequenceName, tuple[float, float, float]] = {
    "T2WI": (0.875, 0.875, 3.5),
    "DCE": (1.0, 1.0, 2.0),
    "DWI": (2.0, 2.0, 4.0),
}
NOISE = {"T2WI": 13.0, "DCE": 11.0, "DWI": 9.0}
DIAMETER_RANGE_MM = (4, 70)
NODE_DIAMETER_MM = 12
COMPACT_MARGIN_MM = 9


def breast_phantom(
    seed: int = 0,
    *,
    heterogeneity: float = 0.5,
    diameter_mm: float = 25,
    shape: Shape = "lobulated",
    compact: bool = False,
    node: bool = False,
    second_reader: bool = False,
) -> Case:
    """Generate a study with one tumour in the left breast.

    `heterogeneity`, 0 to 1, sets the strength of the tumour's texture on every sequence and leaves its outline alone.
    `compact` keeps only the tumour's surroundings. `node` adds a lymph node. `second_reader` gives each lesion
    another reading, which errs by about a millimetre.
    """
    if not (0 <= heterogeneity <= 1 and DIAMETER_RANGE_MM[0] <= diameter_mm <= DIAMETER_RANGE_MM[1]):
        least, most = DIAMETER_RANGE_MM
        raise InputError(f"A phantom needs a heterogeneity of 0 to 1 and a diameter of {least} to {most} mm.")
    if shape not in get_args(Shape):
        raise InputError(f"The phantom's shape is unknown. Choose from {', '.join(get_args(Shape))}.")
    body_random, mass_random, noise_random, reader_random = np.random.default_rng(seed).spawn(4)
    anatomy = Anatomy(body_random)
    centre_mm = np.array([BREAST_X_MM + 9, -42, 0]) + mass_random.uniform(-4, 4, 3)
    tumour = Mass(mass_random, centre_mm, diameter_mm, tissues.carcinoma(mass_random), heterogeneity, shape)
    masses = [tumour]
    if shape == "vessel":
        anatomy.vessels.append(tumour.touching_vessel())
    if node:
        node_mm = (
            centre_mm + (tumour.reach_mm + NODE_DIAMETER_MM) * np.array([0.6, 0.8, 0]) if compact else (121, 13, 2)
        )
        masses.append(Mass(mass_random, np.array(node_mm), NODE_DIAMETER_MM, tissues.NODE, 0.3))

    low_mm, high_mm = _surroundings_mm(masses) if compact else FIELD_OF_VIEW_MM
    grids = {sequence: Grid.covering(low_mm, high_mm, spacing) for sequence, spacing in SPACING_MM.items()}
    frames = {sequence: _scan(anatomy, masses, grid, sequence, noise_random) for sequence, grid in grids.items()}
    series: dict[SequenceName, Series] = {
        "T2WI": Series(frames["T2WI"]),
        "DCE": Series(frames["DCE"], times_s=tissues.TIMES_S),
        "DWI": Series(frames["DWI"], b_values=tissues.B_VALUES),
    }
    series["ADC"] = Series((_scanner_adc(series["DWI"]),))

    lesions = [Lesion("tumour", "Tumour", _outline(tumour, grids["DCE"]))]
    if node:
        lesions.append(Lesion("node", "Lymph node", _outline(masses[1], grids["DCE"]), "node"))
    if second_reader:
        lesions = [
            replace(lesion, other_readings=(_outline(mass, grids["DCE"], reader_random),))
            for lesion, mass in zip(lesions, masses, strict=True)
        ]
    return Case(series, tuple(lesions), synthetic=True)


def _surroundings_mm(masses: list[Mass]) -> tuple[np.ndarray, np.ndarray]:
    corners = [mass.centre_mm + sign * (mass.reach_mm + COMPACT_MARGIN_MM) for mass in masses for sign in (-1, 1)]
    return np.min(corners, axis=0), np.max(corners, axis=0)


def _scan(
    anatomy: Anatomy, masses: list[Mass], grid: Grid, sequence: str, random: np.random.Generator
) -> tuple[sitk.Image, ...]:
    """Image the body through a breast coil, whose signal fades into the chest, with Rician noise."""
    frames = anatomy.signals(grid, sequence)
    for path_mm, radius_mm in anatomy.vessels:
        paint_vessel(frames, grid, sequence, path_mm, radius_mm)
    for mass in masses:
        mass.paint(frames, grid, sequence)
    frames *= random.uniform(0.92, 1.08) * (1 - 0.4 / (1 + np.exp((25 - grid.y) / 18))) * (1 - (grid.z / 150) ** 2)
    noise = NOISE[sequence] * random.standard_normal(grid.shape, dtype=np.float32)
    for frame in frames:
        # Drawing noise is the slow step, so one draw serves every frame, shifted.
        real, imaginary = (np.roll(noise, shift) for shift in random.integers(noise.size, size=2))
        np.sqrt((frame + real) ** 2 + imaginary**2, out=frame)
    return tuple(grid.image(frame.astype(np.int16)) for frame in frames)


def _scanner_adc(dwi: Series) -> sitk.Image:
    """Store the map as scanners do, in whole numbers of 1e-6 mm2/s and with 0 where the signal is mere noise."""
    adc = sitk.Mask(adc_from_dwi(dwi), sitk.And(dwi.frames[0] > 5 * NOISE["DWI"], dwi.frames[-1] > 0))
    return sitk.Clamp(adc, sitk.sitkInt16, 0, 4000)


def _outline(mass: Mass, grid: Grid, reader: np.random.Generator | None = None) -> sitk.Image:
    _, part = grid.around(mass.centre_mm, mass.reach_mm)
    error_mm = reader.normal(0, 0.4) + 0.7 * NoiseField(reader, 7).on(part) if reader else 0
    inside = mass.depth_mm(part) + error_mm >= 0
    return cropped_outline(inside, part.image(inside.astype(np.uint8)))
