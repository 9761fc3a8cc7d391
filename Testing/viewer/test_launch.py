import os
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from RadReceptorLib.viewer import launch
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.phantom import write_case

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")


def run(folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and "DEBUG" not in name}
    command = [sys.executable, "-m", "RadReceptorLogic", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)


def coloured_pixels(picture):
    return (np.ptp(imread(picture)[..., :3], axis=2) > 0.4).sum()


@linux_only
def test_without_a_display_the_demo_prints_predictions_and_writes_a_picture(tmp_path):
    done = run(tmp_path, "demo")
    assert done.returncode == 0, done.stderr
    assert "not a patient" in done.stdout
    assert done.stdout.count("AUC") == 6
    assert coloured_pixels(tmp_path / "radreceptor-demo.png") > 500
    assert run(tmp_path, "demo").returncode == 0


def test_view_saves_a_picture_of_the_prediction_and_says_nothing_else(tmp_path, phantom):
    write_case(phantom, tmp_path / "患者 01")
    done = run(tmp_path, "view", "--study", "患者 01", "--screenshot", "view.png")
    assert (done.returncode, done.stdout) == (0, "")
    assert "患者" not in done.stderr
    assert coloured_pixels(tmp_path / "view.png") > 5000


@linux_only
def test_view_without_a_display_says_what_to_do(tmp_path):
    done = run(tmp_path, "view")
    assert done.returncode == 1
    assert "--screenshot" in done.stderr
    assert "Traceback" not in done.stderr


@linux_only
def test_a_missing_system_library_gets_one_line_that_names_it(monkeypatch):
    monkeypatch.setitem(launch.LINUX_LIBRARIES, "libabsent.so.1", "libabsent1")
    with pytest.raises(InputError, match=r"^[^\n]*libabsent\.so\.1[^\n]*apt install libabsent1$"):
        launch.prepare(on_screen=False)


def test_the_tests_would_notice_a_call_that_pythonqt_refuses(viewer):
    code = compile("label.text()", os.path.join("RadReceptorLib", "panel", "example.py"), "eval")  # noqa: PTH118
    with pytest.raises(TypeError, match="PythonQt"):
        eval(code, {"label": viewer.window.panel.widget.findChild(type(viewer.find("next")), "next")})
