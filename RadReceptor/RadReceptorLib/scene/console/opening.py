"""Bringing a study into the scene, in place of the one that was opened before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from RadReceptorLib.background.queue import Job, JobQueue, Steps, call
from RadReceptorLib.scene.case.current import CurrentCase
from RadReceptorLib.scene.case.doubts import Doubts
from RadReceptorLib.scene.case.draft_files import Draft, OpeningStep
from RadReceptorLib.scene.case.drafts import Drafts
from RadReceptorLib.scene.case.images import FACTS, Images
from RadReceptorLib.scene.case.lesions import Lesions
from RadReceptorLib.scene.case.readings import Readings
from RadReceptorLib.scene.console.database_study import DatabaseStudy
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.nodes import fingerprint, hierarchy, volumes
from RadReceptorLib.scene.nodes.case_volumes import PreparedVolume, prepare_volumes
from RadReceptorLib.scene.nodes.origin import Origin, mark, shared_origin
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLib.signal import Signal
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import case_of
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.reading.survey import ListedSeries, Survey
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName
from RadReceptorLogic.worker import tasks
from RadReceptorLogic.worker.wire import with_volumes

TITLE = "Opening"


@dataclass
class _Listing:
    """The series of the DICOM study that the current case was opened from."""

    series: Sequence[ListedSeries] = ()
    folder: PathLike = ""


class Opening:
    """The current case stays as it is until the next has been read whole."""

    def __init__(
        self,
        state: State,
        images: Images,
        lesions: Lesions,
        readings: Readings,
        current: CurrentCase,
        drafts: Drafts,
        doubts: Doubts,
        jobs: JobQueue,
    ) -> None:
        self.noted = Signal()
        """Opening passed something over, and says so in this text."""
        self._state, self._images, self._lesions, self._readings = state, images, lesions, readings
        self._current, self._drafts, self._jobs = current, drafts, jobs
        self._doubts = doubts
        self.database = DatabaseStudy(state, images, lesions, doubts)

    def folder(self, folder: PathLike) -> Job[None]:
        """Open a DICOM study, or a folder of files that are named by their sequence."""
        return self._jobs.submit(TITLE, self._open(call(tasks.survey_case, folder), folder))

    def files(self, paths: Sequence[PathLike], add: bool = False) -> Job[None]:
        """Open images and masks, told apart by name. Masks alone, or anything with `add`, join the current case."""
        return self._jobs.submit(TITLE, self._files(list(paths), add))

    def sequences_in(self, paths: Sequence[PathLike]) -> Job[list[SequenceName | None]]:
        """Tell which sequences some files hold. None stands for images whose names do not tell."""
        return self._jobs.submit("Looking at the files", call(tasks.selected_sequences, list(paths)))

    def phantom(self) -> Job[None]:
        """Generate and open the synthetic demo study."""
        return self._jobs.submit(TITLE, self._open(call(tasks.survey_phantom)))

    def case(self, case: Case | Survey) -> Job[None]:
        """Open a case that `open_case` has read, or that was made in Python."""
        return self._jobs.submit(TITLE, self._show(with_volumes(case if isinstance(case, Survey) else Survey(case))))

    def loaded(self, images: Sequence[Node]) -> Job[None]:
        """Turn to the case of images that are in the scene. A study from the DICOM database is opened whole."""
        return self._jobs.submit(TITLE, self._loaded(list(images)))

    def correct_series(self, numbers: Mapping[SequenceName, Sequence[int]]) -> Job[None]:
        """Load the open DICOM study again, with these of its `series` for each sequence. Outlines are kept."""
        if not self.series:
            raise InputError("No DICOM study is open. Open its folder first.")
        steps = self.database.read(numbers=numbers) if self.database.series else self._correct(numbers)
        return self._jobs.submit(TITLE, steps)

    def unsaved_work(self) -> Job[None]:
        """Restore the work that `drafts.offered` holds, opening its case first if none is open."""
        if self._drafts.offered is None:
            raise InputError("There is no unsaved work on this case.")
        return self._jobs.submit(TITLE, self._restore(self._drafts.offered))

    @property
    def is_busy(self) -> bool:
        """Tell whether the current case is about to change."""
        return any(job.title == TITLE for job in self._jobs.jobs)

    @property
    def source(self) -> str | None:
        """Return the folder that the current case was opened from."""
        return self._images.origin.identity.folder or None

    @property
    def series(self) -> list[ListedSeries]:
        """List every series of the open DICOM study, with its `number` and the `sequence` that it is used as."""
        return list(self._state.of_case(_Listing).series or self.database.series)

    def _loaded(self, images: list[Node]) -> Steps[None]:
        self._readings.require_unblinded()
        cases = [nodes for nodes in self._current.in_scene() if set(nodes) & set(images)]
        if not images or len(cases) > 1:
            raise InputError("A case needs the images of one examination. Load them, or choose one study's.")
        if not set(case := cases[0] if cases else images) & set(self._images.nodes()):
            self._current.switch_to(case)
        if self.database.is_incomplete:
            yield from self.database.read(whole=True)
        if sequences := self._images.sequences():
            self._lesions.show(sequences[0], fit=True)

    def _open(self, reading: Steps[Survey], folder: PathLike = "") -> Steps[None]:
        self._readings.require_unblinded()
        yield from self._show((yield from reading), folder)

    def _show(self, survey: Survey, folder: PathLike = "") -> Steps[None]:
        case = survey.case
        leading = fingerprint.volumes_of(case.series[case.lead]) if case.series else list(survey.unnamed.values())
        if not (leading or survey.series):
            raise InputError(" ".join(map(str, survey.doubts)) or "The case has no image. Give at least one sequence.")
        yield from fingerprint.read_volumes(leading)
        origin = Origin(fingerprint.case_key(case.identity.examination, leading), case.identity)
        prepared = yield from prepare_volumes(survey)
        survey = replace(survey, case=replace(case, lesions=tuple(_with_entries(case, one) for one in case.lesions)))
        self._readings.require_unblinded()
        self._current.close()
        self._state.store("opened", origin.key)
        added = self._add_volumes(prepared, origin)
        listing = self._state.of_case(_Listing)
        listing.series, listing.folder = survey.series, case.identity.folder or Path(folder).absolute()
        if source := folder or case.identity.folder:
            self._state.store("opened_by", [OpeningStep(folder=str(Path(source).absolute()))])
        if added:
            shown = self._images.reference() if case.series else added[0]
            views.show_volume(shown, fit=True)
            self._add_masks(survey, shown)
        self._tell(survey)
        self._drafts.mark_saved()
        self._state.changed.emit()

    def _files(self, paths: list[PathLike], add: bool) -> Steps[None]:
        self._readings.require_unblinded()
        whole_paths = [str(Path(path).absolute()) for path in paths]
        holds_images = bool((yield from call(tasks.selected_sequences, paths)))
        if not holds_images:
            self._images.require()
        elif not (add and self._images.nodes()):
            yield from self._open(call(tasks.survey_case, files=paths))
            self._state.store("opened_by", [OpeningStep(files=whole_paths)])
            return
        survey = yield from call(
            tasks.survey_addition,
            paths,
            Case(self._images.series(), identity=self._images.origin.identity, synthetic=self._images.synthetic),
        )
        prepared = yield from prepare_volumes(survey)
        was_saved = not self._drafts.has_unsaved_work
        self._add_volumes(prepared, self._images.origin)
        self._add_masks(survey, self._images.reference())
        self._tell(survey, add=True)
        if holds_images:
            self._remember(OpeningStep(added=whole_paths))
        if was_saved:
            self._drafts.mark_saved(as_opened=True)

    def _correct(self, numbers: Mapping[SequenceName, Sequence[int]]) -> Steps[None]:
        key = self._state.value("opened")
        former = [node for node in self._state.opened(key) if node in volumes.image_nodes()]
        survey = yield from call(tasks.survey_case, self._state.of_case(_Listing).folder, series=numbers)
        if not survey.case.series:
            raise InputError("No series is chosen. Choose at least one.")
        origin = shared_origin(former) if former else Origin(key, survey.case.identity)
        if survey.case.identity.examination != origin.identity.examination:
            raise InputError("The study's folder holds another examination now. Open it as a new case.")
        prepared = yield from prepare_volumes(survey)
        facts = {name: self._images.fact(name, None) for name in FACTS}
        for node in former:
            volumes.remove_node(node)
        self._add_volumes(prepared, origin)
        for name, value in facts.items():
            self._images.set_fact(name, value)
        self._state.of_case(_Listing).series = survey.series
        self._doubts.take_over(survey.doubts)
        self._remember(OpeningStep(series={name: list(chosen) for name, chosen in numbers.items()}))
        views.show_volume(self._images.reference(), fit=True)

    def _remember(self, step: OpeningStep) -> None:
        self._state.store("opened_by", [*(self._state.value("opened_by") or ()), step])

    def _restore(self, draft: Draft) -> Steps[None]:
        """Open the images as they were when the draft was written, as far as they are not open yet."""
        steps = draft.content["opened_by"]
        if self._images.nodes():
            done = self._state.value("opened_by") or []
            steps = [step for step in steps[1:] if step not in done] if self._current.is_opened else []
        elif not steps:
            raise InputError("Load the images that the work was made on, and it is offered again.")
        was_saved = not self._drafts.has_unsaved_work
        for step in steps:
            if "folder" in step:
                yield from self._open(call(tasks.survey_case, step["folder"]), step["folder"])
            elif "series" in step:
                yield from self._correct(step["series"])
            else:
                yield from self._files([*step.get("files", ()), *step.get("added", ())], add="added" in step)
        if steps and was_saved:
            self._drafts.mark_saved(as_opened=True)
        self._drafts.restore(draft)

    def _tell(self, survey: Survey, add: bool = False) -> None:
        """Put the survey's doubts to the user, and say what it passed over."""
        self._doubts.take_over(survey.doubts, add)
        if survey.notes:
            self.noted.emit(" ".join(survey.notes))

    def _add_volumes(self, prepared: list[PreparedVolume], origin: Origin) -> list[Node]:
        beside = next(iter(self._images.nodes()), None)
        added = [(one.sequence, one.add_to_scene()) for one in prepared]
        study = hierarchy.study_item(origin.identity) if added and beside is None else 0
        for _, node in added:
            if study:
                hierarchy.file_in(node, study)
            else:
                hierarchy.file_under(node, beside)
            mark(node, origin)
            self._state.add_opened(origin.key, node)
        for sequence in SEQUENCES:
            if nodes := [node for name, node in added if name == sequence]:
                self._state.update(guess_images=False)
                self._state.set_nodes(sequence, nodes)
        return [node for _, node in added]

    def _add_masks(self, survey: Survey, reference: Node) -> None:
        for name, found in survey.masks.items():
            self._lesions.create(name, found, reference).SetDisplayVisibility(False)
        lesions = survey.case.lesions
        if not lesions:
            return
        self._lesions.switch_to(self._lesions.create("Lesions", lesions, reference))
        for index in range(max(len(lesion.other_readings) for lesion in lesions)):
            read = [
                replace(lesion, outline=lesion.other_readings[index], own_outlines={})
                for lesion in lesions
                if index < len(lesion.other_readings)
            ]
            node = self._lesions.create(f"Reader {index + 2}", read, reference)
            node.SetDisplayVisibility(False)
            self._readings.add(node, f"Reader {index + 2}")
        self._lesions.jump_to(lesions[0].id, zoom=True)


def _with_entries(case: Case, lesion: Lesion) -> Lesion:
    """Give a lesion the entries that were made for the whole case."""
    narrowed = case_of(case, lesion)
    return replace(lesion, biopsy=narrowed.biopsy, clinical=narrowed.clinical)
