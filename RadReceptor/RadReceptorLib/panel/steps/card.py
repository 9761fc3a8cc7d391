"""One model's prediction for one lesion, never without its validation."""

from collections.abc import Callable
from typing import Any

import qt

from RadReceptorLib.panel import widgets
from RadReceptorLib.panel.widgets import HEADING, MUTED, WARNING, label
from RadReceptorLogic.models.prediction.appearance import COLOURS, category
from RadReceptorLogic.models.prediction.result import Contribution, Prediction, Stability

LEADING_FEATURES = 3
BAR_HEIGHT, BAR_MARGIN, STRIPE_WIDTH = 34, 6, 7


class Card(qt.QWidget):
    """A box with a coloured stripe, which reports clicks."""

    def __init__(self, colour: str, is_shown: bool, clicked: Callable[[], None]) -> None:
        qt.QWidget.__init__(self)
        self._colour, self._is_shown, self._clicked = colour, is_shown, clicked

    def mousePressEvent(self, event: Any) -> None:
        self._clicked()

    def paintEvent(self, event: Any) -> None:
        palette, box, edge = self.property("palette"), self.property("rect"), 2 if self._is_shown else 1
        painter = qt.QPainter(self)
        painter.fillRect(box, palette.color(qt.QPalette.Highlight if self._is_shown else qt.QPalette.Mid))
        painter.fillRect(box.adjusted(edge, edge, -edge, -edge), palette.color(qt.QPalette.Base))
        painter.fillRect(qt.QRect(0, 0, STRIPE_WIDTH, box.height()), qt.QColor(self._colour))
        painter.end()


def card(name: str, prediction: Prediction, is_shown: bool, clicked: Callable[[], None], *actions: Any) -> Card:
    """The card of the model that colours the overlay is outlined, and gives the details."""
    colour = COLOURS[category(prediction)]
    frame = Card(colour, is_shown, clicked)
    frame.setObjectName(name)
    frame.setCursor(qt.QCursor(qt.Qt.PointingHandCursor))
    layout = qt.QVBoxLayout(frame)
    layout.setContentsMargins(STRIPE_WIDTH + 8, 6, 8, 6)
    layout.setSpacing(2)

    stability = prediction["stability"]
    parts = [label(prediction["short" if prediction["status"] == "withheld" else "headline"], HEADING)]
    if prediction["synthetic"]:
        parts.append(label("Synthetic: fitted on phantoms, says nothing about patients.", WARNING))
    if prediction["rate"] is not None:
        parts.append(widgets.named(RateBar(prediction, colour), "rateBar", prediction["detail"]))
    if is_shown or prediction["rate"] is None:
        parts.append(label(prediction["detail"]))
    if stability and (is_shown or not stability["stable"]):
        parts.append(label(_stability_text(stability), "" if stability["stable"] else WARNING))
    parts.append(label(f"{prediction['title']}. {prediction['validation']}", MUTED))
    parts.append(label(f"For: {prediction['population']}", MUTED))
    if prediction["contributions"]:
        parts.append(label(_features(prediction, is_shown), MUTED))
    for part in [*parts, *(actions if is_shown else ())]:
        layout.addWidget(part)
    return frame


def _stability_text(stability: Stability) -> str:
    if not stability["rate_range"]:
        return stability["text"]
    low, high = (f"{rate:.0%}" for rate in stability["rate_range"])
    return f"{stability['text']} The figure {f'stays at {low}' if low == high else f'runs from {low} to {high}'}."


def _features(prediction: Prediction, in_full: bool) -> str:
    """The leading features; in full, each with its value, nomogram points and estimated ICC."""
    contributions = prediction["contributions"]
    if not in_full:
        return "Led by: " + ", ".join(f"{one['label']} {_arrow(one)}" for one in contributions[:LEADING_FEATURES])
    checked = {one["feature"]: one for one in (prediction["stability"] or {"features": []})["features"]}
    lines = []
    for rank, one in enumerate(contributions):
        check = checked.get(one["feature"])
        if rank >= LEADING_FEATURES and one["points"] is None and (check is None or check["passes"]):
            continue
        line = f"{_arrow(one)} {one['label']}: {_number(one['value'])}"
        if one["points"] is not None:
            line += f", {one['points']:.0f} points"
        if check is not None:
            estimate = "undefined" if check["icc_estimate"] is None else f"{check['icc_estimate']:.2f}"
            line += f" (estimated ICC {estimate}, {'passes' if check['passes'] else 'fails'})"
        lines.append(line)
    return "\n".join(lines)


def _arrow(contribution: Contribution) -> str:
    return "↑" if contribution["contribution"] > 0 else "↓"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


class RateBar(qt.QWidget):
    """The rate with its interval on a scale from 0 to 100%, and the base rate as a tick."""

    def __init__(self, prediction: Prediction, colour: str) -> None:
        qt.QWidget.__init__(self)
        self._prediction, self._colour = prediction, colour
        self.setFixedHeight(BAR_HEIGHT)

    def paintEvent(self, event: Any) -> None:
        prediction, colour, width = self._prediction, qt.QColor(self._colour), self.property("width")
        rate, base_rate = prediction["rate"] or 0.0, prediction["base_rate"]
        palette = self.property("palette")
        ink = palette.color(qt.QPalette.Text)
        painter = qt.QPainter(self)
        painter.setRenderHint(qt.QPainter.Antialiasing)
        font = qt.QFont()
        font.setPixelSize(11)
        painter.setFont(font)
        painter.setPen(ink)

        def x(share: float) -> float:
            return BAR_MARGIN + share * (width - 2 * BAR_MARGIN)

        def write(text: str, share: float, top: int) -> None:
            half = 3.2 * len(text)
            middle = min(max(x(share), half), width - half)
            painter.drawText(qt.QRectF(middle - 100, top, 200, 13), qt.Qt.AlignCenter, text)

        painter.fillRect(qt.QRectF(x(0), 16, x(1) - x(0), 2), palette.color(qt.QPalette.Disabled, qt.QPalette.Text))
        low, high = prediction["rate_interval"] or (rate, rate)
        painter.fillRect(qt.QRectF(x(low), 14, x(high) - x(low), 6), colour.darker(125))
        if base_rate is not None:
            painter.fillRect(qt.QRectF(x(base_rate) - 1, 12, 2, 11), ink)
            write(f"base rate {base_rate:.0%}", base_rate, 21)
        painter.setBrush(qt.QBrush(colour))
        painter.drawEllipse(qt.QRectF(x(rate) - 4.5, 12.5, 9, 9))
        write(f"{rate:.0%}" if prediction["status"] == "call" else f"{rate:.0%} at similar scores", rate, 0)
        painter.end()
