"""How the panel looks in desktop Slicer: what is in view, and how its text stands out on the screen."""

import numpy as np
import qt
import slicer
import vtk

STEPS = ("Images", "Outline", "Check", "Predict", "Study")


def set_theme(name):
    """Switch as Slicer's settings do."""
    slicer.app.setStyle(name)
    slicer.app.setPalette(slicer.app.style().standardPalette())


def pixels(image):
    """A QImage's red, green and blue, with the lowest row first."""
    picture = vtk.vtkImageData()
    slicer.qMRMLUtils().qImageToVtkImageData(image, picture)
    width, height, _ = picture.GetDimensions()
    return np.array(picture.GetPointData().GetScalars(), int).reshape(height, width, -1)[..., :3]


def is_in_view(widget):
    seen = widget.visibleRegion().boundingRect()
    return (seen.width(), seen.height()) == (widget.width, widget.height)


def open_folds(page):
    """Open every fold of a step, and return those that were closed."""
    closed = [one for one in page.findChildren(qt.QToolButton) if one.arrowType == qt.Qt.RightArrow and one.checkable]
    for fold in closed:
        fold.click()
    return closed


def contrasts(page):
    """WCAG's ratio between the lightest and the darkest pixel of each text in a widget, as it is really drawn."""
    shares = pixels(page.grab().toImage())[::-1] / 255
    light = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]
    scale, found = page.devicePixelRatioF(), {}
    for widget in [
        *page.findChildren(qt.QLabel),
        *page.findChildren(qt.QLineEdit),
        *page.findChildren(qt.QWidget, "rateBar"),
    ]:
        text = widget.property("text") or widget.property("placeholderText") or widget.toolTip
        if len(text) < 8 or not widget.isVisible() or not widget.isEnabled():
            continue
        if widget.inherits("QLabel") and not widget.text:
            continue
        corner, frame = widget.mapTo(page, qt.QPoint(0, 0)), 3 if widget.inherits("QLineEdit") else 0
        rows = slice(int((corner.y() + frame) * scale), int((corner.y() + widget.height - frame) * scale))
        columns = slice(int((corner.x() + frame) * scale), int((corner.x() + widget.width - frame) * scale))
        if (patch := light[rows, columns]).size:
            found[text] = (patch.max() + 0.05) / (patch.min() + 0.05)
    return found
