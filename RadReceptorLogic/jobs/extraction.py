"""The radiomic features of one image: for one lesion in Python, or for every lesion as a table."""

import os
from dataclasses import dataclass
from numbers import Integral

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.engines import check_engine, choose_engine, run_engine
from RadReceptorLogic.features.engines.steps import prepare
from RadReceptorLogic.features.measure import measure_image, source_image
from RadReceptorLogic.features.protocol import ProtocolLike, load_protocol
from RadReceptorLogic.features.settings import ExtractionSettings
from RadReceptorLogic.features.source import Measurement
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.reading.lesion_files import with_label
from RadReceptorLogic.imaging.reading.mask_geometry import placed_layers
from RadReceptorLogic.imaging.reading.masks import lesions_in
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName
from RadReceptorLogic.jobs.arguments import (
    PLAIN_IMAGE,
    CaseLike,
    MaskLike,
    given_case,
    given_sequence,
    is_adc_map,
    is_folder,
    mask_layers,
    single_image_case,
)
from RadReceptorLogic.jobs.exporting import case_columns
from RadReceptorLogic.outputs import require_free, writing
from RadReceptorLogic.progress import Progress, silent


class Features(dict[str, float]):
    """One lesion's values, by their PyRadiomics names."""

    def __init__(self, measurement: Measurement, lesion: str) -> None:
        super().__init__(measurement.values)
        self.lesion = lesion
        """This is the name of the label or segment that was measured."""
        self.engine = measurement.engine
        remarks = (*measurement.notes, *measurement.missing.values(), *measurement.degenerate.values())
        self.notes = tuple(dict.fromkeys(remarks))
        """These tell what to know before using the values, and why any are left out."""


@dataclass(frozen=True)
class _Subject:
    """The image to measure, with its case and lesions."""

    case: Case
    frame: sitk.Image
    sequence: SequenceName | None

    def outline(self, lesion: Lesion) -> sitk.Image:
        return lesion.outline_on(self.sequence) if self.sequence else lesion.outline


def extract_features(
    image: sitk.Image | CaseLike,
    mask: MaskLike = None,
    protocol: ProtocolLike = "breast-mri",
    engine: str = "auto",
    *,
    sequence: str | None = None,
    phase: int | None = None,
    lesion: str | int | None = None,
) -> Features:
    """Measure one lesion's radiomic features. The values are those of `radreceptor extract`.

    Parameters
    ----------
    image
        A SimpleITK image, its file or its DICOM folder; or a whole case or its folder.
    mask
        An outline or label image on any grid, or the file of a label map, Slicer segmentation, DICOM SEG or RTSTRUCT.
        A whole case needs none.
    protocol
        A shipped protocol's name, or a PyRadiomics parameter file as a path or a dict.
    engine
        "pyradiomics", "kernels", or "auto" for PyRadiomics wherever it is installed.
    sequence
        What the image is, or which of a case's images to measure: "T2WI", "DCE", "DWI" or "ADC". Shipped protocols
        measure ADC in 1e-6 mm2/s, and normalise the others. The default is a case's leading sequence. A file or
        DICOM series is taken for ADC if its name or header says so.
    phase
        The frame of a 4D image or a series, from 0; -1 is the last. A case's default is the frame that `batch` uses.
    lesion
        A label, or a segment's name or ID. The default is the mask's only lesion, or else the one that
        PyRadiomics would choose by the protocol's `label` and `label_channel`, which are 1 and 0 unless set.

    Returns
    -------
    Features
        A dict of values by their PyRadiomics names, with the attributes `lesion`, `engine` and `notes`.
        The notes tell of a mask on another grid, other lesions, a lesion without texture, and features left out.

    Examples
    --------
    >>> features = extract_features("case/t2.nrrd", "case/mask.seg.nrrd")
    >>> features["original_glcm_Contrast"], features.notes
    >>> extract_features("case", protocol="ki67", sequence="DCE", phase=2)
    """
    check_engine(engine)
    protocol = load_protocol(protocol)
    plan, settings = protocol.plan(), protocol.settings
    engine = choose_engine(engine, plan, settings)
    if isinstance(mask, sitk.Image) and not isinstance(lesion, str):
        subject = _subject(image, None, sequence, phase, with_lesions=False)
        lesions = _labels(mask, settings.label_channel, subject.case)
    else:
        subject = _subject(image, mask, sequence, phase)
        lesions = subject.case.lesions
    chosen = _by_protocol(lesions, settings) if lesion is None else _named(lesions, lesion)
    # No memo outlives the call, since the caller may change the image in place.
    prepared = prepare(subject.frame, subject.outline(chosen), protocol, {}, subject.sequence, not plan.bands)
    features = Features(run_engine(engine, prepared, plan, settings), chosen.name)
    if lesion is None and len(lesions) > 1:
        features.notes += (f"Of {len(lesions)} lesions, {chosen.name} was measured. Choose another with `lesion`.",)
    return features


def extract_table(
    image: PathLike,
    mask: PathLike,
    protocol: ProtocolLike,
    out: PathLike,
    engine: str = "auto",
    sequence: SequenceName | None = None,
    phase: int | None = None,
    replace: bool = False,
    progress: Progress = silent,
) -> tuple[Case, list[Features]]:
    """Write a row for each lesion of the mask, or for the protocol's `label`, and return the case and the features.

    A lesion that cannot be measured has empty cells and a note. If none can, nothing is written.
    """
    check_engine(engine)
    require_free([out], replace, inputs=[image, mask, protocol])
    protocol, subject = load_protocol(protocol), _subject(image, mask, sequence, phase)
    case, measured = subject.case, []
    lesions, settings = case.lesions, protocol.settings
    if settings.chooses_label:
        lesions = with_label(lesions, settings.label, settings.label_channel)
    for done, lesion in enumerate(lesions):
        progress(done / len(lesions), f"Lesion {done + 1} of {len(lesions)}")
        found = measure_image(
            subject.frame, subject.outline(lesion), protocol, protocol.plan(), engine, subject.sequence
        )
        measured.append(Features(found, lesion.name))
    if not any(measured):
        raise InputError(" ".join(dict.fromkeys(note for one in measured for note in one.notes)))
    whose = case_columns(case.identity.reference())
    rows = [
        {"lesion": one.lesion, **whose, **one, "engine": one.engine, "notes": " ".join(one.notes)} for one in measured
    ]
    with writing(replace) as outputs:
        outputs.csv(out, rows, ["lesion", *whose, *protocol.feature_names(), "engine", "notes"])
    return case, measured


def _subject(
    image: sitk.Image | CaseLike, mask: MaskLike, named: str | None, phase: int | None, with_lesions: bool = True
) -> _Subject:
    sequence = given_sequence(named)
    if not isinstance(phase, Integral | None):
        raise InputError("The phase is not a whole number. Count the frames from 0, or give -1 for the last.")
    if not isinstance(image, sitk.Image | Case | str | os.PathLike):
        raise InputError(
            f"The image is of type {type(image).__name__}. Give its file, a case, or a SimpleITK image, "
            "which knows its spacing."
        )
    whole_study = with_lesions and mask is None and is_folder(image)
    single = None if whole_study else single_image_case(image, sequence)
    case = given_case(single or image, mask, with_lesions)
    if single is None:
        sequence = sequence or case.lead
        phase = SEQUENCES[sequence].usual_frame if phase is None else phase
        return _Subject(case, source_image(case, sequence, phase), sequence)
    frames = case.series[sequence or PLAIN_IMAGE].frames
    if sequence is None and len(frames) == 1 and is_adc_map(image):
        sequence = "ADC"
    if phase is None and len(frames) > 1:
        raise InputError(f"There are {len(frames)} frames in the image. Choose one as the phase, counting from 0.")
    if not -len(frames) <= (phase or 0) < len(frames):
        raise InputError(f"The image has no phase {phase}. Choose one from 0 to {len(frames) - 1}.")
    return _Subject(case, frames[phase or 0], sequence)


def _labels(mask: sitk.Image, layer: int, case: Case) -> tuple[Lesion, ...]:
    """Read a mask as PyRadiomics does: by the labels of one layer."""
    layers = placed_layers(mask_layers(mask), case)
    layer = layer if len(layers) > 1 else 0
    if layer >= len(layers):
        raise InputError(
            f"The protocol's label_channel is {layer}, but the mask has {len(layers)} layers. Count from 0."
        )
    lesions = lesions_in([layers[layer]], {})
    if not lesions:
        raise InputError("The mask is empty: it has 0 voxels. Outline the lesion first.")
    return lesions


def _by_protocol(lesions: tuple[Lesion, ...], settings: ExtractionSettings) -> Lesion:
    if not settings.chooses_label:
        # A case's own lesions may come from no mask, and a segmentation may have lost its first segment.
        is_segmentation = not all(lesion.id.isdecimal() for lesion in lesions)
        first = (lesion for lesion in lesions if lesion.label == 1 and not lesion.layer)
        return next(first, None) or (lesions[0] if len(lesions) == 1 or is_segmentation else _named(lesions, 1))
    if all(lesion.label is None for lesion in lesions):
        return lesions[0] if settings.label == 1 else _named(lesions, settings.label)
    return with_label(lesions, settings.label, settings.label_channel)[0]


def _named(lesions: tuple[Lesion, ...], wanted: str | int) -> Lesion:
    key = str(wanted).casefold()
    found = [lesion for lesion in lesions if lesion.id.casefold() == key]
    found = found or [lesion for lesion in lesions if lesion.name.casefold() == key]
    if len(found) != 1:
        cause = "several have that name" if found else f"not {wanted if isinstance(wanted, Integral) else 'that one'}"
        raise InputError(
            f"The mask holds the labels {', '.join(lesion.id for lesion in lesions)}, but {cause}. "
            "Give one of them as `lesion`; `radreceptor extract` measures them all."
        )
    return found[0]
