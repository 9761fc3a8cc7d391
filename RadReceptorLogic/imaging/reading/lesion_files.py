"""Reading the lesions of one or more mask files, and pairing outlines of the same lesion."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Lesion
from RadReceptorLogic.imaging.geometry import place
from RadReceptorLogic.imaging.reading.case_folder import CaseFiles, telling_name
from RadReceptorLogic.imaging.reading.masks import lesions_in
from RadReceptorLogic.imaging.reading.names import guess_kind
from RadReceptorLogic.imaging.reading.volume_file import VolumeFile, existing, volume_suffix


def read_masks(paths: Sequence[PathLike], images: Sequence[sitk.Image], role: str = "the mask") -> tuple[Lesion, ...]:
    """Among several files, an empty one stands as a lesion of no voxels, so that it is reported and the rest go on."""
    if len(paths) == 1:
        if lesions := _read_mask(paths[0], images, role):
            return lesions
        raise InputError(f"There is no lesion in {role}: it is empty, with 0 voxels. Outline one and save it again.")
    empty = (Lesion("0", "Empty", sitk.Image([1, 1, 1], sitk.sitkUInt8)),)
    return tuple(
        replace(lesion, id=f"{number}/{lesion.id}", name=f"{lesion.name} (mask {number})")
        for number, path in enumerate(paths, 1)
        for lesion in _read_mask(path, images, f"mask {number}") or empty
    )


def _read_mask(path: PathLike, images: Sequence[sitk.Image], role: str) -> tuple[Lesion, ...]:
    if volume_suffix(path):
        file = VolumeFile.open(path, role)
        return lesions_in(file.frames(), file.header, role)
    from RadReceptorLogic.imaging.reading.dicom.masks import read_dicom_lesions

    source = existing(path, role)
    inside = list(source.iterdir()) if source.is_dir() else [source]
    if len(inside) != 1 or not inside[0].is_file():
        raise InputError(f"What was given as {role} is a folder. Give the segmentation's file.")
    return read_dicom_lesions(inside[0], images, role)


def read_folder_masks(files: CaseFiles, images: Sequence[sitk.Image]) -> tuple[Lesion, ...]:
    """The lesions of a case's folder, with their outlines for single sequences and by other readers."""
    kinds = [guess_kind(telling_name(path)) for path in files.masks]
    if kinds.count("tumour") > 1:
        raise InputError(f"The case's folder has {kinds.count('tumour')} masks. Name the one to use, or keep only it.")
    lesions = read_masks(files.masks, images)
    node_files = {str(number) for number, kind in enumerate(kinds, 1) if kind == "node"}
    of_node_files = [one.id for one in lesions if (one.id.split("/")[0] if len(kinds) > 1 else "1") in node_files]
    lesions = marked_as_nodes(lesions, of_node_files)
    for sequence, path in files.own_masks.items():
        outlines = _paired(lesions, read_masks([path], images, f"the {sequence} mask"))
        lesions = tuple(
            replace(one, own_outlines={**one.own_outlines, sequence: outlines[one.id]}) if one.id in outlines else one
            for one in lesions
        )
    for path in files.other_readings:
        outlines = _paired(lesions, read_masks([path], images, "another reader's mask"))
        lesions = tuple(
            replace(one, other_readings=(*one.other_readings, outlines[one.id])) if one.id in outlines else one
            for one in lesions
        )
    return lesions


def marked_as_nodes(lesions: Sequence[Lesion], nodes: Iterable[str]) -> tuple[Lesion, ...]:
    """Make lymph nodes of the lesions with these labels, IDs or names, in any letter case, or of "all"."""
    wanted = {str(node).casefold() for node in nodes}
    keys = [{one.id.casefold(), one.name.casefold(), "all"} for one in lesions]
    if wanted - set().union(*keys):
        raise InputError(
            f"A lesion named as a lymph node is not in the mask. Use one of: {', '.join(one.id for one in lesions)}."
        )
    return tuple(replace(one, kind="node") if own & wanted else one for one, own in zip(lesions, keys, strict=True))


def _paired(lesions: Sequence[Lesion], others: Sequence[Lesion]) -> dict[str, sitk.Image]:
    """Each lesion's outline in another mask: the one that overlaps it most, since readers number lesions freely."""
    if len(lesions) == len(others) == 1:
        return {lesions[0].id: others[0].outline}
    paired = {}
    for lesion in lesions:
        inside = sitk.GetArrayViewFromImage(lesion.outline)
        placed = [place(other.outline, lesion.outline) for other in others]
        shared = [int(inside[one.box][one.inside].sum()) * (1 - one.outside_share) for one in placed]
        if max(shared) > 0:
            paired[lesion.id] = others[shared.index(max(shared))].outline
    return paired
