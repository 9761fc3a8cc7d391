"""Keeping the current case true of what the user loads, deletes and shows in Slicer."""

from dataclasses import dataclass, field

import slicer

from RadReceptorLib.background.queue import JobQueue
from RadReceptorLib.scene.case.doubts import Doubts
from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.case.lesions import Lesions
from RadReceptorLib.scene.case.readings import Readings
from RadReceptorLib.scene.console.database_study import is_only_offered
from RadReceptorLib.scene.console.opening import TITLE, Opening
from RadReceptorLib.scene.nodes import frames, hierarchy, volumes
from RadReceptorLib.scene.nodes.origin import belongs_with, is_bound, place_of
from RadReceptorLib.scene.nodes.state import HIDDEN, State
from RadReceptorLib.scene.nodes.volumes import Node


@dataclass
class _Seen:
    """The images that were assigned at the last look, and the outlines that did not go with the shown ones."""

    images: list[Node] = field(default_factory=list)
    misplaced: list[Node] = field(default_factory=list)


class LoadedData:
    """The logic calls `follow` after every change to the scene."""

    def __init__(
        self,
        state: State,
        images: Images,
        lesions: Lesions,
        readings: Readings,
        doubts: Doubts,
        opening: Opening,
        jobs: JobQueue,
    ) -> None:
        self._state, self._images, self._lesions, self._readings = state, images, lesions, readings
        self._doubts, self._opening, self._jobs = doubts, opening, jobs

    def guess(self) -> None:
        """Give up the assignment that was made by hand, and have the loaded volumes assigned anew."""
        self._opening.database.forget()
        self._images.guess()

    def follow(self, can_compute: bool) -> None:
        """Assign what is new, let go of what is gone, and keep each case's outlines off other images."""
        self._leave_deleted_case()
        if self._state.settings.guess_images:
            self._images.guess()
        self._pass_over_outlines()
        self._lesions.follow_images()
        self._turn_new_series()
        self._follow_views()
        if can_compute and not self._opening.is_busy:
            if reading := self._opening.database.start_reading():
                self._jobs.submit(TITLE, reading).finished.connect(self._state.changed.emit)
            elif check := self._doubts.start_check():
                self._jobs.submit("Checking the phases", check, quiet=True)

    def _leave_deleted_case(self) -> None:
        """Once a case's images are all deleted, whatever is loaded next is a new case."""
        seen = self._state.of_case(_Seen).images
        is_deleted = seen and not self._images.nodes() and not any(map(slicer.mrmlScene.IsNodePresent, seen))
        if is_deleted and not self._opening.is_busy:
            self._state.leave_case()
            self._state.update(guess_images=True, guess_outline=True)
            hierarchy.remove_empty_items()

    def _pass_over_outlines(self) -> None:
        """A lone segmentation is taken unasked. One that marks tissue, or came with other images, does not count."""
        images = self._images.nodes()
        if not (images and self._state.settings.guess_outline):
            return
        found = [node for node in self._lesions.candidates() if not is_bound(node) or belongs_with(node, images)]
        places = {None, *map(place_of, images)}
        fit = [
            node
            for node in found
            if not is_only_offered(node) and (is_bound(node) or len(places) == 1 or place_of(node) in places)
        ]
        if fit != found:
            self._lesions.choose(fit[0] if len(fit) == 1 and fit[0].IsA("vtkMRMLSegmentationNode") else None)

    def _turn_new_series(self) -> None:
        """Slicer opens a Sequence or MultiVolume on its first frame, where no lesion enhances."""
        seen = self._state.of_case(_Seen)
        if self._images.pictures("DCE"):
            usual = self._images.usual_picture("DCE")
            if usual.frame and usual.node not in seen.images and frames.selected(usual.node) == 0:
                frames.turn_to(usual.node, usual.frame)
        seen.images = self._images.nodes()

    def _follow_views(self) -> None:
        """Hide outlines that come to lie over another case's images, and show them again over their own.

        Each is hidden once, so that the user may still lay an earlier visit's outline over a later one on purpose.
        """
        seen, images = self._state.of_case(_Seen), self._images
        if not images.nodes():
            return
        in_use = [*self._chosen(), *self._readings.group()]
        segmentations = [node for node in volumes.nodes_of("vtkMRMLSegmentationNode") if node.GetDisplayNode()]
        hidden = self._state.nodes(HIDDEN)
        if images.is_shown:
            misplaced = [node for node in segmentations if node not in in_use and images.is_of_another_case(node)]
            for node in hidden:
                if node not in misplaced:
                    node.SetDisplayVisibility(not self._readings.blinded or node in self._chosen())
            hidden = [node for node in hidden if node in misplaced]
        else:
            misplaced = [node for node in segmentations if node in in_use or belongs_with(node, images.nodes())]
        drawn = [node for node in misplaced if node not in seen.misplaced and node.GetDisplayVisibility()]
        seen.misplaced = misplaced
        self._state.set_nodes(HIDDEN, list(dict.fromkeys(hidden + drawn)))
        for node in drawn:
            node.SetDisplayVisibility(False)

    def _chosen(self) -> list[Node]:
        return list(filter(None, [self._lesions.segmentation, *self._lesions.own_nodes().values()]))
