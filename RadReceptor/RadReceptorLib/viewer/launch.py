"""Starting the viewer."""

import ctypes
import os
import signal
import sys
from importlib.util import find_spec

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.reading.survey import Survey
from RadReceptorLogic.outputs import require_free, writing

LINUX_LIBRARIES = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libglib-2.0.so.0": "libglib2.0-0",
}
X11_LIBRARIES = {
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
}


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def prepare(on_screen: bool) -> None:
    """Name whatever the viewer lacks in one line, since Qt and VTK would crash on it. Then start the application."""
    if not (find_spec("slicer_core") and find_spec("PySide6")):
        raise InputError('The viewer is not installed. In the checkout, run: pip install ".[viewer]"')
    if on_screen and not has_display():
        raise InputError("There is no display to open the viewer on. Add --screenshot FILE.png to get a picture.")
    if sys.platform == "linux":
        needed = LINUX_LIBRARIES | (X11_LIBRARIES if on_screen and not os.environ.get("WAYLAND_DISPLAY") else {})
        if missing := [name for name in needed if not _loads(name)]:
            packages = " ".join(needed[name] for name in missing)
            raise InputError(f"The viewer needs {', '.join(missing)}. On Debian or Ubuntu: apt install {packages}")
        if not os.environ.get("DISPLAY"):
            os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")
    if not on_screen:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        os.environ.setdefault("QT_LOGGING_RULES", "default.warning=false")

    from RadReceptorLib.viewer import application

    application.start()


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def show(
    case: Case | Survey | None, predict: bool = False, screenshot: str | None = None, replace: bool = False
) -> None:
    """Run the viewer until it is closed. With `screenshot`, save a picture of it instead."""
    require_free([screenshot] if screenshot else [], replace)
    prepare(on_screen=screenshot is None)

    from PySide6 import QtWidgets

    from RadReceptorLib.viewer.window import Window

    window = Window()
    try:
        window.show()
        if screenshot is None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            window.logic.warm_up()
        if case is not None:
            window.logic.open.case(case).result()
        if predict:
            job = window.panel.predict()
            if screenshot is not None:
                job.result()
        if screenshot is not None:
            with writing(replace) as outputs:
                outputs.data(screenshot, window.screenshot())
        elif window.isVisible():  # it may have been closed while the case was opening
            QtWidgets.QApplication.exec()
    finally:
        window.logic.close()
