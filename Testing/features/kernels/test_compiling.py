import importlib
import os
import pkgutil
import subprocess
import sys
import types

import numba
import pytest

from RadReceptorLogic import extract_features
from RadReceptorLogic.features.engines import kernels
from support.ball import ball

MODULE = """
from RadReceptorLogic.features.engines.kernels.compiling import kernel
__name__ = "RadReceptorLogic.features.engines.kernels.example"
import sys; sys.modules[__name__] = sys.modules["__main__"]

@kernel
def twice(x):
    return 2 * x

print(twice(21))
"""


def test_the_number_of_threads_changes_no_value(monkeypatch):
    results = []
    for threads in (1, 5):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results.append(list(extract_features(*ball(), "ki67", "kernels").items()))
    monkeypatch.undo()
    assert results[0] == results[1]


def test_only_the_fingerprinted_kernel_reaches_into_other_files():
    reaching = set()
    for found in pkgutil.iter_modules(kernels.__path__):
        module = importlib.import_module(f"{kernels.__name__}.{found.name}")
        for function in vars(module).values():
            if hasattr(function, "py_func") and function.__module__ == module.__name__:
                for used in map(vars(module).get, function.py_func.__code__.co_names):
                    home = used.__name__ if isinstance(used, types.ModuleType) else getattr(used, "__module__", "")
                    if home.startswith("RadReceptorLogic") and home != module.__name__:
                        reaching.add(f"{found.name}.{function.__name__}")
    assert reaching == {"texture._measure"}


@pytest.mark.skipif(sys.platform != "linux", reason="sets the user's cache folder in Linux' way")
def test_an_install_that_cannot_hold_the_cache_compiles_once_and_says_so(tmp_path):
    (tmp_path / "example.py").write_text(MODULE)
    (tmp_path / "__pycache__").write_text("A file in the folder's place stops even root.")
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "user"), "NUMBA_CACHE_DIR": ""}
    first, second = (
        subprocess.run([sys.executable, tmp_path / "example.py"], env=environment, capture_output=True, text=True)
        for _ in range(2)
    )
    assert (first.stdout, second.stdout) == ("42\n", "42\n")
    assert "Compiling the feature kernels" in first.stderr
    assert second.stderr == ""


@pytest.mark.skipif(sys.platform != "linux", reason="sets the user's cache folder in Linux' way")
def test_a_cache_that_would_pass_windows_path_limit_lies_in_the_users_folder(tmp_path):
    folder = tmp_path / ("x" * (190 - len(str(tmp_path))))  # as deep as Slicer's default folder of extensions
    folder.mkdir()
    (folder / "example.py").write_text(MODULE)
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "user"), "NUMBA_CACHE_DIR": ""}
    subprocess.run([sys.executable, folder / "example.py"], env=environment, check=True, capture_output=True)
    assert not list(folder.rglob("*.nbi"))
    assert list((tmp_path / "user").rglob("*.nbi"))
