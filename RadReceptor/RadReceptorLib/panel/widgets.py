"""Small builders for the panel's widgets.

Under PythonQt a getter named after a Qt property cannot be called, so values are read with `property(name)`.
Every label is plain text, so that no name from a user's file is taken for markup.
"""

import html
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import qt

from RadReceptorLib.panel.theme import HEADING as HEADING
from RadReceptorLib.panel.theme import MUTED as MUTED
from RadReceptorLib.panel.theme import WARNING as WARNING
from RadReceptorLib.panel.theme import restyle as restyle

LAYOUT_DELAY_MS = 50


def label(text: str = "", style: str = "", wrap: bool = True) -> qt.QLabel:
    widget = qt.QLabel()
    widget.setTextFormat(qt.Qt.PlainText)
    widget.setWordWrap(wrap)
    restyle(widget, style)
    widget.setText(text)
    return widget


def show_text(widget: qt.QLabel, text: str) -> None:
    """Set a label's text, and give it no room when there is none."""
    widget.setText(text)
    widget.setVisible(bool(text))


def set_tip(widget: Any, text: str) -> None:
    widget.setToolTip(f"<p>{html.escape(text)}</p>".replace("\n", "<br>") if text else "")


def named(widget: Any, name: str, tip: str = "") -> Any:
    widget.setObjectName(name)
    set_tip(widget, tip)
    return widget


def show_in(edit: qt.QLineEdit, text: str) -> None:
    """Set a field's text unless the user is typing in it."""
    if not edit.isModified():
        edit.setText(text)


class Dropdown:
    """A drop-down list of Python values. `chosen` is called when the user, not the code, changes it."""

    def __init__(self, name: str, chosen: Callable[[], None] | None = None, tip: str = "") -> None:
        self.widget = named(qt.QComboBox(), name, tip)
        self.widget.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self.widget.setMinimumContentsLength(6)
        self.widget.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Fixed)
        self._options: list[tuple[str, Any]] = []
        if chosen is not None:
            self.widget.currentIndexChanged.connect(lambda: chosen())

    @property
    def value(self) -> Any:
        index = self.widget.property("currentIndex")
        return self._options[index][1] if index >= 0 else None

    def offer(self, options: Iterable[tuple[str, Any]], *current: Any) -> "Dropdown":
        """Set the options, as texts with values, and select `current`, or else what was selected before."""
        options, wanted = list(options), current[0] if current else self.value
        self.widget.blockSignals(True)
        if [text for text, _ in options] != [text for text, _ in self._options]:
            self.widget.clear()
            self.widget.addItems([text for text, _ in options])
        self._options = options
        values = [value for _, value in options]
        self.widget.setCurrentIndex(values.index(wanted) if wanted in values else min(0, len(values) - 1))
        self.widget.blockSignals(False)
        return self


def _fill(layout: Any, items: Iterable[Any]) -> Any:
    for item in items:
        if item is None:
            layout.addStretch(1)
        else:
            layout.addWidget(item.widget if isinstance(item, Dropdown | Slot) else item)
    return layout


def row(*items: Any) -> qt.QWidget:
    """Widgets side by side; None is a stretch."""
    widget = qt.QWidget()
    _fill(qt.QHBoxLayout(widget), items).setContentsMargins(0, 0, 0, 0)
    return widget


def column(*items: Any, margin: int = 0, spacing: int = 5, kind: type = qt.QWidget) -> qt.QWidget:
    widget = kind()
    layout = _fill(qt.QVBoxLayout(widget), items)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    return widget


def form(*rows: tuple[str, Any]) -> qt.QWidget:
    widget = qt.QWidget()
    layout = qt.QFormLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(qt.QFormLayout.AllNonFixedFieldsGrow)
    for text, field in rows:
        layout.addRow(label(text, wrap=False), field.widget if isinstance(field, Dropdown) else field)
    return widget


def section(title: str, *items: Any) -> qt.QGroupBox:
    box = qt.QGroupBox(title)
    layout = _fill(qt.QVBoxLayout(box), items)
    layout.setContentsMargins(6, 6, 6, 6)
    layout.setSpacing(5)
    return box


def fold(name: str, title: str, *items: Any) -> qt.QWidget:
    """Widgets that show only after a click on their title."""
    content, header = column(*items), named(qt.QToolButton(), name)
    header.setText(title)
    header.setCheckable(True)
    header.setAutoRaise(True)
    restyle(header, HEADING)
    header.setToolButtonStyle(qt.Qt.ToolButtonTextBesideIcon)
    header.setIconSize(qt.QSize(9, 9))

    def show(opened: bool) -> None:
        content.setVisible(opened)
        header.setArrowType(qt.Qt.DownArrow if opened else qt.Qt.RightArrow)

    header.toggled.connect(show)
    widget = column(header, content)
    show(False)
    return widget


def scrolling(content: qt.QWidget) -> qt.QScrollArea:
    area = qt.QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(qt.QFrame.NoFrame)
    area.setWidget(content)
    return area


def reveal(widget: qt.QWidget) -> None:
    """Scroll an answer into view, once it has been laid out."""

    def scroll() -> None:
        area = widget.parentWidget()
        while area is not None and not area.inherits("QScrollArea"):
            area = area.parentWidget()
        if area is not None and widget.isVisible():
            area.ensureWidgetVisible(widget, 0, 4)

    qt.QTimer.singleShot(LAYOUT_DELAY_MS, scroll)


class Slot:
    """A place whose content is built anew when what it shows has changed."""

    def __init__(self) -> None:
        self.widget = column()
        self._content: qt.QWidget | None = None
        self._shown: Any = self

    def show(self, what: Any, build: Callable[[], qt.QWidget]) -> None:
        if what == self._shown:
            return
        if self._content is not None:
            self._content.hide()
            self.widget.layout().removeWidget(self._content)
            self._content.setParent(None)
            self._content.deleteLater()
        self._replaced, self._shown, self._content = self._content, what, build()
        self.widget.layout().addWidget(self._content)


def table(name: str, headers: Sequence[str], rows: Iterable[Sequence[Any]], visible_rows: int = 8) -> qt.QTableWidget:
    """A read-only table that sorts on a click, numbers as numbers."""
    rows = list(rows)
    widget = named(qt.QTableWidget(len(rows), len(headers)), name)
    widget.setHorizontalHeaderLabels(list(headers))
    widget.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    widget.verticalHeader().hide()
    row_height = widget.verticalHeader().property("minimumSectionSize")
    widget.verticalHeader().setDefaultSectionSize(row_height)
    for row_index, values in enumerate(rows):
        for column_index, value in enumerate(values):
            item = qt.QTableWidgetItem()
            item.setData(qt.Qt.DisplayRole, _rounded(value) if isinstance(value, float) else value)
            if isinstance(value, str):
                set_tip(item, value)
            widget.setItem(row_index, column_index, item)
    header = widget.horizontalHeader()
    header.setResizeContentsPrecision(20)
    header.setSectionResizeMode(qt.QHeaderView.ResizeToContents)
    header.setSectionResizeMode(0, qt.QHeaderView.Stretch)
    header.setSortIndicator(-1, qt.Qt.AscendingOrder)
    widget.setTextElideMode(qt.Qt.ElideMiddle)
    widget.setWordWrap(False)
    widget.setSortingEnabled(True)
    widget.setFixedHeight(header.property("sizeHint").height() + row_height * min(len(rows), visible_rows) + 6)
    return widget


def _rounded(value: float) -> float:
    """Keep three decimals, or three digits of a smaller number."""
    return round(value, 3) if abs(value) >= 0.1 else float(f"{value:.3g}")


def picture(name: str, png: bytes, width: int = 350) -> qt.QLabel:
    pixmap, widget = qt.QPixmap(), named(qt.QLabel(), name)
    pixmap.loadFromData(png)
    widget.setPixmap(pixmap.scaledToWidth(width, qt.Qt.SmoothTransformation))
    widget.setAlignment(qt.Qt.AlignCenter)
    return widget
