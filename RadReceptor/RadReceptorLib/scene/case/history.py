"""One Undo and Redo for every change to the lesions, whichever tool or module made it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import SimpleITK as sitk

from RadReceptorLib.scene.case.lesions import Lesions, read_entries, write_entries
from RadReceptorLib.scene.nodes import making, segments
from RadReceptorLib.scene.nodes.fingerprint import outline_digest
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.sequences import SequenceName

STEPS_KEPT = 50
NO_OUTLINE = sitk.Image(1, 1, 1, sitk.sitkUInt8)
T = TypeVar("T")


@dataclass
class _Kept:
    """One lesion at one time. Only what is compared makes a step: entries and colours just come back with a lesion."""

    name: str
    kind: str
    digests: dict[SequenceName | None, str]
    outlines: dict[SequenceName | None, sitk.Image] = field(compare=False)
    """None stands for the main outline. Empty ones are left out."""
    record: list[str] = field(compare=False)
    colour: tuple[float, float, float] = field(compare=False)
    entries: tuple[dict[str, bool], dict[str, float]] = field(compare=False)


_Moment = dict[str, _Kept]


@dataclass
class _Step:
    """A change. Those of one gesture, such as a stroke or a drag of the slider, are one."""

    before: _Moment
    after: _Moment
    gesture: object


@dataclass
class _Steps:
    """The changes to one reading."""

    now: _Moment
    placement: object
    """The steps hold outlines where the views showed them, so they end when a transform moves the reading."""
    done: list[_Step] = field(default_factory=list)
    undone: list[_Step] = field(default_factory=list)


@dataclass
class _Histories:
    """The steps of each reading of the current case."""

    by_reading: dict[Node | None, _Steps] = field(default_factory=dict)


class History:
    """Each reading has steps of its own, and they go with the case."""

    def __init__(self, state: State, lesions: Lesions) -> None:
        self._state, self._lesions = state, lesions
        lesions.changing.connect(self.follow_edits)
        lesions.changed.connect(self.follow_edits)

    @property
    def can_undo(self) -> bool:
        """Tell whether the chosen segmentation has a step to take back."""
        return bool(self._steps().done)

    @property
    def can_redo(self) -> bool:
        """Tell whether a step was taken back, with no change since."""
        return bool(self._steps().undone)

    def undo(self) -> str | None:
        """Take back the last change. Return the ID of a lesion that this changed, unless it only removed one."""
        self.follow_edits()
        steps = self._steps()
        if not steps.done:
            raise InputError("There is nothing to undo in this reading.")
        step = steps.done.pop()
        steps.undone.append(step)
        return self._go(steps, step.after, step.before)

    def redo(self) -> str | None:
        """Make the change again that was last taken back, and return as `undo` does."""
        self.follow_edits()
        steps = self._steps()
        if not steps.undone:
            raise InputError("There is nothing to redo in this reading.")
        step = steps.undone.pop()
        steps.done.append(step)
        return self._go(steps, step.before, step.after)

    def follow_edits(self, gesture: object = None) -> None:
        """Make a step of whatever has changed since the last call."""
        node, steps = self._lesions.segmentation, self._steps()
        before, now = steps.now, self._read(steps.now)
        steps.now = now
        if node is None or now == before:
            return
        for lesion_id, kept in now.items():
            former = before.get(lesion_id)
            if former is not None and former.digests.get(None) != kept.digests.get(None):
                making.note_edit(node, lesion_id, *(one.outlines.get(None, NO_OUTLINE) for one in (former, kept)))
                kept.record = making.read_record(node, lesion_id)
        if gesture is not None and steps.done and steps.done[-1].gesture is gesture and not steps.undone:
            before = steps.done.pop().before
        if now != before:
            steps.done = [*steps.done[1 - STEPS_KEPT :], _Step(before, now, gesture)]
        steps.undone = []
        self._state.changed.emit()

    def _steps(self) -> _Steps:
        histories, node = self._state.of_case(_Histories).by_reading, self._lesions.segmentation
        transform = node and node.GetParentTransformNode()
        placement = transform and (transform.GetID(), transform.GetTransformToWorldMTime())
        if node not in histories or histories[node].placement != placement:
            histories[node] = _Steps(self._read({}), placement)
        return histories[node]

    def _read(self, known: _Moment) -> _Moment:
        node, own = self._lesions.segmentation, self._lesions.own_nodes()
        moment = {}
        for lesion_id in self._lesions.ids():
            holders = {None: node} | {name: one for name, one in own.items() if lesion_id in segments.segment_ids(one)}
            read = {sequence: segments.read_outline(holder, lesion_id) for sequence, holder in holders.items()}
            outlines = {sequence: outline for sequence, outline in read.items() if not segments.is_empty(outline)}
            digests = {sequence: outline_digest(outline) for sequence, outline in outlines.items()}
            if lesion_id in known and known[lesion_id].digests == digests:
                outlines = known[lesion_id].outlines  # The steps share what they did not change.
            moment[lesion_id] = _Kept(
                self._lesions.name(lesion_id),
                self._lesions.kind(lesion_id),
                digests,
                outlines,
                making.read_record(node, lesion_id),
                segments.segment(node, lesion_id).GetColor(),
                read_entries(node, lesion_id),
            )
        return moment

    def _go(self, steps: _Steps, source: _Moment, target: _Moment) -> str | None:
        node, now = self._lesions.require(), steps.now
        changed = [lesion_id for lesion_id, kept in target.items() if now.get(lesion_id) != kept]
        with self._lesions.unrecorded():
            for lesion_id in now.keys() - target.keys():
                source[lesion_id] = now[lesion_id]  # It comes back with what was entered since.
                self._lesions.remove(lesion_id)
            for lesion_id in changed:
                self._put(node, lesion_id, target[lesion_id], now.get(lesion_id))
            for index, (lesion_id, kept) in enumerate(target.items()):
                node.GetSegmentation().SetSegmentIndex(lesion_id, index)
                biopsy, clinical = kept.entries
                if lesion_id in now:
                    left, present = source[lesion_id].entries, now[lesion_id].entries
                    biopsy, clinical = _stepped(present[0], left[0], biopsy), _stepped(present[1], left[1], clinical)
                write_entries(node, lesion_id, biopsy, clinical)
        steps.now = self._read(target)
        self._state.changed.emit()
        return next(iter(changed), None)

    def _put(self, node: Node, lesion_id: str, kept: _Kept, present: _Kept | None) -> None:
        if present is None:
            node.GetSegmentation().AddEmptySegment(lesion_id, kept.name, kept.colour)
        segments.segment(node, lesion_id).SetName(kept.name)
        segments.write_tag(node, lesion_id, "Kind", kept.kind)
        making.write_record(node, lesion_id, kept.record)
        digests = present.digests if present else {}
        for sequence in kept.digests.keys() | digests.keys():
            if kept.digests.get(sequence) != digests.get(sequence):
                self._lesions.set_outline(lesion_id, kept.outlines.get(sequence, NO_OUTLINE), sequence)


def _stepped(present: Mapping[str, T], left: Mapping[str, T], reached: Mapping[str, T]) -> dict[str, T]:
    """Change only the entries that a step changed, as merging does, and that the user has not entered anew since."""
    untouched = {name for name in left.keys() | reached.keys() if present.get(name) == left.get(name)}
    kept = {name: value for name, value in present.items() if name not in untouched}
    return kept | {name: value for name, value in reached.items() if name in untouched}
