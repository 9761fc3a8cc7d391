"""Notifications between plain Python objects, which behave alike under PythonQt and PySide6."""

from collections.abc import Callable
from typing import Any


class Signal:
    def __init__(self) -> None:
        self._listeners: list[Callable[..., Any]] = []

    def connect(self, listener: Callable[..., Any]) -> None:
        self._listeners.append(listener)

    def disconnect(self, listener: Callable[..., Any]) -> None:
        self._listeners.remove(listener)

    def emit(self, *arguments: Any) -> None:
        for listener in list(self._listeners):
            listener(*arguments)
