"""Keeping earlier results, and the user's own files, from being overwritten by a slip of the hand."""

from pathlib import Path

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.models.model import load_model

STUDY_FILES = ("model.json", "report.html", "summary.json")


def check_model_file(path: PathLike, replace: bool) -> None:
    if not Path(path).exists():
        return
    try:
        load_model(Path(path))
    except InputError:
        raise InputError("The output exists and is not a model file. Give a new file name ending in .json.") from None
    if not replace:
        raise InputError("A model already has that name. Choose another name, or give --replace.")


def check_study_folder(folder: Path, replace: bool) -> None:
    if folder.is_file():
        raise InputError("The output must be a folder, but is a file. Choose another name.")
    if not replace and (found := [name for name in STUDY_FILES if (folder / name).exists()]):
        raise InputError(f"The output folder already has a {found[0]}. Choose another folder, or give --replace.")
