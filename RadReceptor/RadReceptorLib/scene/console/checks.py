"""Checking outlines: automatic findings, agreement between readings, and their consensus."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from RadReceptorLib.background.queue import Job, JobQueue, Steps, call
from RadReceptorLib.scene.case.lesions import Lesions
from RadReceptorLib.scene.case.readings import Readings
from RadReceptorLib.scene.case.snapshot import Snapshots
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.display.derived import DerivedNodes
from RadReceptorLib.scene.nodes import segments
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node, write_attribute
from RadReceptorLib.signal import Signal
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Making
from RadReceptorLogic.models.prediction.result import Finding
from RadReceptorLogic.worker import tasks

if TYPE_CHECKING:
    from RadReceptorLogic.jobs.checking import ReaderPair

AGREEMENT_COLOURS = {"All readers": (0.34, 0.71, 0.91), "Only some": (0.9, 0.62, 0.0)}


@dataclass
class _Disagreement:
    """The views show where the readings of the case with this digest disagree."""

    digest: str | None = None


class Checks:
    """Findings and comparisons hold only while the outlines that they were made from do."""

    def __init__(
        self, state: State, lesions: Lesions, readings: Readings, snapshots: Snapshots, jobs: JobQueue
    ) -> None:
        self.changed = Signal()
        self._state, self._lesions, self._readings = state, lesions, readings
        self._snapshots, self._jobs = snapshots, jobs
        self._nodes = DerivedNodes()

    def findings(self, lesion_id: str) -> Job[list[Finding]]:
        """What is doubtful about a lesion's outlines; an empty list if nothing is."""
        return self._jobs.submit("Checking the outline", self._findings(lesion_id), supersede=True, quiet=True)

    def _findings(self, lesion_id: str) -> Steps[list[Finding]]:
        case, lesion, _ = yield from self._snapshots.take_lesion(lesion_id)
        if self._readings.blinded:  # A finding must not tell of the other readings.
            case = replace(case, lesions=tuple(replace(one, other_readings=()) for one in case.lesions))
            lesion = next(one for one in case.lesions if one.id == lesion_id)
        return (yield from call(tasks.findings, case, lesion, self._state.settings.minimum_voxels))

    def compare(self, lesion_id: str) -> Job[list["ReaderPair"]]:
        """Dice and surface distances for each pair of readings. The views show where they disagree."""
        return self._jobs.submit("Comparing readings", self._compare(lesion_id))

    def _compare(self, lesion_id: str) -> Steps[list["ReaderPair"]]:
        self._readings.require_unblinded()
        _, _, digest = yield from self._snapshots.take_lesion(lesion_id)
        found = self._readings.by_lesion()[lesion_id]
        names, outlines = [self._readings.title(node) for node, _ in found], [lesion.outline for _, lesion in found]
        pairs, parts = yield from call(tasks.compare, outlines, names)
        self._snapshots.require_unchanged(digest)
        self._state.store("comparison", {"digest": digest, "lesion": lesion_id, "pairs": pairs})
        self.hide_disagreement()
        node = self._nodes.get("vtkMRMLSegmentationNode", "RadReceptor disagreement")
        for (name, colour), part in zip(AGREEMENT_COLOURS.items(), parts, strict=True):
            segments.add_display_segment(node, name, part, colour)
        node.GetDisplayNode().SetVisibility2DOutline(False)
        node.SetDisplayVisibility(True)
        self._nodes.show_key("Outlined by", AGREEMENT_COLOURS, views.slice_nodes())
        self._state.of_case(_Disagreement).digest = digest
        self.changed.emit()
        return pairs

    def comparison(self, lesion_id: str) -> list["ReaderPair"]:
        """The lesion's last comparison, if no reading has changed since."""
        stored = self._state.value("comparison")
        holds = stored and not self._readings.blinded and stored["lesion"] == lesion_id
        return stored["pairs"] if holds and stored["digest"] == self._snapshots.digest() else []

    @property
    def shows_disagreement(self) -> bool:
        return self._state.of_case(_Disagreement).digest is not None

    def hide_disagreement(self) -> None:
        if self.shows_disagreement:
            self._state.of_case(_Disagreement).digest = None
            self._nodes.remove()
            self.changed.emit()

    def drop_stale(self) -> None:
        """Stop showing a disagreement that is no longer true, or that a blinded reader must not see."""
        shown = self._state.of_case(_Disagreement).digest
        if shown is not None and (self._readings.blinded or shown != self._snapshots.digest()):
            self.hide_disagreement()

    def consensus(self, method: str = "majority") -> Job[Node]:
        """Merge the readings of every lesion, by "majority" or "staple", into a new segmentation, and choose it."""
        return self._jobs.submit("Merging readings", self._consensus(method))

    def _consensus(self, method: str) -> Steps[Node]:
        self._readings.require_unblinded()
        _, digest = yield from self._snapshots.take()
        readings = {key: [read.outline for _, read in found] for key, found in self._readings.by_lesion().items()}
        if all(len(outlines) < 2 for outlines in readings.values()):
            raise InputError("A consensus needs two readings of a lesion. Start another reading under Outline.")
        merged = []
        for lesion in map(self._lesions.lesion, readings):
            if len(readings[lesion.id]) > 1:
                outline = yield from call(tasks.consensus_outline, readings[lesion.id], method)
                lesion = replace(lesion, outline=outline, own_outlines={}, making=Making("consensus"))
            merged.append(lesion)
        self._snapshots.require_unchanged(digest)
        node = self._lesions.create(f"Consensus ({method})", tuple(merged))
        write_attribute(node, "Consensus", method)
        self._readings.join(node)
        self._lesions.choose(node)
        return node
