"""The examples in the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def examples(page):
    """Each runnable block's language and code."""
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
