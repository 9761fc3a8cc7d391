"""Features from an image and a mask."""

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.engines import check_engine, choose_engine, run_engine
from RadReceptorLogic.features.engines.steps import prepare
from RadReceptorLogic.features.protocol import ProtocolLike, load_protocol
from RadReceptorLogic.features.settings import ExtractionSettings
from RadReceptorLogic.features.source import Measurement
from RadReceptorLogic.imaging.reading.masks import label_outlines
from RadReceptorLogic.imaging.reading.volume_file import check_size


class Features(dict[str, float]):
    """Values by PyRadiomics name. `engine` says what computed them, and `notes` what to know before using them."""

    engine: str
    notes: tuple[str, ...]


def extract_features(image: sitk.Image, mask: sitk.Image, protocol: ProtocolLike, engine: str = "auto") -> Features:
    """Measure one lesion.

    `mask` may lie on any grid. The lesion is its only label, or else the protocol's `label`.
    `protocol` is a shipped protocol's name, or a PyRadiomics parameter file as a path or a dict.
    `engine` is "pyradiomics", "kernels", or "auto" for PyRadiomics wherever it is installed.
    """
    check_engine(engine)
    protocol = load_protocol(protocol)
    plan, settings = protocol.plan(), protocol.settings
    engine = choose_engine(engine, plan, settings)
    _check_volume(image, "image")
    # No memo outlives the call, since the caller may change the image in place.
    prepared = prepare(image, _outline(mask, settings), protocol, memo={}, shape_only=not plan.bands)
    measurement = run_engine(engine, prepared, plan, settings)
    features = Features(measurement.values)
    features.engine, features.notes = measurement.engine, remarks(measurement)
    return features


def remarks(measurement: Measurement) -> tuple[str, ...]:
    """Each note, and each reason for a missing or degenerate value, once."""
    return tuple(dict.fromkeys((*measurement.notes, *measurement.missing.values(), *measurement.degenerate.values())))


def _check_volume(image: sitk.Image, role: str) -> None:
    if not isinstance(image, sitk.Image):
        raise InputError(f"The {role} is not a SimpleITK image. Read it with SimpleITK.ReadImage first.")
    if image.GetDimension() != 3:
        raise InputError(f"The {role} is {image.GetDimension()}D. Give one 3D volume, such as one phase of a series.")
    check_size(f"the {role}", image.GetSize())
    kind = image.GetPixelIDTypeAsString()
    if "complex" in kind or "label" in kind or (role == "image" and "vector" in kind):
        raise InputError(f"The {role} holds colour, complex or several values a voxel. Give one phase, in grey values.")


def _outline(mask: sitk.Image, settings: ExtractionSettings) -> sitk.Image:
    _check_volume(mask, "mask")
    layers, layer = mask.GetNumberOfComponentsPerPixel(), settings.label_channel
    if layer >= layers:
        raise InputError(f"The protocol's label_channel is {layer}, but the mask has {layers} layers. Count from 0.")
    if "vector" in mask.GetPixelIDTypeAsString():
        mask = sitk.VectorIndexSelectionCast(mask, layer)
    outlines = label_outlines(mask)
    if not outlines:
        raise InputError("The mask is empty: it has 0 voxels. Outline the lesion first.")
    first = min(outlines)
    label = first if len(outlines) == 1 and "label" not in settings.model_fields_set else settings.label
    if label not in outlines:
        raise InputError(
            f"The mask holds the labels {', '.join(map(str, outlines))}, but not {label}. "
            f"Pass one lesion, as in `mask == {first}`; `radreceptor extract` measures them all."
        )
    return outlines[label]
