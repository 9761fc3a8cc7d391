"""Where the shipped data files are."""

from pathlib import Path


def resource(*parts: str) -> Path:
    """A path under Resources: inside the package in a wheel, beside it in a checkout or a built extension."""
    package = Path(__file__).resolve().parent
    root = package if (package / "Resources").is_dir() else package.parent
    return root.joinpath("Resources", *parts)
