"""Runs this folder's tests inside the desktop Slicer that RADRECEPTOR_SLICER names, and reports each to pytest.

Slicer's Python has no pytest, so pytest only reads the names of the tests. A test is a plain function, which may ask
for `desktop` (a `DesktopDriver`), `tmp_path` and `data`, and may raise `unittest.SkipTest`.
"""

import ast
import os

import pytest

from support.desktop_session import VARIABLE, DesktopSession

SESSION = pytest.StashKey[DesktopSession]()


def pytest_pycollect_makemodule(module_path, parent):
    return DesktopFile.from_parent(parent, path=module_path)


class DesktopFile(pytest.File):
    def collect(self):
        for node in ast.parse(self.path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
                test = DesktopTest.from_parent(self, name=node.name)
                test.line = node.lineno - 1
                if not os.environ.get(VARIABLE):
                    test.add_marker(pytest.mark.skip(f"no desktop Slicer: set {VARIABLE} to its executable"))
                yield test


class DesktopTest(pytest.Item):
    def runtest(self):
        stash = self.config.stash
        if SESSION not in stash:
            stash[SESSION] = DesktopSession()
            self.config.add_cleanup(stash[SESSION].close)
        outcome = stash[SESSION].run(self.path, self.name)
        self.add_report_section("call", "output of Slicer", outcome["output"])
        if outcome["problems"]:
            pytest.fail("\n\n".join(outcome["problems"]), pytrace=False)
        if outcome["skipped"]:
            pytest.skip(outcome["skipped"])

    def repr_failure(self, excinfo, style=None):
        return str(excinfo.value)

    def reportinfo(self):
        return self.path, self.line, self.name
