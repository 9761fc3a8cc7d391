"""Try each way of installing RadReceptor in fresh environments, and run the main job there. It needs the network.

python scripts/check_installation.py pip PYTHON...    a wheel and a git URL, with each of these Pythons
python scripts/check_installation.py slicer PYTHON    the private folder, from what Slicer bundles; Python 3.12, Linux
python scripts/check_installation.py wheels           whether the dependencies resolve to wheels on every system
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUNDLES = {
    "5.10": ["numpy==2.0.2", "scipy==1.13.1", "SimpleITK==2.5.2", "pydicom==2.4.4"],
    "5.12": ["numpy==2.4.6", "scipy==1.17.1", "SimpleITK==2.5.5", "pydicom==3.0.2"],
}
SCENE_AND_QT = ["slicer-core==5.12.4.0", "vtk==9.6.0", "PySide6-Essentials", "shiboken6"]
PLATFORMS = {
    "Windows": ["win_amd64"],
    "macOS, Apple silicon": ["macosx_14_0_arm64"],
    "macOS, Intel": ["macosx_14_0_x86_64"],
    "Linux": [f"manylinux_2_{minor}_x86_64" for minor in range(28, 16, -1)] + ["manylinux2014_x86_64"],
}


def run(*command: Any, **options: Any) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def environment(python: str, folder: Path, *packages: Any) -> Path:
    run(python, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", *packages)
    return folder / "bin"


def check_pip(folder: Path, *pythons: str) -> None:
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT)
    sources = {"wheel": next(folder.glob("*.whl")), "git URL": f"git+{ROOT.as_uri()}"}
    for python in pythons:
        for name, source in sources.items():
            with tempfile.TemporaryDirectory() as place:
                command = environment(python, Path(place, "env"), source) / "radreceptor"
                run(command, "phantom", "--compact", "--out", "case", cwd=place)
                (lesion,) = json.loads(run(command, "predict", "--study", "case", "--json", cwd=place))["lesions"]
                count = sum(one["status"] != "withheld" for one in lesion["predictions"])
                print(f"{run(python, '-V').strip()}, {name}: {count} predictions by {lesion['engines'][0]}")


def check_slicer(folder: Path, python: str) -> None:
    for version, bundled in BUNDLES.items():
        tools = environment(python, folder / version, *bundled)
        run(tools / "pip", "install", "--quiet", "--no-deps", *SCENE_AND_QT)
        (tools / "PythonSlicer").symlink_to("python")
        before = run(tools / "pip", "freeze")
        variables = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}", "XDG_DATA_HOME": str(folder / version)}
        host = ROOT / "Testing/extension/desktop_host.py"
        run(tools / "python", host, ROOT / "RadReceptor", "--install", env=variables)
        if run(tools / "pip", "freeze") != before:
            sys.exit("The installation changed Slicer's own packages.")
        size = sum(file.stat().st_size for file in (folder / version / "RadReceptor").rglob("*"))
        print(f"From Slicer {version}'s packages: installed {size / 1e6:.0f} MB, and passed the self-test")


def check_wheels(folder: Path) -> None:
    for system, tags in PLATFORMS.items():
        for python in ("3.11", "3.12", "3.13"):
            options = ["--only-binary=:all:", f"--python-version={python}", *(f"--platform={tag}" for tag in tags)]
            options += ["--dry-run", "--quiet", "--report=-", f"--target={folder}"]
            report = run(sys.executable, "-m", "pip", "install", *options, "-r", ROOT / "Resources/requirements.txt")
            found = {one["metadata"]["name"]: one["metadata"]["version"] for one in json.loads(report)["install"]}
            print(f"{system}, Python {python}: {len(found)} wheels, numba {found['numba']}, numpy {found['numpy']}")


if __name__ == "__main__":
    checks: dict[str, Any] = {"pip": check_pip, "slicer": check_slicer, "wheels": check_wheels}
    if len(sys.argv) < 2 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        checks[sys.argv[1]](Path(scratch), *sys.argv[2:])
