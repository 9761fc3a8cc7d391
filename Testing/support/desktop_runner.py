"""Slicer's end of a `DesktopSession`. It runs each function on an empty scene, and collects all that went wrong."""

import faulthandler
import importlib.util
import inspect
import json
import os
import sys
import tempfile
import traceback
import unittest
from pathlib import Path

import qt
import slicer

FOLDER, TESTING = Path(os.environ["RADRECEPTOR_TEST_FOLDER"]), Path(__file__).resolve().parents[1]
DATA = TESTING.parents[1] / "shared" / "data"
OUTPUT = (FOLDER / "output.txt").open("a")
HUNG_AFTER_S = 400


def call(file, name, desktop):
    spec = importlib.util.spec_from_file_location(f"desktop_{Path(file).stem}", file)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    function = getattr(module, name)
    wanted = inspect.signature(function).parameters
    if "data" in wanted and not DATA.is_dir():
        raise unittest.SkipTest("no real data in ../shared/data")
    offered = {"desktop": desktop, "tmp_path": Path(tempfile.mkdtemp(dir=FOLDER)), "data": DATA}
    function(**{argument: offered[argument] for argument in wanted})


def explained(error):
    """The traceback, with the variables of its last frame, since no pytest rewrites assertions here."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    variables = [f"    {name} = {value!r}"[:300] for name, value in frame.f_locals.items()]
    return "".join(traceback.format_exception(error)) + "\n".join(variables)


def run(file, function):
    from support.desktop_driver import DesktopDriver

    problems, skipped = [], ""
    desktop = DesktopDriver(Path(tempfile.mkdtemp(dir=FOLDER)))
    try:
        desktop.begin()
        faulthandler.dump_traceback_later(HUNG_AFTER_S, exit=True, file=OUTPUT)
        call(file, function, desktop)
    except unittest.SkipTest as reason:
        skipped = str(reason)
    except Exception as error:
        problems += [explained(error), f"The panel says: {desktop.text('message')!r}"]
    try:
        desktop.end()
    except Exception as error:
        problems.append(explained(error))
    faulthandler.cancel_dump_traceback_later()
    if errors := desktop.take_errors():
        problems.append("Errors in Slicer's log:\n" + "\n".join(dict.fromkeys(errors)))
    return {"problems": problems, "skipped": skipped}


def serve():
    request, answer = FOLDER / "request.json", FOLDER / "answer.partial"
    if request.exists():
        asked = json.loads(request.read_text())
        request.unlink()
        if asked is None:
            slicer.util.exit()
            return
        try:
            outcome = run(**asked)
        except Exception as error:
            outcome = {"problems": [explained(error)], "skipped": ""}
        answer.write_text(json.dumps(outcome))
        answer.replace(FOLDER / "answer.json")
    qt.QTimer.singleShot(50, serve)


faulthandler.enable(OUTPUT)
sys.path.append(str(TESTING))
qt.QCoreApplication.setAttribute(qt.Qt.AA_DontUseNativeDialogs)
qt.QTimer.singleShot(0, serve)
