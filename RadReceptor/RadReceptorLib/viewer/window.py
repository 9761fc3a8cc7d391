"""The viewer's window: the panel beside three slice views and a 3D view."""

from functools import partial
from pathlib import Path

from PySide6 import QtCore, QtGui, QtWidgets

from RadReceptorLib.panel import dialogs, widgets
from RadReceptorLib.panel.panel import Panel
from RadReceptorLib.scene.console.logic import Logic
from RadReceptorLib.scene.display.overlay import SURFACE_DELAY_MS
from RadReceptorLib.viewer import scene_files
from RadReceptorLib.viewer.brush import Brush
from RadReceptorLib.viewer.render_view import RenderView
from RadReceptorLib.viewer.views import SliceView, ThreeDView
from RadReceptorLogic.resources import resource

PANEL_WIDTH = 410
HINT = "Wheel: slices.  Left drag: window and level.  Right drag: zoom.  Middle drag: pan.  Double click: enlarge."


class Window(QtWidgets.QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("RadReceptor")
        self.setWindowIcon(QtGui.QIcon(str(resource("Icons", "RadReceptor.png"))))
        self.setAcceptDrops(True)
        self.slices = [SliceView("Red", "Axial"), SliceView("Yellow", "Sagittal"), SliceView("Green", "Coronal")]
        self.three_d = ThreeDView()
        self._views: list[RenderView] = [*self.slices, self.three_d]
        self.logic = Logic()
        self.panel = Panel(self.logic, Brush(self.slices, self.logic.lesions), self._save_scene)

        views = QtWidgets.QWidget()
        grid = QtWidgets.QGridLayout(views)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        for index, view in enumerate(self._views):
            grid.addWidget(view, *divmod(index, 2))
            view.double_clicked.connect(partial(self._enlarge, view))
        self.panel.widget.layout().setContentsMargins(6, 6, 2, 4)
        self.panel.widget.setMinimumWidth(PANEL_WIDTH)
        splitter = QtWidgets.QSplitter(childrenCollapsible=False)
        splitter.addWidget(self.panel.widget)
        splitter.addWidget(views)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([PANEL_WIDTH, 1000])
        self.setCentralWidget(splitter)

        menu = self.menuBar().addMenu("&File")
        for text, keys, action in (
            ("&Open scene…", "Ctrl+O", self._open_scene),
            ("&Save scene…", "Ctrl+S", self._save_scene),
            ("&Close case", "Ctrl+W", self._close_case),
            ("&Quit", "Ctrl+Q", self.close),
        ):
            menu.addAction(text, QtGui.QKeySequence(keys), self.panel.context.guarded(action))
        self._hint = widgets.label(HINT + "  ", widgets.MUTED, wrap=False)
        self.menuBar().setCornerWidget(self._hint)
        self.resize(1340, 740)

    def screenshot(self) -> bytes:
        """Return a PNG of the window once it has come to rest."""
        loop = QtCore.QEventLoop()
        QtCore.QTimer.singleShot(SURFACE_DELAY_MS + 100, loop.quit)
        loop.exec()
        for view in self._views:
            view.pixels()
        picture = QtCore.QBuffer()
        self.grab().save(picture, "PNG")
        return bytes(picture.data().data())

    def mark_saved(self) -> None:
        """Close without a question until something changes."""
        self.logic.drafts.mark_saved()

    def _enlarge(self, view: RenderView) -> None:
        show_all = not all(other.isVisible() for other in self._views)
        for other in self._views:
            other.setVisible(show_all or other is view)

    def _open_scene(self) -> None:
        path = dialogs.file_to_open("Open a scene", "Slicer scenes (*.mrb)")
        if path and self.panel.context.may_close_case():
            scene_files.open_scene(Path(path))

    def _save_scene(self) -> bool:
        """Ask where to save the scene, and tell whether it was saved."""
        path = dialogs.file_to_save("Save the scene", self.logic.case.identity.file_name("scene.mrb"))
        exists = Path(path).exists()
        if not path or (exists and not dialogs.confirm(dialogs.REPLACE)):
            return False
        scene_files.save_scene(Path(path), replace=exists)
        self.mark_saved()
        self.panel.context.say("Scene saved.")
        return True

    def _close_case(self) -> None:
        if self.panel.context.may_close_case():
            self.logic.case.close()

    def dragEnterEvent(self, event: QtGui.QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QtGui.QDropEvent) -> None:
        paths, context = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()], self.panel.context
        if Path(paths[0]).is_dir():
            context.guarded(partial(context.open_folder, paths[0]))()
        else:
            context.open_files(paths)

    def closeEvent(self, event: QtCore.QEvent) -> None:
        """Stay open unless the work is saved or discarded, so also if saving it fails."""
        event.ignore()
        self.panel.context.guarded(lambda: event.setAccepted(self.panel.context.may_close_case()))()
