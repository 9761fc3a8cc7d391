"""Keeping outlines and entries on disk as the user works, and offering them again if they were never saved."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import SimpleITK as sitk

from RadReceptorLib.background.timers import single_shot_timer
from RadReceptorLib.scene.case import draft_files
from RadReceptorLib.scene.case.draft_files import Draft, DraftContent, DraftLesion, DraftReading, Work
from RadReceptorLib.scene.case.images import FACTS, Images
from RadReceptorLib.scene.case.lesions import Lesions
from RadReceptorLib.scene.case.readings import Readings
from RadReceptorLib.scene.nodes import fingerprint, making, segments, volumes
from RadReceptorLib.scene.nodes.origin import belongs_with
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node, read_attribute, write_attribute
from RadReceptorLib.signal import Signal
from RadReceptorLogic.errors import InputError, describe

DELAY_MS = 1000
READING_ATTRIBUTES = ("Reader", "Repeat", "Case", "Consensus", "Reviews")


@dataclass
class _Drafting:
    """What has been saved, drafted and offered of the current case."""

    name: str = field(default_factory=lambda: uuid.uuid4().hex[:8])
    opened: Work | None = None
    saved: Work | None = None
    lock: ExitStack | None = None
    """While this is held, other running applications leave the draft alone."""
    drafted: DraftContent | None = None
    searched_key: str | None = None
    offered: Draft | None = None
    steps: Iterator[None] | None = None
    discarded: Work | None = None
    was_saved_before_import: bool = True


class Drafts:
    """Writes a draft a second after each change, and removes it once the work is saved or discarded."""

    def __init__(self, state: State, images: Images, lesions: Lesions, readings: Readings, home: Path) -> None:
        self.home = home
        self.failed = Signal()
        self._state, self._images, self._lesions, self._readings = state, images, lesions, readings
        self._timer = single_shot_timer(self._step)
        state.leaving.connect(self._finish)

    @property
    def _case(self) -> _Drafting:
        return self._state.of_case(_Drafting)

    @property
    def has_unsaved_work(self) -> bool:
        """Tell whether any outline or entry differs from what was opened or last saved."""
        return self._is_unsaved(self._work({}))

    def mark_saved(self, as_opened: bool = False) -> None:
        """Take the work as it stands for saved, or for discarded, and remove its draft."""
        case, work = self._case, self._work({})
        if case.saved is None or (as_opened and case.saved == case.opened):
            case.opened = work
        case.saved, case.steps = work, None
        self._remove_own()

    @contextmanager
    def staying_saved(self) -> Iterator[None]:
        """Count what a block does as no work of the user's."""
        was_saved, was_as_opened = not self.has_unsaved_work, self._work({}) == self._case.opened
        yield
        if was_saved:
            self.mark_saved()
        if was_as_opened:
            self._case.opened = self._work({})

    def discard_on_leaving(self) -> None:
        """Keep no draft of the work as it stands, once the case has really been left."""
        self._case.discarded = self._work({})

    def before_import(self) -> None:
        """Draft the work now, since a scene that is added to this one may bring another case."""
        self._case.was_saved_before_import = not self.has_unsaved_work
        self._keep(closed=False)

    def after_import(self) -> None:
        """Take what a scene brought for saved."""
        if self._case.was_saved_before_import:
            self.mark_saved()
        self._case.opened = None  # A scene may hold later work than any draft.

    @property
    def offered(self) -> Draft | None:
        """Return earlier unsaved work on this case or, while there is no case, work that a crash interrupted."""
        return self._case.offered

    def discard_offered(self) -> None:
        """Delete the offered work."""
        if self.offered is not None:
            draft_files.remove_draft(self.offered.folder)
        self._case.offered = self._case.searched_key = None
        self._state.changed.emit()

    def restore(self, draft: Draft) -> None:
        """Put a draft's work on the current case. It replaces the outlines that were opened, unless they are edited."""
        if self._key() != draft.content["key"]:
            raise InputError("The unsaved work was made on other images. Open those, and it is offered again.")
        if not draft.content["blinded"] or self.has_unsaved_work:
            self._readings.require_unblinded()
        work, chosen = draft.content["work"], draft.content["chosen"]
        lesions = [list(map(draft.lesion, reading["lesions"])) for reading in work["readings"]]
        opened = self._state.opened(self._images.origin.key) if self._work({}) == self._case.opened else []
        self._readings.finish()
        self._lesions.switch_to(None)
        for node in opened:
            if node.IsA("vtkMRMLSegmentationNode"):
                volumes.remove_node(node)
        for index, reading in enumerate(work["readings"]):
            node = self._lesions.create(reading["name"], lesions[index])
            node.SetDisplayVisibility(False)
            for stored in reading["lesions"]:
                if "making" in stored:
                    making.write_record(node, stored["id"], stored["making"])
            for name, value in reading["attributes"].items():
                write_attribute(node, name, value)
            if index == chosen:
                self._lesions.switch_to(node)
        for name, value in work["facts"].items():
            self._images.set_fact(name, value)
        for sequence, labels in work["labels"].items():
            with suppress(InputError):  # They were entered for another choice of images.
                self._images.set_labels(sequence, labels)
        self._state.update(blinded=draft.content["blinded"])
        self._readings.keep_blinded()
        self.write_now()
        draft_files.remove_draft(draft.folder)
        self._case.offered = None

    def follow_edits(self) -> None:
        """Bring the draft and the offer up to date soon."""
        if not self._timer.isActive():
            self._timer.start(DELAY_MS if self._case.searched_key is not None else 0)

    def write_now(self, closed: bool = False) -> None:
        """Bring the draft up to date at once."""
        self._case.steps = None
        for _ in self._write(closed):
            pass

    def _finish(self) -> None:
        self._timer.stop()
        if self._case.discarded is not None and self._case.discarded == self._work({}):
            self.mark_saved()
        self._keep(closed=True)
        if self._case.lock is not None:
            self._case.lock.close()

    def _keep(self, closed: bool) -> None:
        try:
            self.write_now(closed)
        except (InputError, OSError) as error:
            self._report(error)

    def _step(self) -> None:
        """Work in short steps, so that the window keeps answering."""
        case = self._case
        case.steps = case.steps or self._update()
        try:
            next(case.steps)
        except StopIteration:
            case.steps = None
        except (InputError, OSError) as error:
            case.steps = None
            self._report(error)
        else:
            self._timer.start(0)

    def _report(self, error: Exception) -> None:
        self.failed.emit(InputError(f"No safety copy of your work could be kept, so save it soon. {describe(error)}"))

    def _update(self) -> Iterator[None]:
        try:
            yield from fingerprint.read_volumes(self._images.leading_frames())
        except InputError:  # A volume has no image yet.
            return
        self._look_for_earlier_work()
        yield from self._write(closed=False)

    def _look_for_earlier_work(self) -> None:
        case, key = self._case, self._key()
        if key != case.searched_key:
            if case.saved is None and self._state.opened(key):  # The user has gone to another case of a saved scene.
                case.saved = self._work({})
            found = draft_files.read_drafts(self.home, key or "*")
            case.searched_key = key
            former = case.offered
            case.offered = next((draft for draft in found if key or not draft.content["closed"]), None)
            if case.offered or former:
                self._state.changed.emit()
        if key and case.offered is not None and case.offered.content["work"] == self._work({}):
            if self.has_unsaved_work:
                self.write_now()
            self.discard_offered()

    def _write(self, closed: bool) -> Iterator[None]:
        outlines: dict[str, sitk.Image] = {}
        case, work = self._case, self._work(outlines)
        if not self._is_unsaved(work):
            if self._images.nodes():  # Deleting the images does not discard the work on them.
                self._remove_own()
            return
        key, identity, nodes = self._key(), self._images.identity, self._segmentations()
        chosen = self._lesions.segmentation
        content = DraftContent(
            key=key,
            case_id=identity.id,
            opened_by=(self._state.value("opened_by") or []) if self._images.origin.key else [],
            closed=closed,
            chosen=nodes.index(chosen) if chosen in nodes else None,
            blinded=self._readings.blinded,
            work=work,
        )
        folder = self.home / f"{key}-{case.name}"
        if content != case.drafted or not folder.is_dir():
            case.lock = case.lock or draft_files.claim(folder)
            yield from draft_files.write_draft(folder, content, outlines)
            case.drafted = content
            self.follow_edits()  # The user may have gone on meanwhile.

    def _remove_own(self) -> None:
        case = self._case
        if case.drafted is not None and case.drafted["key"] == self._key():
            draft_files.remove_draft(self.home / f"{case.drafted['key']}-{case.name}")
            case.drafted = None

    def _key(self) -> str:
        origin, frames = self._images.origin, self._images.leading_frames()
        return origin.key or (fingerprint.case_key(origin.identity.examination, frames) if frames else "")

    def _is_unsaved(self, work: Work) -> bool:
        if not self._images.nodes():
            return False
        if self._case.saved is not None:
            return work != self._case.saved
        is_edited = any(node.GetModifiedSinceRead() for node in self._segmentations())
        lesions = [lesion for reading in work["readings"] for lesion in reading["lesions"]]
        is_entered = any(lesion["biopsy"] or lesion["clinical"] for lesion in lesions)
        return is_edited or is_entered or bool(work["facts"]) or any(one["attributes"] for one in work["readings"])

    def _segmentations(self) -> list[Node]:
        images = self._images.nodes()
        found = [node for node in self._lesions.candidates() if node.IsA("vtkMRMLSegmentationNode")]
        return [node for node in found if belongs_with(node, images)]

    def _work(self, outlines: dict[str, sitk.Image]) -> Work:
        """Describe the work in JSON values, and gather its outlines under their digests."""

        def named(outline: sitk.Image) -> str:
            name = fingerprint.outline_digest(outline)
            outlines[name] = outline
            return name

        def described(node: Node, lesion_id: str) -> DraftLesion:
            lesion = self._lesions.stored(lesion_id, node)
            return DraftLesion(
                id=lesion.id,
                name=lesion.name,
                kind=lesion.kind,
                outline=named(lesion.outline),
                own_outlines={sequence: named(outline) for sequence, outline in lesion.own_outlines.items()},
                biopsy=dict(lesion.biopsy),
                clinical=dict(lesion.clinical),
                making=making.read_record(node, lesion_id),
            )

        readings = [
            DraftReading(
                name=node.GetName() or "",
                attributes={name: value for name in READING_ATTRIBUTES if (value := read_attribute(node, name))},
                lesions=[described(node, lesion_id) for lesion_id in segments.segment_ids(node)],
            )
            for node in self._segmentations()
        ]
        images = self._images
        return Work(
            readings=readings,
            facts={name: value for name in FACTS if (value := images.fact(name, None))},
            labels={sequence: labels for sequence in images.sequences() if (labels := images.labels(sequence))},
        )
