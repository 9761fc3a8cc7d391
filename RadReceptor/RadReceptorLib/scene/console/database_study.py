"""Assigning a study that Slicer loaded from its DICOM database, by the rules of Open study.

The worker reads the study's files as it reads a folder. Loaded nodes that hold exactly a sequence's images are
assigned to it. Where Slicer loaded the same series otherwise, the worker's images are added beside the user's.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import qt
import slicer

from RadReceptorLib.background.queue import Steps, Wait, call
from RadReceptorLib.scene.case.doubts import Doubts
from RadReceptorLib.scene.case.images import FACTS, Images
from RadReceptorLib.scene.case.lesions import Lesions
from RadReceptorLib.scene.nodes import database, frames, hierarchy, segments, volumes
from RadReceptorLib.scene.nodes.case_volumes import PreparedVolume, frame_attributes, is_computed, prepare_volumes
from RadReceptorLib.scene.nodes.fingerprint import volumes_of
from RadReceptorLib.scene.nodes.matching import nodes_holding
from RadReceptorLib.scene.nodes.origin import is_bound, mark, origin_of, shared_origin
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node, read_attribute, write_attribute
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Series
from RadReceptorLogic.imaging.reading.names import names_a_lesion
from RadReceptorLogic.imaging.reading.survey import ListedSeries, Survey
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName, by_rank
from RadReceptorLogic.worker import tasks

LOADING_PAUSE_MS = 100


@dataclass
class _Read:
    """What came of reading the current case's study, and the nodes that were in the scene then."""

    nodes: set[Node] = field(default_factory=set)
    series: Sequence[ListedSeries] = ()
    remarks: list[str] = field(default_factory=list)
    is_whole: bool = False
    held: list[Node] = field(default_factory=list)
    """These nodes hold the study's sequences."""


class DatabaseStudy:
    """The user's nodes are only ever labelled. Their voxels, names and places in the hierarchy stay as they are."""

    def __init__(self, state: State, images: Images, lesions: Lesions, doubts: Doubts) -> None:
        self._state, self._images, self._lesions, self._doubts = state, images, lesions, doubts

    @property
    def uid(self) -> str:
        """Return the current case's study instance UID if it was loaded from the database, or else ""."""
        origin = shared_origin(self._images.nodes() or self._images.candidates())
        return origin.identity.examination if not origin.key and database.holds(origin.identity.examination) else ""

    @property
    def series(self) -> Sequence[ListedSeries]:
        """List the study's series, loaded or not."""
        return self._state.of_case(_Read).series

    @property
    def remarks(self) -> list[str]:
        """Say which sequences are not loaded, which had to be read again, and what was passed over."""
        return self._state.of_case(_Read).remarks

    @property
    def is_incomplete(self) -> bool:
        """Tell whether the database has more of the case than is assigned, or has it in a better form."""
        is_misloaded = any(read_attribute(node, "Misloaded") for node in self._images.nodes())
        read = self._state.of_case(_Read)
        is_whole = read.is_whole and all(map(slicer.mrmlScene.IsNodePresent, read.held))
        return bool(self.uid) and (is_misloaded or not is_whole)

    def start_reading(self) -> Steps[None] | None:
        """Return the steps that read the study, once for each time that more of it has been loaded."""
        read = self._state.of_case(_Read)
        if not self.uid or read.nodes.issuperset(loaded := self._loaded()):
            return None
        read.nodes = set(loaded)
        return self.read()

    def forget(self) -> None:
        """Have the study read again."""
        self._state.of_case(_Read).nodes = set()

    def read(self, whole: bool = False, numbers: Mapping[SequenceName, Sequence[int]] | None = None) -> Steps[None]:
        """Read the study. With `whole` or a choice of series, what is not loaded is added too."""
        while qt.QApplication.activeModalWidget() is not None:  # Slicer shows its progress for as long as it loads.
            yield Wait(LOADING_PAUSE_MS, "Waiting for Slicer")
        uid, read = self.uid, self._state.of_case(_Read)
        if not uid:
            return
        read.nodes = set(self._loaded())
        if not (files := database.files_of(uid)):
            raise InputError("The study's files are no longer where Slicer's DICOM database has them. Import it again.")
        survey = yield from call(tasks.survey_case, files=files, series=numbers)
        if numbers is not None and not survey.case.series:
            raise InputError("No series is chosen. Choose at least one.")
        nodes = sorted(self._images.candidates(), key=lambda node: node not in self._images.nodes())
        held: dict[SequenceName, list[Node]] = {}
        for name, series in survey.case.series.items():
            held[name] = yield from nodes_holding(volumes_of(series), nodes)

        is_asked = whole or numbers is not None
        sources = database.series_in(nodes, uid)
        lacking = _lacking(survey.case, held, None if is_asked else set().union(*sources.values()))
        may_assign = is_asked or self._state.settings.guess_images
        prepared = yield from prepare_volumes(Survey(replace(survey.case, series=lacking if may_assign else {})))
        if self.uid != uid or not all(map(slicer.mrmlScene.IsNodePresent, nodes)):
            return self.forget()

        for name, series in survey.case.series.items():
            _label(name, series, held[name], overwrite=numbers is not None)
        if "DCE" in held and not held["DCE"]:
            _mark_misloaded(survey.case.series["DCE"], sources)
        read.series = survey.series
        read.remarks = [*_remarks(survey.case, held, lacking, sources), *survey.notes] if may_assign else []
        read.is_whole = all(held[name] or (may_assign and name in lacking) for name in held)
        if is_asked or (may_assign and self._state.settings.guess_images):
            self._assign(survey, held, prepared, nodes)
            self._state.update(guess_images=numbers is None)
        read.held = [node for holding in held.values() for node in holding]
        self._take_lesions(survey, whole)
        read.nodes |= {node for node in self._loaded() if read_attribute(node, "Added")}
        self._state.changed.emit()

    def _loaded(self) -> list[Node]:
        return [*self._images.candidates(), *self._segmentations()]

    def _segmentations(self) -> list[Node]:
        """List the study's own segmentations that are loaded."""
        uid = self.uid
        found = [node for node in self._lesions.candidates() if database.instance_uids(node)]
        own = [node for node in found if origin_of(node).identity.examination == uid]
        return [node for node in own if node.IsA("vtkMRMLSegmentationNode")]

    def _assign(
        self, survey: Survey, held: dict[SequenceName, list[Node]], prepared: list[PreparedVolume], nodes: list[Node]
    ) -> None:
        before, origin = self._images.nodes(), shared_origin(nodes)
        facts = {name: self._images.fact(name, None) for name in FACTS}
        for volume in prepared:
            node = volume.add_to_scene()
            mark(node, origin)
            write_attribute(node, "Added", True)
            hierarchy.file_under(node, nodes[0])
            if volume.sequence is not None:
                held[volume.sequence].append(node)
        for name in SEQUENCES:
            self._state.set_nodes(name, held.get(name, []))
        for node in nodes:
            if read_attribute(node, "Added") and node not in self._images.nodes():
                volumes.remove_node(node)
        self._doubts.take_over(survey.doubts)
        if self._images.nodes() not in ([], before):
            for fact, value in facts.items():
                self._images.set_fact(fact, value)
            if self._images.is_shown:
                self._images.show(self._images.usual_picture(), fit=not before)

    def _take_lesions(self, survey: Survey, whole: bool) -> None:
        """Take the study's lesions, unless outlines are chosen. Of a segmentation that holds more, they are copied."""
        lesions, settings = self._lesions, self._state.settings
        if lesions.segmentation is not None or settings.blinded or not self._images.nodes():
            return
        self._state.update(guess_outline=True)
        loaded = [_lesion_segments(node) for node in self._segmentations()]
        has_own = any(map(all, loaded)) or any(map(is_bound, lesions.candidates()))
        if survey.case.lesions and not has_own and (whole or any(map(any, loaded))):
            lesions.switch_to(lesions.create("Lesions", survey.case.lesions))


def is_only_offered(segmentation: Node) -> bool:
    """Tell a study's own segmentation that marks more than lesions, as those of breast or gland do."""
    is_from_dicom = segmentation.IsA("vtkMRMLSegmentationNode") and database.instance_uids(segmentation)
    return bool(is_from_dicom) and not is_bound(segmentation) and not all(_lesion_segments(segmentation))


def _lesion_segments(node: Node) -> list[bool]:
    return [names_a_lesion(segments.segment(node, one).GetName() or "") for one in segments.segment_ids(node)]


def _lacking(
    case: Case, held: Mapping[SequenceName, list[Node]], loaded: set[str] | None
) -> dict[SequenceName, Series]:
    """Return the sequences to add: those that no node holds, though all their series are `loaded`. None is all."""
    lacking: dict[SequenceName, Series] = {}
    for name in by_rank(case.series):
        series = case.series[name]
        if is_computed(name, series):
            is_wanted = bool(held.get("DWI")) or "DWI" in lacking
        else:
            is_wanted = loaded is None or loaded.issuperset(series.series_uids)
        if is_wanted and not held[name]:
            lacking[name] = series
    return lacking


def _label(sequence: SequenceName, series: Series, nodes: list[Node], overwrite: bool) -> None:
    """Write the times, b-values and UIDs of their frames onto nodes. Those that the user has entered stay."""
    first = 0
    for node in nodes:
        own = slice(first, first := first + frames.count(node))
        write_attribute(node, "Misloaded", None)
        is_entered = not overwrite and read_attribute(node, f"{sequence}Labels")
        for name, value in frame_attributes(sequence, series, own).items():
            if not (is_entered and name in (f"{sequence}Labels", "TimesNote")):
                write_attribute(node, name, value or None)


def _mark_misloaded(dce: Series, sources: Mapping[Node, set[str]]) -> None:
    """Mark the nodes that hold all of the phases' series between them, and yet not the phases."""
    own = {node: uids for node, uids in sources.items() if uids.intersection(dce.series_uids)}
    if set().union(*own.values()).issuperset(dce.series_uids):
        for node in own:
            write_attribute(node, "Misloaded", True)


def _remarks(
    case: Case,
    held: Mapping[SequenceName, list[Node]],
    lacking: Mapping[SequenceName, Series],
    sources: Mapping[Node, set[str]],
) -> list[str]:
    loaded = set().union(*sources.values())
    scanned = [name for name in by_rank(case.series) if not is_computed(name, case.series[name])]
    missing = [name for name in scanned if not held[name] and name not in lacking]
    read_again = [
        name
        for name in scanned
        if name not in missing
        and loaded.issuperset(case.series[name].series_uids)
        and (name in lacking or read_attribute(held[name][0], "Added"))
    ]
    remarks = []
    if missing:
        remarks.append(f"Not loaded, or only in part: {', '.join(missing)}.")
    if read_again:
        remarks.append(
            f"Read again from the study's files: {', '.join(read_again)}. "
            "The loaded volumes have other frames or values, and stay as they are."
        )
    return remarks
