"""A protocol's steps from an image and an outline to the region that an engine measures, with their checks."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.engines.region import Region, as_float, check_region_size, normalised
from RadReceptorLogic.features.engines.resampling import resampled
from RadReceptorLogic.features.protocol import Band, Protocol, Wanted
from RadReceptorLogic.features.settings import ExtractionSettings
from RadReceptorLogic.imaging.adc import adc_unit_factor
from RadReceptorLogic.imaging.dynamics.lesion_phases import check_covered
from RadReceptorLogic.imaging.geometry import Placement, place
from RadReceptorLogic.imaging.preparation import Memo, PreparedImage, bias_corrected, oriented, rescaled
from RadReceptorLogic.imaging.sequences import SequenceName

MAY_BE_ADC = "The values look like an ADC map's, but were normalised. If it is one, give --sequence ADC."
CROPPED = (
    "The image looks cropped to the lesion, and the protocol normalises over its whole field of view, so intensity "
    "features differ from those of the uncropped image. Give that instead."
)


@dataclass(frozen=True, eq=False)
class Prepared:
    """What an engine is given. The two flags are judged before interpolation, which can hide them."""

    region: Region
    one_slice: bool
    constant: bool
    notes: tuple[str, ...]


@dataclass
class Outcome:
    """What an engine hands back."""

    values: dict[str, float] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    flat: list[Band] = field(default_factory=list)
    """In these bands the lesion has one grey level."""

    def leave_out(self, wanted: Wanted, reason: str) -> None:
        """Record why some features have no value."""
        self.missing |= {name: reason for names in wanted.values() for name in names.values()}


def prepare(
    image: sitk.Image,
    outline: sitk.Image,
    protocol: Protocol,
    memo: Memo,
    sequence: SequenceName | None = None,
    shape_only: bool = False,
) -> Prepared:
    """Apply the protocol's steps. The region is a view of `image`, which the caller must keep alive."""
    steps, settings, where = protocol.preparation, protocol.settings, sequence or "the image"
    volume, placed = PreparedImage.of(image, memo), place(outline, image)
    check_placement(placed, settings, where)
    notes = [_regridding_note(outline, image, placed, where)] if placed.regridded else []
    if steps.orientation:
        volume, placed = oriented(volume, placed, slices_first=steps.orientation == "slices")

    region, constant = Region(volume, placed), False
    if not shape_only or settings.resegmentRange:
        values = _finite_values(region, where)
        constant = bool(values.min() == values.max())
        region = _with_intensities(region, values, protocol, sequence, notes)

    if settings.resampledPixelSpacing and settings.interpolator:
        region = resampled(region, settings, stored=None if steps.orientation else image)
        check_placement(region.placed, settings, f"{where} after resampling")
    elif settings.preCrop:
        region = region.within(region.around([settings.padDistance] * 3))
    return Prepared(region, 1 in placed.inside.shape, constant, tuple(notes))


def _with_intensities(
    region: Region, values: np.ndarray, protocol: Protocol, sequence: SequenceName | None, notes: list[str]
) -> Region:
    steps, volume = protocol.preparation, region.volume
    quantitative = steps.adcUnits and sequence == "ADC"
    if quantitative:
        factor, note = adc_unit_factor(values)
        volume = rescaled(volume, factor)
        notes.append(note)
    elif steps.adcUnits and sequence is None and protocol.settings.normalize and abs(values.mean()) < 10:
        # This may be an ADC map. Normalising removes its unit, but not the rounding errors that came with it.
        with suppress(InputError):
            volume = rescaled(volume, adc_unit_factor(values)[0])
            notes.append(MAY_BE_ADC)
    if (steps.biasField or protocol.settings.normalize) and not quantitative and _looks_cropped(region):
        notes.append(CROPPED)
    if steps.biasField and not quantitative:
        volume = bias_corrected(volume)

    region = replace(region, volume=volume)
    if protocol.settings.normalize and not quantitative:
        return normalised(region, protocol.settings)
    return as_float(region) if steps.castToFloat else region


def _looks_cropped(region: Region) -> bool:
    """Tell whether the lesion spans half of the image along two axes. A slab of few slices does so along one."""
    pairs = zip(region.placed.inside.shape, region.volume.voxels.shape, strict=True)
    return sum(1 < whole <= 2 * own for own, whole in pairs) >= 2


def check_placement(placed: Placement, settings: ExtractionSettings, where: str) -> None:
    check_covered(placed, where)
    check_region_size(placed.inside.shape)
    count, dimensions = np.count_nonzero(placed.inside), sum(size > 1 for size in placed.inside.shape)
    size = f"The lesion has {count} {'voxel' if count == 1 else 'voxels'} on {where}"
    if dimensions < settings.minimumROIDimensions:
        form = ("", ", all in one line", ", all in one slice")[dimensions]
        raise InputError(f"{size}{form}, too few to measure. Enlarge the outline.")
    if count <= (settings.minimumROISize or 0):
        raise InputError(f"{size}, and the protocol needs more than {settings.minimumROISize}. Enlarge the outline.")


def _finite_values(region: Region, where: str) -> np.ndarray:
    values = region.read(region.placed.box)[region.placed.inside]
    count = values.size - np.count_nonzero(np.isfinite(values))
    if count:
        raise InputError(
            f"The lesion has no finite value (NaN or infinity) in {count} of its {values.size} voxels on {where}. "
            "Erase those from the outline, or repair the image."
        )
    return values


def _regridding_note(outline: sitk.Image, image: sitk.Image, placed: Placement, where: str) -> str:
    drawn = np.count_nonzero(sitk.GetArrayViewFromImage(outline)) * np.prod(outline.GetSpacing())
    found = np.count_nonzero(placed.inside) * np.prod(image.GetSpacing())
    return (
        f"The outline lies on another grid than {where} and was aligned by physical position. "
        f"Its volume there is {found / drawn:.0%} of that drawn."
    )
