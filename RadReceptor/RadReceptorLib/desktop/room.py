"""Room for the panel on a small screen."""

import qt
import slicer

LOW_WINDOW, NARROWEST_PANEL = 900, 385


def fit_into_module_panel(widget: qt.QWidget) -> None:
    """Ask for no more width than is needed. Slicer would widen its panel to the preferred one, at the views' cost."""
    widget.layout().setContentsMargins(4, 0, 0, 0)
    widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Expanding)
    widget.setMinimumWidth(NARROWEST_PANEL)


class Room:
    """In a low window, Data Probe is folded while the module is in front. It takes a third of the panel's height."""

    def __init__(self) -> None:
        self._folded: qt.QWidget | None = None

    def take(self) -> None:
        window = slicer.util.mainWindow()
        probe = window and window.findChild(qt.QWidget, "DataProbeCollapsibleWidget")
        if probe and window.height < LOW_WINDOW and not probe.collapsed:
            self._folded, probe.collapsed = probe, True

    def give_back(self) -> None:
        if self._folded is not None:
            self._folded.collapsed, self._folded = False, None
