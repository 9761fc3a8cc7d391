"""Reading the lesions of a case's masks, with their outlines for single sequences and by other readers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.geometry import pair_outlines, shared_voxels
from RadReceptorLogic.imaging.reading.case_folder import NOTES_KEY, MaskFiles, is_node_file, listed, saved_siblings
from RadReceptorLogic.imaging.reading.mask_geometry import placed_layers
from RadReceptorLogic.imaging.reading.masks import lesions_in
from RadReceptorLogic.imaging.reading.volumes.formats import volume_suffix
from RadReceptorLogic.imaging.reading.volumes.volume_file import (
    FRAME_OF_REFERENCE_KEY,
    SERIES_UID_KEY,
    VolumeFile,
    existing,
)


def read_lesions(path: PathLike, reference: sitk.Image | None = None) -> tuple[Lesion, ...]:
    """Read every label or segment of a mask. An RTSTRUCT needs `reference`, the image that it was drawn on."""
    if reference is None:
        return read_masks(listed(path), Case({}))
    uid, frame_of_reference = (
        reference.GetMetaData(key).strip("\0 ") if reference.HasMetaDataKey(key) else ""
        for key in (SERIES_UID_KEY, FRAME_OF_REFERENCE_KEY)
    )
    series = Series((reference,), series_uids=(uid,), frame_of_reference=frame_of_reference)
    return read_masks(listed(path), Case({"T2WI": series}))


def read_masks(paths: Sequence[Path], case: Case, role: str = "the mask") -> tuple[Lesion, ...]:
    """Read masks for a case. Among several, an empty one is a lesion of no voxels, so that the rest go on."""
    if len(paths) == 1:
        if lesions := _read_mask(paths[0], case, role):
            return lesions
        raise InputError(f"There is no lesion in {role}: it is empty, with 0 voxels. Outline one and save it again.")
    empty = (Lesion("0", "Empty", sitk.Image([1, 1, 1], sitk.sitkUInt8)),)
    return tuple(
        replace(lesion, id=f"{number}/{lesion.id}", name=f"{lesion.name} (mask {number})")
        for number, path in enumerate(paths, 1)
        for lesion in _read_mask(path, case, f"mask {number}") or empty
    )


def _read_mask(path: Path, case: Case, role: str) -> tuple[Lesion, ...]:
    if volume_suffix(path):
        file = VolumeFile.open(path, role)
        case.identity.check_outline_mark(file.header.get(NOTES_KEY, ""), role)
        lesions = lesions_in(placed_layers(file.frames(), case, role), file.header, role)
    else:
        from RadReceptorLogic.imaging.reading.dicom.masks import read_dicom_lesions

        lesions = read_dicom_lesions(existing(path, role), case, role)
    if siblings := saved_siblings(path):
        masks = MaskFiles([], {sequence: [sibling] for sequence, sibling in siblings.items()}, [], [])
        lesions = with_further_outlines(replace(case, lesions=lesions), masks)[0].lesions
    return tuple(replace(one, kind="node") for one in lesions) if is_node_file(path) else lesions


def with_further_outlines(case: Case, masks: MaskFiles) -> tuple[Case, list[str]]:
    """Give the case's lesions their outlines for single sequences and by other readers, and note any left over."""
    lesions = {lesion.id: lesion for lesion in case.lesions}
    notes = []

    def paired(paths: Sequence[Path], role: str) -> dict[str, sitk.Image]:
        theirs = {one.id: one.outline for one in read_masks(paths, case, role)}
        pairs = pair_outlines({one.id: one.outline for one in case.lesions}, theirs)
        if not all(shared_voxels(lesions[ours].outline, theirs[other]) for ours, other in pairs.items()):
            notes.append(f"An outline in {role} does not touch the lesion that it is taken to belong to. Check it.")
        if left_over := theirs.keys() - pairs.values():
            notes.append(f"{len(left_over)} outline(s) in {role} match no lesion of the main mask, and are not used.")
        return {ours: theirs[other] for ours, other in pairs.items()}

    for sequence, paths in masks.of_sequences.items():
        for key, outline in paired(paths, f"the {sequence} mask").items():
            lesions[key] = replace(lesions[key], own_outlines={**lesions[key].own_outlines, sequence: outline})
    for paths in masks.of_readers:
        for key, outline in paired(paths, "another reader's mask").items():
            lesions[key] = replace(lesions[key], other_readings=(*lesions[key].other_readings, outline))
    if masks.unused:
        notes.append(f"{len(masks.unused)} mask(s) that later readers drew for single sequences are not used.")
    return replace(case, lesions=tuple(lesions.values())), notes


def with_label(lesions: Sequence[Lesion], label: int, channel: int) -> tuple[Lesion, ...]:
    """Choose as PyRadiomics does: by the value in the mask, and by the layer if the mask has several."""
    if chosen := tuple(one for one in lesions if one.label == label and one.layer in (None, channel)):
        return chosen
    held = [f"{one.label} in channel {one.layer}" if one.layer is not None else str(one.label) for one in lesions]
    wanted = f"{label} in channel {channel}" if any(one.layer is not None for one in lesions) else label
    raise InputError(
        f"The mask holds the labels {', '.join(held)}, but not {wanted}. "
        "Correct the label in the manifest or the protocol, or leave it out."
    )


def marked_as_nodes(lesions: Sequence[Lesion], nodes: Iterable[str | int]) -> tuple[Lesion, ...]:
    """Make lymph nodes of the lesions with these labels, IDs or names, in any letter case, or of "all"."""
    wanted = {str(node).casefold() for node in nodes}
    keys = [{one.id.casefold(), one.name.casefold(), "all"} for one in lesions]
    if wanted - set().union(*keys):
        raise InputError(
            f"A lesion named as a lymph node is not in the mask. Use one of: {', '.join(one.id for one in lesions)}."
        )
    return tuple(replace(one, kind="node") if own & wanted else one for one, own in zip(lesions, keys, strict=True))
