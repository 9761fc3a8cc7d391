"""Timers on Qt's event loop."""

from collections.abc import Callable

import qt


def single_shot_timer(action: Callable[[], object], interval_ms: int = 0) -> qt.QTimer:
    """A timer that runs `action` once after each `start()`. Starting it again only postpones that."""
    timer = qt.QTimer()
    timer.setSingleShot(True)
    timer.setInterval(interval_ms)
    timer.timeout.connect(lambda: action())
    return timer
