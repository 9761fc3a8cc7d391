"""Bringing a study into the scene. What is there already stays, but is no longer the case at hand."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import slicer

from RadReceptorLib.background.queue import Job, JobQueue, Request, Steps
from RadReceptorLib.scene.console.images import Images
from RadReceptorLib.scene.console.lesions import Lesions
from RadReceptorLib.scene.console.readings import Readings
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.nodes import volumes
from RadReceptorLib.scene.nodes.origin import Origin, mark, new_origin, origin_of
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node, write_attribute
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName
from RadReceptorLogic.worker.wire import Volume

Masks = Mapping[str, Sequence[Lesion]]
TITLE = "Opening"


class Opening:
    def __init__(self, state: State, images: Images, lesions: Lesions, readings: Readings, jobs: JobQueue) -> None:
        self._state, self._images, self._lesions, self._readings, self._jobs = state, images, lesions, readings, jobs
        self._source: tuple[PathLike, list[Node], list[dict[str, Any]]] | None = None

    def folder(self, folder: PathLike) -> Job[None]:
        """Open a DICOM study, or a folder of files that are named by their sequence."""
        return self._jobs.submit(TITLE, self._folder(folder, None))

    def correct_series(self, numbers: Mapping[SequenceName, Sequence[int]]) -> Job[None]:
        """Load the open DICOM study again, with these of its `series` for each sequence. Outlines are kept."""
        if self.source is None:
            raise InputError("No DICOM study is open. Open its folder first.")
        return self._jobs.submit(TITLE, self._folder(self.source, numbers))

    def files(self, paths: Sequence[PathLike]) -> Job[None]:
        """Open images and masks, told apart by name. Masks alone are added to the case at hand."""
        return self._jobs.submit(TITLE, self._files(paths))

    def phantom(self) -> Job[None]:
        """Generate and open the synthetic demo study."""
        return self._jobs.submit("Generating the phantom", self._phantom())

    def case(self, case: Case, folder: PathLike | None = None) -> Job[None]:
        """Open a case whose frames are `Volume`s."""
        return self._jobs.submit(TITLE, self._add(case, folder=folder))

    @property
    def source(self) -> PathLike | None:
        """The folder that the assigned images came from. It is not saved with the scene."""
        return self._source[0] if self._source and self._source[1] == self._images.nodes() else None

    @property
    def series(self) -> list[dict[str, Any]]:
        """Every series of the open DICOM study, with its `number` and the `sequence` that it is used as."""
        return self._source[2] if self._source and self.source else []

    def forget(self) -> None:
        self._source = None

    def _folder(self, folder: PathLike, numbers: Mapping[SequenceName, Sequence[int]] | None) -> Steps[None]:
        opened = yield Request("opening.folder", path=folder, numbers=numbers)
        if numbers is None:
            yield from self._add(**opened, folder=folder)
            return
        former = self._images.nodes()
        origin = origin_of(former[0]) if former else None
        facts = {name: self._images.fact(name, None) for name in ("Patient", "Clinical", "Biopsy", "Site", "CaseID")}
        yield from self._add(**opened, folder=folder, kept=self._lesions.segmentation, origin=origin)
        for name, value in facts.items() if self._images.sequences() else ():
            self._images.set_fact(name, value)
        for node in former:
            slicer.mrmlScene.RemoveNode(node)

    def _files(self, paths: Sequence[PathLike]) -> Steps[None]:
        opened = yield Request("opening.files", paths=list(paths), at_hand=Case(self._images.series()))
        if opened["case"].series or opened["unnamed"]:
            yield from self._add(**opened, origin=new_origin(is_whole_study=False))
        else:
            self._readings.require_unblinded()
            self._add_lesions(opened["case"].lesions, opened["masks"], self._images.reference())

    def _phantom(self) -> Steps[None]:
        yield from self._add(**(yield Request("opening.phantom")))

    def _add(
        self,
        case: Case,
        masks: Masks | None = None,
        unnamed: Mapping[str, Volume] | None = None,
        series: Sequence[dict[str, Any]] = (),
        folder: PathLike | None = None,
        kept: Node | None = None,
        origin: Origin | None = None,
    ) -> Steps[None]:
        """Add the volumes one at a time, and then, in one go, make them the case at hand."""
        self._readings.require_unblinded()
        self._state.update(guess_images=False, guess_outline=False)
        origin = origin or new_origin(is_whole_study=True)
        added: dict[SequenceName, list[Node]] = {sequence: [] for sequence in SEQUENCES}
        for sequence, one in case.series.items():
            frames: Any = one.frames
            window = volumes.grey_window(frames)
            for index, frame in enumerate(frames):
                node = mark((yield from _add_frame(frame, sequence, one, index, window, case.synthetic)), origin)
                node.SetName(origin.title(node.GetName()))
                added[sequence].append(node)
        others = []
        for name, frame in (unnamed or {}).items():
            node = yield from volumes.add_volume(frame, origin.title(name), volumes.grey_window([frame]))
            others.append(mark(node, origin))
        yield

        for sequence, nodes in added.items():
            self._state.set_nodes(sequence, nodes)
        if kept is None:
            for earlier in volumes.nodes_of("vtkMRMLSegmentationNode"):
                earlier.SetDisplayVisibility(False)
            self._state.store("result", None)
        self._lesions.choose(kept)
        self._source = None if folder is None else (folder, self._images.nodes(), list(series))
        if case.series or others:
            shown = self._images.reference() if case.series else others[0]
            views.show_volume(shown, fit=True)
            self._add_lesions(case.lesions, masks or {}, shown)
        self._state.changed.emit()

    def _add_lesions(self, lesions: tuple[Lesion, ...], candidates: Masks, reference: Node) -> None:
        for name, found in candidates.items():
            self._lesions.create(name, tuple(found), reference).SetDisplayVisibility(False)
        if not lesions:
            return
        self._lesions.switch_to(self._lesions.create("Lesions", lesions, reference))
        for index in range(max(len(lesion.other_readings) for lesion in lesions)):
            read = [
                replace(lesion, outline=lesion.other_readings[index], own_outlines={})
                for lesion in lesions
                if lesion.other_readings[index:]
            ]
            node = self._lesions.create(f"Reader {index + 2}", tuple(read), reference)
            node.SetDisplayVisibility(False)
            self._readings.add(node, f"Reader {index + 2}")
        self._lesions.jump_to(lesions[0].id, zoom=True)


def _add_frame(
    frame: Any, sequence: SequenceName, series: Series, index: int, window: tuple[float, float], synthetic: bool
) -> Steps[Node]:
    labels = {"DCE": series.times_s, "DWI": series.b_values}.get(sequence)
    is_computed = sequence == "ADC" and series.b_values is not None
    name: str = "ADC from DWI" if is_computed else sequence
    if sequence == "DCE":
        name += f" phase {index}" if index or len(series.frames) == 1 else " pre-contrast"
    elif sequence == "DWI":
        name += f" b{labels[index]:g}" if labels else f" {index + 1}"
        window = volumes.grey_window([frame])
    node = yield from volumes.add_volume(frame, f"Phantom {name}" if synthetic else name, window)
    write_attribute(node, f"{sequence}Labels", [labels[index]] if labels else None)
    write_attribute(node, "Synthetic", synthetic or None)
    write_attribute(node, "Computed", is_computed or None)
    return node
