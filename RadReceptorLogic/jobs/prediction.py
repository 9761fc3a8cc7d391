"""Predicting for every lesion of a case. One bad lesion or model does not stop the others."""

import math
import sys
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

from RadReceptorLogic import __version__
from RadReceptorLogic.agreement.review import findings
from RadReceptorLogic.errors import describe
from RadReceptorLogic.features.clinical_form import case_of, parse_answers, parse_biopsy
from RadReceptorLogic.features.engines import check_engine
from RadReceptorLogic.features.measure import default_sources, measure, source_key
from RadReceptorLogic.features.protocol import ProtocolLike, load_protocol
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.geometry import place
from RadReceptorLogic.imaging.identity import digest, images_digest
from RadReceptorLogic.jobs.arguments import CaseLike, MaskLike, given_case
from RadReceptorLogic.jobs.model_list import ModelChoices, chosen_models
from RadReceptorLogic.models.model import FEATURE_DEFINITIONS
from RadReceptorLogic.models.prediction.measuring import MeasuringPlan
from RadReceptorLogic.models.prediction.objections import (
    case_objection,
    images_objection,
    outline_objection,
    unchecked_times,
)
from RadReceptorLogic.models.prediction.result import (
    RESULT_FORMAT,
    RESULT_VERSION,
    CaseResult,
    Finding,
    LesionResult,
    MeasuredCase,
    Prediction,
    Stability,
)
from RadReceptorLogic.models.prediction.scoring import predict, withheld
from RadReceptorLogic.models.prediction.subtype import st_gallen_subtype
from RadReceptorLogic.models.prediction.wording import Objection
from RadReceptorLogic.models.schema import Model
from RadReceptorLogic.progress import Progress, part_of, silent

VOLUME, DIAMETER = "original_shape_VoxelVolume", "original_shape_Maximum3DDiameter"
ACCEPTED_IN_DOUBT = (
    "The outline was accepted in spite of a serious finding. "
    "Small changes to it cannot show that it is right, so do not rely on this prediction."
)
_LIBRARIES = {"numpy": "numpy", "SimpleITK": "SimpleITK", "PyRadiomics": "radiomics", "numba": "numba"}


@dataclass(frozen=True)
class _Job:
    case: Case
    models: list[Model]
    engine: str
    preview: bool
    stability: bool
    extra_sources: list[Source]
    site: str | None
    objection: Objection | None = None
    """This holds for every model and lesion."""


def predict_case(
    case: CaseLike,
    models: ModelChoices = None,
    engine: str = "auto",
    preview: bool = False,
    stability: bool = True,
    feature_protocol: ProtocolLike | None = None,
    progress: Progress = silent,
    site: str | None = None,
    *,
    mask: MaskLike = None,
    biopsy: Mapping[str, bool | str] | None = None,
    clinical: Mapping[str, float | str] | None = None,
    accept_outlines: bool = False,
) -> CaseResult:
    """Apply models to every lesion of a case.

    Parameters
    ----------
    case
        A case, or its folder.
    models
        One or more models: shipped ones by name, model files, or what `load_model` returned.
        The default is the size models, and for a phantom also the demo's.
    engine
        "pyradiomics", "kernels", or "auto" for PyRadiomics wherever it is installed.
    preview
        Measure quickly, with the kernels, only what the models need. Such a result cannot be exported.
    stability
        Check each prediction on perturbed outlines and on other readers' outlines.
    feature_protocol
        Also measure all of this protocol's features on every sequence.
    progress
        A function that is called with the share done and a short text.
    site
        The site or scanner, for a model that corrects for it.
    mask
        The lesions, in place of the case's own: what `outline_lesion` returned, a label image, or a mask's file.
    biopsy
        The tumour's known results, such as ``{"ER": True, "Ki67": "low"}``.
    clinical
        Answers to the clinical form, such as ``{"age_years": 54, "invasion": "no"}``.
    accept_outlines
        Predict also for outlines with a serious finding, such as one that does not enhance.

    Returns
    -------
    CaseResult
        A dict of JSON values. Each of its `lesions` has `features` and `predictions`, and each prediction has a
        `status`, a `headline` and its model's `validation`. `problems` lists the models that could not be loaded.

    Examples
    --------
    >>> result = predict_case("case", ["size-er", "size-pr"])
    >>> for prediction in result["lesions"][0]["predictions"]:
    ...     print(prediction["headline"], prediction["validation"])
    """
    check_engine(engine)
    case = given_case(case, mask)
    if biopsy is not None:
        case = replace(case, biopsy=parse_biopsy(biopsy))
    if clinical is not None:
        case = replace(case, clinical=parse_answers(clinical))
    if accept_outlines:
        case = replace(case, lesions=tuple(replace(lesion, accepted=True) for lesion in case.lesions))
    loaded, problems = chosen_models(case, models)
    extra_sources = default_sources(case, feature_protocol) if feature_protocol and not preview else []
    job = _Job(case, loaded, "kernels" if preview else engine, preview, stability and not preview, extra_sources, site)
    return _case_result(job, problems, progress)


def withheld_for_phases(case: Case, models: ModelChoices, doubt: str) -> CaseResult:
    """Make the result of a case whose DCE phases were in doubt on opening. It holds no prediction, and says why."""
    case = given_case(case)
    loaded, problems = chosen_models(case, models)
    job = _Job(case, loaded, "kernels", False, False, [], None, Objection("phases in doubt", doubt))
    return _case_result(job, problems, silent)


def _case_result(job: _Job, problems: list[str], progress: Progress) -> CaseResult:
    case, preview = job.case, job.preview
    lesions = [
        _lesion_result(job, lesion, part_of(progress, index, len(case.lesions)))
        for index, lesion in enumerate(case.lesions)
    ]
    return CaseResult(
        format=RESULT_FORMAT,
        version=RESULT_VERSION,
        versions=_versions(),
        case=MeasuredCase(**case.identity.reference(), images="" if preview else images_digest(case)),
        synthetic=case.synthetic,
        preview=preview,
        lesions=lesions,
        problems=problems,
    )


def is_result_of(case: Case, result: CaseResult) -> bool:
    """Tell whether a result was made from this case's images and lesions.

    Version 1 recorded no digests, so such a result is judged by its lesions' volumes.
    """
    measured = {one["id"]: one for one in result["lesions"]}
    if {key: one["kind"] for key, one in measured.items()} != {lesion.id: lesion.kind for lesion in case.lesions}:
        return False
    if not result["case"]["images"]:
        return all(_has_volume(case, lesion, measured[lesion.id]["volume_mm3"]) for lesion in case.lesions)
    same_outlines = all(measured[lesion.id]["outline"] == _outline_digest(case, lesion) for lesion in case.lesions)
    return same_outlines and result["case"]["images"] == images_digest(case)


def _has_volume(case: Case, lesion: Lesion, volume_mm3: float | None) -> bool:
    found = measure(case, lesion, _size_source(case), [VOLUME], "kernels").values.get(VOLUME)
    return math.isclose(found or 0, volume_mm3 or 0, rel_tol=1e-5)


def _outline_digest(case: Case, lesion: Lesion) -> str:
    """Condense the voxels that a lesion covers on each sequence, whatever grid its outline is stored on."""
    covered = {}
    for sequence, series in case.series.items():
        placed = place(lesion.outline_on(sequence), series.frames[0])
        covered[sequence] = [placed.start, placed.inside.shape, zlib.crc32(placed.inside.tobytes())]
    return digest(covered)


def _lesion_result(job: _Job, lesion: Lesion, progress: Progress) -> LesionResult:
    found: list[Finding] = findings(job.case, lesion)  # One of them needs the case's other lesions.
    job = replace(job, case=case_of(job.case, lesion))
    in_doubt = outline_objection(lesion, found)
    objections = [
        job.objection
        or case_objection(model, job.case, lesion, job.site)
        or images_objection(model, job.case, found)
        or in_doubt
        for model in job.models
    ]
    plan, size_source = MeasuringPlan(), _size_source(job.case)
    for source in job.extra_sources:
        plan.add(source_key(source), source, load_protocol(source.protocol or {}).feature_names())
    for model, objection in zip(job.models, objections, strict=True):
        if not objection:
            plan.add_model(model)
    plan.add(source_key(size_source), size_source, [VOLUME] if job.preview else [VOLUME, DIAMETER])
    measured = plan.measure(job.case, lesion, job.engine, part_of(progress, 0, 2 if job.stability else 1))

    predictions = [
        withheld(model, objection) if objection else predict(model, measured.of_model(model), job.site)
        for model, objection in zip(job.models, objections, strict=True)
    ]
    if job.stability:
        progress(0.5, "Checking stability")
        _add_stability(job, lesion, predictions, any(finding["serious"] for finding in found))
    size = measured.of(size_source)
    notes = [*measured.notes(), *unchecked_times(job.models, job.case)]
    if VOLUME in size.missing:
        notes.append(size.missing[VOLUME])
    elif len(job.case.series) > 1:
        notes.append(f"Size is measured on the {size_source.sequence} grid.")
    return LesionResult(
        id=lesion.id,
        name=lesion.name,
        kind=lesion.kind,
        outline="" if job.preview else _outline_digest(job.case, lesion),
        volume_mm3=size.values.get(VOLUME),
        diameter_mm=size.values.get(DIAMETER),
        findings=[finding for finding in found if finding["serious"] or not job.preview],
        review="Accepted as it is" if lesion.accepted else "Not reviewed",
        features=measured.columns(),
        engines=measured.engines(),
        notes=notes,
        subtype=st_gallen_subtype(job.case.biopsy, predictions) if lesion.kind == "tumour" else None,
        predictions=predictions,
    )


def _size_source(case: Case) -> Source:
    return Source(kind="radiomics", sequence=case.lead, protocol=load_protocol("shape").as_dict())


def _add_stability(job: _Job, lesion: Lesion, predictions: list[Prediction], in_doubt: bool) -> None:
    shown = [(model, one) for model, one in zip(job.models, predictions, strict=True) if one["status"] != "withheld"]
    for (_, prediction), stability in zip(shown, _stabilities(job, lesion, [model for model, _ in shown]), strict=True):
        if in_doubt and stability["stable"]:
            stability["stable"], stability["text"] = False, ACCEPTED_IN_DOUBT
        prediction["stability"] = stability
        if not stability["stable"]:
            prediction["short"] += ", unstable"
            prediction["headline"] += " (unstable)"


def _stabilities(job: _Job, lesion: Lesion, models: list[Model]) -> list[Stability]:
    """Check the models together, which shares the work. After a failure, check them one by one."""
    from RadReceptorLogic.models.explanation.stability import check_stability

    try:
        return check_stability(job.case, lesion, models, job.site) if models else []
    except Exception as error:
        if len(models) > 1:
            return [_stabilities(job, lesion, [model])[0] for model in models]
        text = f"Stability could not be checked. {describe(error)}"
        return [Stability(stable=False, text=text, rate_range=None, features=[])]


def _versions() -> dict[str, str]:
    """List the versions of the libraries that have been loaded, and so may have had a part in the result."""
    loaded = {name: sys.modules[module] for name, module in _LIBRARIES.items() if module in sys.modules}
    versions = {name: str(getattr(module, "__version__", "unknown")) for name, module in loaded.items()}
    return {"RadReceptor": __version__, "feature definitions": FEATURE_DEFINITIONS, **versions}
