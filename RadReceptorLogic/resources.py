"""Where the shipped data files are."""

from pathlib import Path


def resource(*parts: str) -> Path:
    """A path under Resources: inside the package in a wheel, beside it in a checkout or a built extension."""
    package = Path(__file__).resolve().parent
    root = package if (package / "Resources").is_dir() else package.parent
    return root.joinpath("Resources", *parts)


def shipped(folder: str) -> list[str]:
    """The names of the shipped "Protocols", "Recipes" or "Models"."""
    return sorted(path.stem for path in resource(folder).iterdir() if not path.name.startswith("."))
