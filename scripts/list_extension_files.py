"""Rewrite the file lists in the CMakeLists.txt files from the tree. Slicer ships only what they list."""

import re
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def rewrite(folder: Path, keyword: str, files: Iterable[Path]) -> None:
    names = sorted(file.relative_to(folder).as_posix() for file in files if file.is_file())
    listed = f"  {keyword}\n" + "".join(f"    {name}\n" for name in names)
    lists = folder / "CMakeLists.txt"
    lists.write_text(re.sub(rf"  {keyword}\n(    \S+\n)*", listed, lists.read_text()))


if __name__ == "__main__":
    rewrite(ROOT, "SCRIPTS", (ROOT / "RadReceptorLogic").rglob("*.py"))
    rewrite(ROOT, "RESOURCES", (ROOT / "Resources").rglob("*"))
    module = ROOT / "RadReceptor"
    rewrite(module, "SCRIPTS", (file for file in module.rglob("*.py") if file.parent.name != "viewer"))
