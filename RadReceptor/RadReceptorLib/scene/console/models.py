"""The shipped models and the user's own, and which of them are ticked."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from RadReceptorLib.background.queue import Job, JobQueue, Steps, call
from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.models.prediction.result import ModelEntry
from RadReceptorLogic.worker import tasks

FileStates = dict[str, tuple[int, ...]]


class Models:
    """The list is read again whenever one of the user's model files changes, so that no card outlives its model."""

    def __init__(self, state: State, images: Images, jobs: JobQueue) -> None:
        self._state, self._images, self._jobs = state, images, jobs
        self._listed: list[ModelEntry] = []
        self._listed_as: FileStates | None = None
        self._loading: Job[list[ModelEntry]] | None = None
        self._failed_as: FileStates | None = None

    def load(self) -> Job[list[ModelEntry]]:
        """Read the models, and return those on offer."""
        self._loading = self._jobs.submit("Reading models", self.reading(), quiet=True)
        return self._loading

    def load_if_needed(self) -> None:
        """Read the models, unless the list is true of their files or reading these has just failed."""
        if (self._loading is None or self._loading.done) and self._file_states() not in (
            self._listed_as,
            self._failed_as,
        ):
            self.load()

    def reading(self) -> Steps[list[ModelEntry]]:
        """Bring the list up to date, as a step of any job."""
        if (states := self._file_states()) != self._listed_as:
            try:
                self._listed = yield from call(tasks.list_models, list(states))
            except InputError:
                self._failed_as = states
                raise
            self._listed_as = states
            self._state.changed.emit()
        return self.offered()

    def _file_states(self) -> FileStates:
        """Take each file's size and times, one of which changes whenever its content does."""
        settings = self._state.settings
        ticked_files = [name for name in settings.models or () if Path(name).is_absolute()]
        states: FileStates = dict.fromkeys([*settings.model_files, *ticked_files], ())
        for name in states:
            with suppress(OSError):
                found = Path(name).stat()
                states[name] = (found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        return states

    def were_replaced(self, names: Sequence[str], digests: set[str]) -> bool:
        """Tell whether one of these models' files has changed, or holds a model whose digest is not among these."""
        states, before = self._file_states(), self._listed_as or {}
        listed = {model["name"]: model["digest"] for model in self._listed}
        files = [name for name in names if states.get(name) and name in before]
        return any(states[name] != before[name] or listed[name] not in {"", *digests} for name in files)

    def offered(self) -> list[ModelEntry]:
        """List the models read so far. A shipped one that was fitted on phantoms is offered for phantoms alone."""
        files = self._listed_as or {}
        is_phantom = self._images.synthetic
        return [model for model in self._listed if is_phantom or not model.get("synthetic") or model["name"] in files]

    def ticked(self) -> list[str]:
        """List the names of the models that Predict applies."""
        chosen = self._state.settings.models
        if chosen is None:
            return [model["name"] for model in self.offered() if model.get("default")]
        return [model["name"] for model in self.offered() if model["name"] in chosen]

    def tick(self, names: Sequence[PathLike] | None) -> None:
        """Choose the models to apply, by name or path; None goes back to the default ones."""
        chosen = [str(Path(name).absolute() if Path(name).is_file() else name) for name in names or ()]
        self._state.update(models=None if names is None else chosen)

    def add_file(self, path: PathLike) -> Job[str]:
        """Check a model file, offer it from now on, and tick it."""
        return self._jobs.submit("Reading the model", self.adding(path))

    def adding(self, path: PathLike) -> Steps[str]:
        """Do what `add_file` does, as a step of any job."""
        name = str(Path(path).absolute())
        listed = yield from call(tasks.list_models, [name])
        if problem := listed[-1].get("problem"):
            raise InputError(problem)
        self._state.update(model_files=list(dict.fromkeys([*self._state.settings.model_files, name])))
        yield from self.reading()
        self.tick(list(dict.fromkeys([*self.ticked(), name])))
        return name
