"""Text styles that follow the application's palette. No style sheet is used, since one freezes a widget's colours."""

from typing import Any

import qt

MUTED, WARNING, HEADING = "muted ", "warning ", "heading "
"""These styles of a label can be added up."""
CONTRAST = 5.0
"""WCAG asks for 4.5. The rest is for the shades that Qt's styles give to tabs and boxes."""
WARNING_HUE = (255, 120, 0)
MIXING_STEPS = 50
Rgb = tuple[float, ...]


def restyle(widget: qt.QWidget, style: str) -> None:
    """Give a label another style, or none."""
    if (widget.property("textStyle") or "") == style:
        return
    widget.setProperty("textStyle", style)
    font = qt.QFont()
    font.setBold(HEADING in style)
    widget.setFont(font)
    _tint(widget, qt.QPalette.WindowText, style)


class Themed(qt.QWidget):
    """A widget that colours the styled labels in it anew when the palette changes."""

    def changeEvent(self, event: Any) -> None:
        if event.type() == qt.QEvent.PaletteChange:
            for widget in self.findChildren(qt.QLabel):
                if style := widget.property("textStyle"):
                    _tint(widget, qt.QPalette.WindowText, style)
            for edit in self.findChildren(qt.QLineEdit):
                tint_placeholder(edit)


def tint_placeholder(edit: qt.QLineEdit) -> None:
    """Make a field's hint readable; Qt's own is half transparent."""
    _tint(edit, qt.QPalette.PlaceholderText, MUTED)


def _tint(widget: qt.QWidget, role: Any, style: str) -> None:
    palette = qt.QPalette()  # A role that is not set in it goes on following the application.
    if MUTED in style or WARNING in style:
        ink, *papers = (
            _rgb(palette.color(qt.QPalette.Active, one))
            for one in (qt.QPalette.WindowText, qt.QPalette.Window, qt.QPalette.Base)
        )
        colour = qt.QColor(*_readable(WARNING_HUE if WARNING in style else papers[0], ink, papers))
        for group in (qt.QPalette.Active, qt.QPalette.Inactive):
            for tinted in (role, qt.QPalette.Text) if role == qt.QPalette.WindowText else (role,):
                palette.setColor(group, tinted, colour)
    widget.setPalette(palette)


def _readable(start: Rgb, ink: Rgb, papers: list[Rgb]) -> Rgb:
    """Mix the text's colour into another until that stands out from every background."""
    for step in range(MIXING_STEPS):
        mixed = tuple(round(own + (text - own) * step / MIXING_STEPS) for own, text in zip(start, ink, strict=True))
        if all(_contrast(mixed, paper) >= CONTRAST for paper in papers):
            return mixed
    return ink


def _rgb(colour: qt.QColor) -> Rgb:
    return colour.red(), colour.green(), colour.blue()


def _contrast(one: Rgb, other: Rgb) -> float:
    darker, lighter = sorted(map(_luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: Rgb) -> float:
    shares = [part / 255 for part in colour]
    red, green, blue = (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
