"""Correcting outlines in 3D. Each correction is one step of `history`."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import SimpleITK as sitk

from RadReceptorLib.background.queue import Job, JobQueue, Steps, call
from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.case.lesions import Lesions, read_entries, write_entries
from RadReceptorLib.scene.case.snapshot import Snapshots
from RadReceptorLib.scene.nodes import making, segments
from RadReceptorLib.scene.nodes.fingerprint import outline_digest
from RadReceptorLib.scene.nodes.volumes import Node, flip_point
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import FIELDS
from RadReceptorLogic.imaging.case import Lesion, Making
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.worker import tasks

TITLE = "Correcting"
T = TypeVar("T")


class Correcting:
    """With `own`, a call corrects that sequence's own outline. No correction takes another lesion's voxels."""

    def __init__(self, images: Images, lesions: Lesions, snapshots: Snapshots, jobs: JobQueue) -> None:
        self._images, self._lesions, self._snapshots, self._jobs = images, lesions, snapshots, jobs

    def add_part(
        self,
        lesion_id: str,
        point_ras: Sequence[float],
        sequence: SequenceName | None = None,
        own: SequenceName | None = None,
    ) -> Job[None]:
        """Add the lobe, focus, strand or hole at a point. It is looked for on `sequence`, or on the leading one."""
        self._images.require()
        sequence = own or sequence or self._images.sequences()[0]
        return self._jobs.submit(TITLE, self._add_part(lesion_id, point_ras, sequence, own))

    def _add_part(
        self, lesion_id: str, point_ras: Sequence[float], sequence: SequenceName, own: SequenceName | None
    ) -> Steps[None]:
        outline, before = self._outline(lesion_id, own), self._drawn()
        if (there := self._lesions.at(point_ras, own)) is not None:
            remedy = "Click the part that it lacks" if there == lesion_id else "To join the two, use Merge"
            raise InputError(f"That point lies in {self._lesions.name(there)} already. {remedy}.")
        case, taken = self._snapshots.images_only(), self._lesions.others(lesion_id, own)
        extended = yield from call(tasks.add_part, case, sequence, outline, flip_point(point_ras), taken)
        self._require(before)
        self._lesions.set_outline(lesion_id, extended, own, Making("click") if segments.is_empty(outline) else None)

    def remove_part(self, lesion_id: str, point_ras: Sequence[float], own: SequenceName | None = None) -> Job[None]:
        """Take away the part at a point, cutting it off at its neck."""
        return self._jobs.submit(TITLE, self._remove_part(lesion_id, flip_point(point_ras), own))

    def _remove_part(self, lesion_id: str, point: list[float], own: SequenceName | None) -> Steps[None]:
        before = self._drawn()
        rest, _ = yield from call(tasks.cut_at_neck, self._outline(lesion_id, own), point)
        self._require(before)
        self._lesions.set_outline(lesion_id, rest, own)

    def keep_largest(self, lesion_id: str, own: SequenceName | None = None) -> Job[None]:
        """Drop all of a lesion's fragments but the largest."""
        return self._jobs.submit(TITLE, self._keep_largest(lesion_id, own))

    def _keep_largest(self, lesion_id: str, own: SequenceName | None) -> Steps[None]:
        before = self._drawn()
        largest = yield from call(tasks.largest_part, self._outline(lesion_id, own))
        self._require(before)
        self._lesions.set_outline(lesion_id, largest, own)

    def smooth(self, lesion_id: str, sigma_mm: float | None = None, own: SequenceName | None = None) -> Job[None]:
        """Round off an outline, keeping its volume. The Gaussian's `sigma_mm` is 1.5 unless given."""
        return self._jobs.submit(TITLE, self._smooth(lesion_id, [] if sigma_mm is None else [sigma_mm], own))

    def _smooth(self, lesion_id: str, options: list[float], own: SequenceName | None) -> Steps[None]:
        before, taken = self._drawn(), self._lesions.others(lesion_id, own)
        smooth = yield from call(tasks.smoothed, self._outline(lesion_id, own), taken, *options)
        self._require(before)
        self._lesions.set_outline(lesion_id, smooth, own)

    def split(self, lesion_id: str, point_ras: Sequence[float]) -> Job[str]:
        """Cut a lesion in two at the neck of the part at a point, and return the ID of the new, smaller one.

        The larger keeps the name and the entries. Neither counts as reviewed.
        """
        return self._jobs.submit(TITLE, self._split(lesion_id, flip_point(point_ras)))

    def _split(self, lesion_id: str, point: list[float]) -> Steps[str]:
        lesion, before = self._lesions.lesion(lesion_id), self._drawn()
        parts = yield from call(tasks.cut_at_neck, lesion.outline, point)
        larger, smaller = sorted(parts, key=segments.volume_ml, reverse=True)
        divided: dict[SequenceName | None, Sequence[sitk.Image]] = {None: (larger, smaller)}
        for sequence, outline in lesion.own_outlines.items():
            divided[sequence] = yield from call(tasks.share_out, outline, larger, smaller)
        self._require(before)
        with self._lesions.change():
            new_id, node = self._lesions.add(lesion.kind), self._lesions.require()
            segments.segment(node, new_id).SetColor(segments.segment(node, lesion_id).GetColor())
            for drawn_on, (kept, split_off) in divided.items():
                self._lesions.set_outline(lesion_id, kept, drawn_on)
                self._lesions.set_outline(new_id, split_off, drawn_on)
            making.note_edit(node, lesion_id, lesion.outline, larger)
            making.write_record(node, new_id, making.read_record(node, lesion_id))
            making.note_edit(node, new_id, lesion.outline, smaller)
        return new_id

    def merge(self, lesion_id: str, other_id: str) -> Job[None]:
        """Make another lesion part of this one, with its entries. Lesions whose kinds or entries differ are refused."""
        return self._jobs.submit(TITLE, self._merge(lesion_id, other_id))

    def _merge(self, lesion_id: str, other_id: str) -> Steps[None]:
        ours, theirs, before = self._lesions.lesion(lesion_id), self._lesions.lesion(other_id), self._drawn()
        merged: dict[SequenceName | None, sitk.Image] = {}
        merged[None] = yield from call(tasks.joined, ours.outline, theirs.outline)
        for sequence in ours.own_outlines.keys() | theirs.own_outlines.keys():
            merged[sequence] = yield from call(tasks.joined, ours.outline_on(sequence), theirs.outline_on(sequence))
        self._require(before)
        biopsy, clinical = self._merged_entries(ours, theirs)
        with self._lesions.change():
            for drawn_on, outline in merged.items():
                self._lesions.set_outline(lesion_id, outline, drawn_on)
            node = self._lesions.require()
            if segments.is_empty(ours.outline):
                making.write_record(node, lesion_id, making.read_record(node, other_id))
            write_entries(node, lesion_id, biopsy, clinical)
            self._lesions.remove(other_id)

    def _merged_entries(self, ours: Lesion, theirs: Lesion) -> tuple[dict[str, bool], dict[str, float]]:
        both, node = f"{ours.name} and {theirs.name}", self._lesions.require()
        if ours.id == theirs.id:
            raise InputError(f"That is {ours.name} itself. Choose another lesion to merge into it.")
        if self._lesions.kind(ours.id) != self._lesions.kind(theirs.id):
            raise InputError(f"Of {both}, one is a tumour and one a lymph node. Give them one kind, and merge then.")
        (biopsy, clinical), (other_biopsy, other_clinical) = (read_entries(node, one.id) for one in (ours, theirs))
        answers = [FIELDS[name].label for name in _conflicts(clinical, other_clinical)]
        if conflicts := [*_conflicts(biopsy, other_biopsy), *answers]:
            if self._lesions.blinding.is_on:
                raise InputError(f"{both} cannot be merged during a blinded reading. Outline each by itself.")
            raise InputError(
                f"{both} have different entries for {', '.join(conflicts)}, so they were not merged. "
                "If they are one lesion, correct the entries under Predict first."
            )
        return other_biopsy | biopsy, other_clinical | clinical

    def _outline(self, lesion_id: str, own: SequenceName | None) -> sitk.Image:
        lesion = self._lesions.lesion(lesion_id)
        return lesion.outline_on(own) if own else lesion.outline

    def _drawn(self) -> tuple[list[Node], Node, dict[str, str]]:
        lesions = map(self._lesions.lesion, self._lesions.ids())
        digests = {one.id: outline_digest(one.outline, *one.own_outlines.values()) for one in lesions}
        return self._images.nodes(), self._lesions.require(), digests

    def _require(self, before: tuple[list[Node], Node, dict[str, str]]) -> None:
        if self._drawn() != before:
            raise InputError("The images or the outlines changed meanwhile, so the correction was dropped. Try again.")


def _conflicts(ours: Mapping[str, T], theirs: Mapping[str, T]) -> list[str]:
    return [name for name, value in ours.items() if theirs.get(name, value) != value]
