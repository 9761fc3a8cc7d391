"""The worker's Python in desktop Slicer."""

import hashlib
import shutil
import sys
import sysconfig

from RadReceptorLib.background.installing import REQUIREMENTS
from RadReceptorLib.background.worker import Interpreter, data_folder


def slicer_interpreter() -> Interpreter:
    """Slicer's own Python, with a folder of packages for each Python version, platform and list of requirements."""
    build = f"{sys.implementation.cache_tag}-{sysconfig.get_platform()}-{REQUIREMENTS.read_text()}"
    packages = data_folder() / f"packages-{hashlib.sha256(build.encode()).hexdigest()[:8]}"
    return Interpreter(shutil.which("PythonSlicer") or "PythonSlicer", packages)
