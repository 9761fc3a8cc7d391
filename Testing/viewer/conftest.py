import sys

import pytest

from RadReceptorLib.viewer.launch import prepare
from RadReceptorLogic.imaging.phantom import breast_phantom


@pytest.fixture(scope="session")
def window():
    prepare(on_screen=False)

    from RadReceptorLib.viewer.window import Window
    from support import strict_qt

    strict_qt.enforce()
    window = Window()
    window.show()
    yield window
    window.logic.close()


@pytest.fixture
def viewer(window, monkeypatch, tmp_path_factory):
    """The viewer with an empty scene. Qt and VTK swallow exceptions in slots and observers, so they are collected."""
    import slicer

    from support.driver import Driver

    raised = []
    monkeypatch.setenv("RADRECEPTOR_DEBUG", "1")
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, traceback: raised.append(error))
    window.logic.drafts.home = tmp_path_factory.mktemp("home") / "drafts"
    driver = Driver(window)
    yield driver
    slicer.mrmlScene.Clear(0)
    window.panel.context.say("")
    driver.step("Images")
    driver.answerer.stop()
    if raised:
        raise raised[0]
    assert not driver.answers, "a dialog that was expected never opened"


@pytest.fixture(scope="session")
def phantom():
    return breast_phantom(1, heterogeneity=0.9, compact=True)
