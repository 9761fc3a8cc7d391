"""Make PySide6 refuse, in the code that desktop Slicer runs, what PythonQt refuses or does differently.

There, the getter of a Qt property is the value itself and cannot be called, and Qt 6 is not a given.
"""

import inspect
import sys
from pathlib import Path

from PySide6 import QtCore, QtWidgets

ONLY_IN_QT_6 = ("checkStateChanged", "itemDelegateForIndex", "setTabVisible")


class Refused:
    def __init__(self, name, original):
        self.name, self.original = name, original

    def __get__(self, instance, owner=None):
        if instance is not None:
            self.check_caller()
        return self.original.__get__(instance, owner)

    def __set__(self, instance, value):
        raise TypeError(f"assigning to {self.name} has no effect under PySide6: call its setter")

    def check_caller(self):
        frame = sys._getframe(2)
        parts = Path(frame.f_code.co_filename).parts
        if "RadReceptorLib" in parts and "viewer" not in parts and self.name in frame.f_code.co_names:
            raise TypeError(f"{self.name} does not work under PythonQt and Qt 5: use property({self.name!r})")


def enforce():
    members = (getattr(QtWidgets, name) for name in dir(QtWidgets))
    classes = [
        one for one in members if isinstance(one, type) and issubclass(one, QtWidgets.QWidget | QtWidgets.QLayout)
    ]
    for cls in [*classes, QtCore.QTimer]:
        meta = cls.staticMetaObject
        for name in [*(meta.property(index).name() for index in range(meta.propertyCount())), *ONLY_IN_QT_6]:
            original = inspect.getattr_static(cls, name, None)
            if hasattr(original, "__get__") and not isinstance(original, Refused):
                setattr(cls, name, Refused(name, original))
