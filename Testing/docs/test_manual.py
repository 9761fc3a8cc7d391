"""The manual's sh and python examples run as written, each page's in order in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.manual import ROOT, examples

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
IN_SLICER = ROOT / "docs" / "console.md"


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page) and page != IN_SLICER], ids=lambda p: p.name)
def test_a_pages_examples_run(page, tmp_path):
    steps = [
        code if language == "python" else f"subprocess.run(['bash', '-euc', {code!r}], check=True)\n"
        for language, code in examples(page)
    ]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, "-c", "import subprocess\n" + "".join(steps)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings], (path, anchor)
