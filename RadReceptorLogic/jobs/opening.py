"""Opening a case, the demo's phantom, and listing a DICOM study's series."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Series
from RadReceptorLogic.imaging.dynamics.phase_check import phase_problem
from RadReceptorLogic.imaging.reading import open_case, survey_case
from RadReceptorLogic.imaging.reading.case_folder import listed, sort_case_files
from RadReceptorLogic.imaging.reading.study_files import is_zip
from RadReceptorLogic.imaging.reading.survey import Doubt, ListedSeries, SeriesListing, Survey
from RadReceptorLogic.imaging.reading.volumes.volume_file import no_images
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.progress import Progress, silent

__all__ = [
    "DEMO_PHANTOM",
    "Doubt",
    "ListedSeries",
    "SeriesListing",
    "Survey",
    "list_series",
    "open_case",
    "phase_doubts",
    "survey_case",
]

DEMO_PHANTOM: dict[str, Any] = {"seed": 0, "heterogeneity": 0.8, "second_reader": True}
"""These are the arguments of `breast_phantom` for the demo."""


def demo_case() -> Case:
    """Generate the demo's phantom."""
    from RadReceptorLogic.imaging.phantom import breast_phantom

    return breast_phantom(**DEMO_PHANTOM)


def list_series(study: PathLike | Sequence[PathLike], progress: Progress = silent) -> SeriesListing:
    """List the series in a DICOM study's folder, or in a list of its files, and say how they would be used."""
    from RadReceptorLogic.imaging.reading import dicom

    found = dicom.scan_study(listed(study), progress=progress)
    if not found.series:
        raise no_images("the study")
    dce = found.guess.series.get("DCE")
    times = dicom.phase_times(dce) if dce else None
    return SeriesListing(
        tuple(one.listed(one.guess) for one in found.series),
        times.times_s if times else None,
        len(found.masks),
        times.note if times else "",
        tuple(found.guess.doubts),
    )


def phase_doubts(dce: Series) -> tuple[Doubt, ...]:
    """Check DCE phases, however they were chosen, against their voxels."""
    problem = phase_problem(dce)
    return (Doubt(problem, "", "phases"),) if problem else ()


def survey_phantom() -> Survey:
    """Generate the demo's phantom for the panel."""
    return Survey(demo_case())


def selected_sequences(files: Sequence[PathLike]) -> list[SequenceName | None]:
    """List the sequences that a selection of files holds images of. None stands for images whose names do not tell."""
    from RadReceptorLogic.imaging.reading import dicom

    found = sort_case_files(listed(files))
    is_unclear = (
        found.unnamed
        or any(map(is_zip, found.others))
        or (found.others and dicom.scan_files(found.others, "the selection").series)
    )
    return [*found.images, None] if is_unclear else [*found.images]


def survey_addition(files: Sequence[PathLike], case: Case, progress: Progress = silent) -> Survey:
    """Read further masks or images of a case. The survey holds only what is new."""
    case = replace(case, lesions=())
    survey = survey_case(files=files, onto=case, progress=progress)
    new = {name: series for name, series in survey.case.series.items() if series is not case.series.get(name)}
    if "DWI" not in new and "ADC" in new and new["ADC"].b_values:
        del new["ADC"]  # It was computed from the DWI that is at hand.
    return replace(survey, case=replace(survey.case, series=new))
