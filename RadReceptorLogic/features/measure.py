"""Measuring a case's lesions. A lesion that cannot be measured gets reasons, never an exception."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.engines import check_engine, choose_engine, run_engine
from RadReceptorLogic.features.engines.steps import prepare
from RadReceptorLogic.features.protocol import Plan, Protocol, ProtocolLike, load_protocol
from RadReceptorLogic.features.source import Measurement, Source
from RadReceptorLogic.imaging.adc import with_adc
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.preparation import memo_of
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName


def measure(
    case: Case,
    lesion: Lesion,
    source: Source,
    names: Iterable[str] | None = None,
    engine: str = "auto",
    drawn: sitk.Image | None = None,
) -> Measurement:
    """Measure the named features of a source, or all of them. Work on whole images is kept for the next call.

    If the lesion's outline is a perturbation of a `drawn` one, the DCE phases are aligned as for that.
    """
    check_engine(engine)
    names = None if names is None else list(names)
    if source.kind == "radiomics":
        return _radiomics(case, lesion, source, names, engine)
    if source.kind == "chicago":
        from RadReceptorLogic.features.dce import measure_chicago

        return measure_chicago(case, lesion, names, bool(source.aligned), drawn)
    if source.kind == "clinical":
        from RadReceptorLogic.features.clinical import measure_clinical

        return measure_clinical(case, lesion, names, bool(source.aligned), drawn)
    reason = "The feature came from a table of unknown origin. Train on a table made by `radreceptor batch`."
    return Measurement({}, dict.fromkeys(names or (), reason))


def measure_outlines(
    case: Case,
    outlines: Iterable[sitk.Image],
    source: Source,
    names: Iterable[str] | None = None,
    engine: str = "kernels",
    drawn: sitk.Image | None = None,
) -> list[Measurement]:
    """Measure many outlines of one lesion, each exactly as `measure` would."""
    names = None if names is None else list(names)
    return [measure(case, Lesion("outline", "outline", outline), source, names, engine, drawn) for outline in outlines]


def source_key(source: Source) -> str:
    """Name the prefix of a source's columns, such as T2WI, DCE1 or chicago. DWI0 is the lowest b-value."""
    if source.kind != "radiomics" or source.sequence is None:
        return source.kind
    numbered = source.sequence == "DCE" or (source.sequence == "DWI" and source.phase != SEQUENCES["DWI"].usual_frame)
    return f"{source.sequence}{source.phase}" if numbered else source.sequence


def default_sources(case: Case, protocol: ProtocolLike) -> list[Source]:
    """Make one source for each sequence that the case has, and for ADC if that can be computed."""
    content, present = load_protocol(protocol).as_dict(), with_adc(case).series
    return [
        Source(kind="radiomics", sequence=sequence, phase=SEQUENCES[sequence].usual_frame, protocol=content)
        for sequence in SEQUENCES
        if sequence in present
    ]


def warm_up() -> None:
    """Load the kernels, compiling them if this is their first use, so that the next measurement is instant."""
    from RadReceptorLogic.features.dce.clustering import fuzzy_c_means

    image = sitk.GetImageFromArray(np.arange(512, dtype=np.float32).reshape(8, 8, 8) % 7)
    # Wavelets are compiled once for single precision, which a plain protocol keeps, and once for double.
    for protocol in (load_protocol({"imageType": {"Wavelet": {}}}), load_protocol("ki67")):
        measure_image(image, image > 2, protocol, protocol.plan(), "kernels")
    fuzzy_c_means(np.array([[1.0, 2.0], [1.0, 3.0]]))


def measure_image(
    image: sitk.Image,
    outline: sitk.Image,
    protocol: Protocol,
    plan: Plan,
    engine: str,
    sequence: SequenceName | None = None,
) -> Measurement:
    """Measure an outline on an image that will not change."""
    try:
        engine = choose_engine(engine, plan, protocol.settings)
        prepared = prepare(image, outline, protocol, memo_of(image), sequence, shape_only=not plan.bands)
        return run_engine(engine, prepared, plan, protocol.settings)
    except InputError as error:
        return Measurement({}, dict.fromkeys(plan.names, str(error)))


def source_parts(source: Source) -> tuple[SequenceName, Protocol]:
    if source.protocol is None or source.sequence is None:
        raise InputError("The features' source lacks its sequence or protocol. Make it with `radreceptor batch`.")
    return source.sequence, load_protocol(source.protocol)


def source_image(case: Case, sequence: SequenceName, phase: int) -> sitk.Image:
    return (with_adc(case) if sequence == "ADC" else case).frame(sequence, phase)


def _radiomics(case: Case, lesion: Lesion, source: Source, names: list[str] | None, engine: str) -> Measurement:
    sequence, protocol = source_parts(source)
    plan = protocol.plan(names)
    try:
        image = source_image(case, sequence, source.phase)
    except InputError as error:
        measurement = Measurement({}, dict.fromkeys(plan.names, str(error)))
    else:
        measurement = measure_image(image, lesion.outline_on(sequence), protocol, plan, engine, sequence)
    unknown = sorted(set(names).difference(plan.names)) if names else ()
    reason = "The protocol does not give this feature. Train the model again on features from its protocol."
    return replace(measurement, missing=measurement.missing | dict.fromkeys(unknown, reason))
