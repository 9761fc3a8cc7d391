"""The shipped data files, and the user's own files in their place. Slicer's process imports this file."""

import os
from pathlib import Path
from typing import Literal

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike

Folder = Literal["Models", "Protocols", "Recipes"]


def resource(*parts: str) -> Path:
    """A path under Resources: inside the package in a wheel, beside it in a checkout or a built extension."""
    package = Path(__file__).resolve().parent
    root = package if (package / "Resources").is_dir() else package.parent
    return root.joinpath("Resources", *parts)


def shipped(folder: Folder) -> dict[str, Path]:
    """The shipped files of one kind by their names, in alphabetical order."""
    return dict(sorted((path.stem, path) for path in resource(folder).glob("[!.]*")))


def read_resource(folder: Folder, name_or_path: PathLike, largest_kb: int) -> bytes:
    """The content of a shipped file given by its name, or of any file given by its path."""
    noun, files = folder.lower().removesuffix("s"), shipped(folder)
    path = files.get(name_or_path.lower(), name_or_path) if isinstance(name_or_path, str) else name_or_path
    if not isinstance(path, str | os.PathLike) or not os.path.isfile(path):  # noqa: PTH113  Path raises on a long name.
        raise InputError(f"There is no such {noun}. Give a {noun} file, or one of: {', '.join(files)}.")
    if Path(path).stat().st_size > largest_kb * 1000:
        limit = f"{largest_kb // 1000} MB" if largest_kb >= 1000 else f"{largest_kb} kB"
        raise InputError(f"The {noun} file is over {limit}. Check that it is a {noun}, or make it smaller.")
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"The {noun} file cannot be read: {error.strerror}. Check its folder and rights.") from None
