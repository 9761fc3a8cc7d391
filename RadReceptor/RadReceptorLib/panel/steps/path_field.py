"""A field for a path, which can be typed or browsed for."""

from collections.abc import Callable

import qt

from RadReceptorLib.panel import widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLogic.errors import InputError


class PathField:
    def __init__(
        self,
        context: Context,
        name: str,
        what: str,
        browse: Callable[[], str],
        changed: Callable[[], object] = lambda: None,
    ) -> None:
        self._what, self._browse, self._changed = what, browse, changed
        self._edit = context.line_edit(name, what, lambda _: changed())
        button = context.button(f"{name}Browse", "…", self._choose)
        button.setSizePolicy(qt.QSizePolicy.Fixed, qt.QSizePolicy.Fixed)
        button.setFixedWidth(30)
        self.widget = widgets.row(self._edit, button)

    @property
    def path(self) -> str:
        return self._edit.property("text").strip()

    def require(self) -> str:
        if not self.path:
            raise InputError(f"A field is empty: {self._what.lower()}. Fill it in.")
        return self.path

    def set(self, path: str) -> None:
        self._edit.setText(path)
        self._changed()

    def _choose(self) -> None:
        if path := self._browse():
            self.set(path)
