"""Rules about the source that no linter checks."""

import ast
import inspect
from collections import Counter
from pathlib import Path

from RadReceptorLogic.worker import tasks

ROOT = Path(__file__).parents[2]


def test_no_two_classes_share_a_name():
    files = [file for package in ("RadReceptor", "RadReceptorLogic") for file in (ROOT / package).rglob("*.py")]
    trees = [ast.parse(file.read_text(encoding="utf-8")) for file in files]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_a_type_checker_sees_the_very_functions_that_the_worker_runs():
    (block,) = (node for node in ast.parse(inspect.getsource(tasks)).body if isinstance(node, ast.If))
    typed = {(line.module.rpartition(".")[2], name.name) for line in block.body for name in line.names}
    assert typed == {(module, name) for module, names in tasks.TASKS.items() for name in names}
    assert all(callable(tasks.function_of(name)) for _, name in typed)
