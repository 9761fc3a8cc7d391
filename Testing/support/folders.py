"""Looking at a folder of outputs, and making a write fail."""

import os
from contextlib import contextmanager

import pytest


def contents(folder):
    """Each file's bytes by its relative path, hidden ones too; None stands for a folder."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None for path in folder.rglob("*")
    }


@contextmanager
def fail_at(step, error):
    """Make the given flush or rename fail, counting from 1. Yields the list of those that were tried."""
    tried = []

    def failing(function):
        def call(*arguments, **options):
            tried.append(arguments)
            if len(tried) == step:
                raise error
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("fsync", "replace"):
            patch.setattr(os, name, failing(getattr(os, name)))
        yield tried
