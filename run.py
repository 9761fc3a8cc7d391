"""Set RadReceptor up in a private environment, .venv, and run it: `python run.py demo`, `python run.py test`.

Any other arguments go to the `radreceptor` command.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def set_up(extras: str) -> None:
    """Install once, and again whenever the dependencies change."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    done = ENVIRONMENT / f"installed-{extras}-{digest}"
    if done.exists():
        return
    print(f"Installing RadReceptor into {ENVIRONMENT.name}. This takes a minute or two, once.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}[{extras}]"]):
        sys.exit("The installation failed; pip's message is above. On Linux it needs gcc and Python's headers.")
    done.touch()


def main(arguments: list[str]) -> int:
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit("The viewer needs Python 3.11, 3.12 or 3.13. Run this with one of those.")
    if arguments[:1] in (["test"], ["setup"]):
        set_up("viewer,cluster,genomics,dev")
        return (
            subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT)
            if arguments[0] == "test"
            else 0
        )
    set_up("viewer")
    return subprocess.call([PYTHON, "-m", "RadReceptorLogic", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
