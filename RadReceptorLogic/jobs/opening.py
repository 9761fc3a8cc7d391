"""Opening a study for a viewer, where what is in doubt is loaded and left for the user to choose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import SimpleITK as sitk

from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.adc import with_adc
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.reading import read_case, read_case_folder, read_series
from RadReceptorLogic.imaging.reading.case_folder import CaseFiles, find_case_files, sort_case_files, telling_name
from RadReceptorLogic.imaging.reading.lesion_files import read_folder_masks, read_masks
from RadReceptorLogic.imaging.reading.names import guess_kind
from RadReceptorLogic.imaging.reading.volume_file import volume_stem, volume_suffix
from RadReceptorLogic.imaging.sequences import SequenceName

DEMO_PHANTOM: dict[str, Any] = {"seed": 0, "heterogeneity": 0.8, "second_reader": True}


@dataclass(frozen=True)
class Opened:
    case: Case
    """With lesions only if it is clear which mask holds them."""
    masks: dict[str, tuple[Lesion, ...]] = field(default_factory=dict)
    """Otherwise each candidate, by name."""
    unnamed: dict[str, sitk.Image] = field(default_factory=dict)
    """Images whose names do not tell their sequence."""
    series: list[dict[str, Any]] = field(default_factory=list)
    """All series of a DICOM study, each with the sequence that it is used as."""


def open_folder(folder: PathLike, numbers: Mapping[SequenceName, Sequence[int]] | None = None) -> Opened:
    files = find_case_files(folder)
    if files.images and not _is_in_doubt(files):
        return Opened(read_case_folder(folder))
    if files.images or any(map(volume_suffix, files.unknown)):
        return _open(replace(files, unknown=[path for path in files.unknown if volume_suffix(path)]), Case({}))

    from RadReceptorLogic.imaging.reading import dicom

    study = dicom.open_study(folder, "the study's folder")
    choice = dicom.choose_series(study.series, numbers)
    used = {one.number: sequence for sequence, found in choice.items() for one in found}
    series = [one.summary() | {"sequence": used.get(one.number)} for one in study.series]
    case = with_adc(Case({sequence: dicom.load_series(found, sequence) for sequence, found in choice.items()}))
    if not case.series or numbers is not None:
        return Opened(case, series=series)
    if files.masks:
        return replace(_open(files, case, keep_images=True), series=series)
    # A study's own segmentations often mark breast or gland, so they are offered but never chosen.
    masks = {f"DICOM segmentation {n}": read_masks([path], _frames(case)) for n, path in enumerate(study.masks, 1)}
    return Opened(case, masks, series=series)


def open_files(paths: Sequence[PathLike], at_hand: Case) -> Opened:
    """Masks that come without images are read for the case at hand."""
    files = sort_case_files(paths)
    dicom_masks = [path for path in files.unknown if not volume_suffix(path)]
    unknown = [path for path in files.unknown if path not in dicom_masks]
    return _open(replace(files, masks=files.masks + dicom_masks, unknown=unknown), at_hand)


def _open(files: CaseFiles, at_hand: Case, keep_images: bool = False) -> Opened:
    images, case = files.images, at_hand if keep_images else Case({})
    if images:
        case = read_case(images.get("DCE"), images.get("T2WI"), images.get("DWI"), images.get("ADC"))
    unnamed: dict[str, sitk.Image] = {}
    for path in files.unknown:
        held = read_series(path, "DCE").frames
        unnamed |= {volume_stem(path) + f" {n}" * (len(held) > 1): frame for n, frame in enumerate(held)}
    frames = _frames(case) or list(unnamed.values()) or _frames(at_hand)
    if _is_in_doubt(files):
        return Opened(case, {volume_stem(path): read_masks([path], frames) for path in files.masks}, unnamed)
    return Opened(replace(case, lesions=read_folder_masks(files, frames)), unnamed=unnamed)


def _is_in_doubt(files: CaseFiles) -> bool:
    return sum(guess_kind(telling_name(path)) == "tumour" for path in files.masks) > 1


def _frames(case: Case) -> list[sitk.Image]:
    return [frame for name in sorted(case.series, key=lambda name: name != "DCE") for frame in case.series[name].frames]
