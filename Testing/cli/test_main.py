import subprocess
import sys

import pytest

from RadReceptorLogic.errors import describe
from RadReceptorLogic.files import replacing, write_text


def test_help_lists_the_commands_without_loading_a_numerical_library():
    code = "import sys, RadReceptorLogic.cli as c; c.main(['--help'], standalone_mode=False); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert {"demo", "view", "predict", "extract", "icc", "batch", "train"} <= set(words)
    assert not {"numpy", "SimpleITK", "pydantic"} & set(words)


@pytest.mark.parametrize("error", [FileNotFoundError(2, "No such file", "/Doe_Jane/t2.nii"), RuntimeError("/Doe_Jane")])
def test_another_librarys_error_never_brings_its_path_along(error):
    assert "Doe" not in describe(error)


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "model.json", "earlier")
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "model.json") as scratch:
        scratch.write_text("half")
        raise OSError(28, "full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model.json", "earlier")]
