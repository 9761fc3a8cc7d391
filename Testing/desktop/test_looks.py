"""The panel on a small screen, and in both of Slicer's themes."""

import qt
import slicer

from support.looks import STEPS, contrasts, is_in_view, open_folds, set_theme

PANEL_WIDTH = 447
LONG_MESSAGE = "The outline or the images changed meanwhile, so the map was dropped. Try again. " * 2


def predict_on_the_phantom(desktop):
    desktop.logic.open.phantom().result()
    desktop.logic.models.tick(["size-er", "size-her2", "paper-ki67", "demo-texture"])
    desktop.settle()
    desktop.click("next")


def each_step(desktop):
    """Show each step with its folds open, and yield its scroll area."""
    for title in STEPS:
        desktop.step(title)
        area = desktop.find("steps").currentWidget()
        folds = open_folds(area)
        desktop.pause(30)
        yield area
        for fold in folds:
            fold.click()


def test_the_button_the_message_and_the_progress_stay_in_view_on_a_small_screen(desktop):
    from RadReceptorLib.background.queue import Wait

    predict_on_the_phantom(desktop)
    dock = slicer.util.findChild(desktop.window, "PanelDockWidget")
    probe = slicer.util.findChild(desktop.window, "DataProbeCollapsibleWidget")
    desktop.window.resizeDocks([dock], [PANEL_WIDTH], qt.Qt.Horizontal)  # Slicer's DICOM module may have widened it.
    desktop.pause(50)
    assert (desktop.window.width, desktop.window.height) == (1366, 700)
    assert desktop.find("steps").height > 300
    for area in each_step(desktop):
        scroll_bar = area.verticalScrollBar().sizeHint.width()
        needed = area.widget().minimumSizeHint.width() + scroll_bar + desktop.panel.widget.width - area.width
        assert max(needed, desktop.panel.widget.minimumSizeHint.width()) <= PANEL_WIDTH
        assert not area.horizontalScrollBar().isVisible()
        assert dock.width <= PANEL_WIDTH
        job = desktop.logic.study_jobs.submit("Extracting the cohort", (Wait(50, "case 1 of 9") for _ in range(999)))
        desktop.panel.context.say(LONG_MESSAGE, True)
        for probe.collapsed in (False, True):
            desktop.pause(100)
            hidden = [name for name in ("next", "message", "progress", "cancel") if not is_in_view(desktop.find(name))]
            assert not hidden
        desktop.click("cancel")
        assert job.done


def test_data_probe_is_given_back_on_leaving(desktop):
    probe = slicer.util.findChild(desktop.window, "DataProbeCollapsibleWidget")
    assert probe.collapsed
    slicer.util.selectModule("Data")
    assert not probe.collapsed


def test_every_text_stands_out_in_both_themes_after_a_live_switch(desktop):
    predict_on_the_phantom(desktop)
    try:
        for theme in ("Dark Slicer", "Light Slicer"):
            set_theme(theme)
            found = {}
            for area in each_step(desktop):
                found |= contrasts(area.widget())
            desktop.panel.context.say(LONG_MESSAGE, True)
            desktop.pause(30)
            for name in ("message", "banner", "patient"):
                found |= {
                    text: ratio for text, ratio in contrasts(desktop.panel.widget).items() if text == desktop.text(name)
                }
            faint = {text: ratio for text, ratio in found.items() if ratio < 4.5}
            assert not faint
            assert len(found) > 25
            assert LONG_MESSAGE in found
    finally:
        set_theme("Slicer")
    assert not [one.objectName for one in desktop.panel.widget.findChildren(qt.QLabel) if one.styleSheet]
