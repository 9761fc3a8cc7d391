"""The shipped models and the user's own, and which of them are ticked."""

from pathlib import Path
from typing import Any

from RadReceptorLib.background.queue import Job, JobQueue, Request, Steps
from RadReceptorLib.scene.console.images import Images
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike


class Models:
    def __init__(self, state: State, images: Images, jobs: JobQueue) -> None:
        self._state, self._images, self._jobs = state, images, jobs
        self._listed: list[dict[str, Any]] = []
        self._listed_files: tuple[str, ...] | None = None

    def load(self) -> Job[list[dict[str, Any]]]:
        """Read the models, and return those on offer."""
        self._listed_files = tuple(self._state.settings.model_files)
        return self._jobs.submit("Reading models", self._load(), quiet=True)

    def _load(self) -> Steps[list[dict[str, Any]]]:
        self._listed = yield Request("predicting.list_models", extra_paths=self._state.settings.model_files)
        self._state.changed.emit()
        return self.offered()

    def load_if_needed(self) -> None:
        if self._listed_files != tuple(self._state.settings.model_files):
            self.load()

    def forget(self) -> None:
        self._listed_files = None

    def offered(self) -> list[dict[str, Any]]:
        """The models read so far. One fitted on phantoms is offered for phantoms alone, unless it is the user's."""
        files = self._state.settings.model_files
        return [m for m in self._listed if self._images.synthetic or not m.get("synthetic") or m["name"] in files]

    def ticked(self) -> list[str]:
        chosen = self._state.settings.models
        return [m["name"] for m in self.offered() if (m.get("default") if chosen is None else m["name"] in chosen)]

    def tick(self, names: list[str] | None) -> None:
        """Choose the models to apply, by name or path; None goes back to the default ones."""
        self._state.update(models=None if names is None else [str(name) for name in names])

    def add_file(self, path: PathLike) -> Job[str]:
        """Check a model file, offer it from now on, and tick it."""
        return self._jobs.submit("Reading the model", self.adding(path))

    def adding(self, path: PathLike) -> Steps[str]:
        name = str(Path(path).absolute())
        files = tuple(dict.fromkeys([*self._state.settings.model_files, name]))
        listed = yield Request("predicting.list_models", extra_paths=files)
        if problem := next(model for model in listed if model["name"] == name).get("problem"):
            raise InputError(problem)
        self._listed, self._listed_files = listed, files
        self._state.update(model_files=files, models=list(dict.fromkeys([*self.ticked(), name])))
        self._state.changed.emit()
        return name
