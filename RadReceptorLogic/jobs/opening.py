"""Opening a case, the demo's phantom, and listing a DICOM study's series."""

from dataclasses import dataclass
from typing import Any

from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.reading import open_case, survey_case
from RadReceptorLogic.imaging.reading.survey import ListedSeries, Survey
from RadReceptorLogic.imaging.reading.volume_file import no_images
from RadReceptorLogic.progress import Progress, silent

__all__ = ["DEMO_PHANTOM", "ListedSeries", "SeriesListing", "Survey", "list_series", "open_case", "survey_case"]

DEMO_PHANTOM: dict[str, Any] = {"seed": 0, "heterogeneity": 0.8, "second_reader": True}
"""These are the arguments of `breast_phantom` for the demo."""


@dataclass(frozen=True)
class SeriesListing:
    """What a DICOM study holds, and how it would be used."""

    series: tuple[ListedSeries, ...]
    dce_times_s: list[float] | None
    segmentations: int


def demo_case() -> Case:
    """Generate the demo's phantom."""
    from RadReceptorLogic.imaging.phantom import breast_phantom

    return breast_phantom(**DEMO_PHANTOM)


def list_series(study: PathLike, progress: Progress = silent) -> SeriesListing:
    """List a DICOM study's series from their headers alone."""
    from RadReceptorLogic.imaging.reading import dicom

    found = dicom.scan_study([study], progress=progress)
    if not found.series:
        raise no_images("the study")
    dce = dicom.choose_series(found.series).get("DCE")
    series = tuple(one.listed(one.guess) for one in found.series)
    return SeriesListing(series, dicom.phase_times_s(dce) if dce else None, len(found.masks))


# Until the worker calls `survey_case`:
Opened = Survey


def open_folder(folder: PathLike, numbers: Any = None) -> Survey:
    return survey_case(folder, series=numbers)


def open_files(paths: Any, at_hand: Any) -> Survey:
    from RadReceptorLogic.imaging.reading.case_folder import listed, sort_case_files

    files = sort_case_files(listed(paths))
    return survey_case(files=paths, onto=None if files.images or files.unnamed else at_hand)
