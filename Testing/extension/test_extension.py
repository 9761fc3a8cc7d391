import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

SLICER_MACROS = """
function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MY "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  foreach(file ${MY_SCRIPTS} ${MY_RESOURCES})
    configure_file(${file} ${CMAKE_BINARY_DIR}/modules/${file} COPYONLY)
  endforeach()
endfunction()
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """What CMake lays out from our lists. Slicer's own build system is not at hand, so one macro stands in for it."""
    if not shutil.which("cmake"):
        pytest.skip("CMake is not installed")
    folder = tmp_path_factory.mktemp("build")
    (folder / "macros.cmake").write_text(SLICER_MACROS)
    (folder / "nothing.cmake").touch()
    files = {"USE_FILE": "macros", "EXTENSION_GENERATE_CONFIG": "nothing", "EXTENSION_CPACK": "nothing"}
    lines = [f'set(Slicer_{name} "{folder.as_posix()}/{file}.cmake")\n' for name, file in files.items()]
    (folder / "SlicerConfig.cmake").write_text("".join(lines))
    subprocess.run(
        ["cmake", "-S", ROOT, "-B", folder / "out", f"-DSlicer_DIR={folder}"], check=True, capture_output=True
    )
    return folder / "out" / "modules"


def files_in(folder, pattern):
    return {path.relative_to(folder).as_posix() for path in folder.glob(pattern) if path.is_file()}


def test_cmake_lists_every_file_of_the_extension(installed):
    module = {name for name in files_in(ROOT / "RadReceptor", "**/*.py") if "/viewer/" not in name}
    expected = module | files_in(ROOT, "RadReceptorLogic/**/*.py") | files_in(ROOT, "Resources/**/*")
    found = {name for name in files_in(installed, "**/*") if "__pycache__" not in name}
    assert found == expected, "run scripts/list_extension_files.py"


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for PythonSlicer with a shell script")
@pytest.mark.parametrize("layout", ["checkout", "installed"])
def test_the_module_loads_and_passes_its_self_test_with_only_what_slicer_bundles(layout, request, tmp_path):
    folder = ROOT / "RadReceptor" if layout == "checkout" else request.getfixturevalue("installed")
    launcher = tmp_path / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\n')
    launcher.chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "XDG_DATA_HOME": str(tmp_path)}
    command = [sys.executable, Path(__file__).with_name("desktop_host.py"), folder]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert Path(done.stdout.splitlines()[-1]).parents[1] == (ROOT if layout == "checkout" else folder)


def test_slicer_finds_one_module_in_the_module_folder():
    assert files_in(ROOT / "RadReceptor", "*.py") == {"RadReceptor.py"}


def test_the_catalogue_entry_has_the_keys_of_slicers_schema():
    entry = json.loads((ROOT / "RadReceptor.json").read_text())
    required = {"$schema", "category", "scm_url"}
    assert required <= set(entry) <= required | {"scm_revision", "build_dependencies", "build_subdirectory", "tier"}


def test_the_catalogue_can_read_the_addresses_of_the_icon_and_the_screenshot_as_text():
    for name in ("ICONURL", "SCREENSHOTURLS"):
        (address,) = re.findall(rf'set\(EXTENSION_{name} "(https://[^"$]+)"\)', (ROOT / "CMakeLists.txt").read_text())
        assert (ROOT / address.partition("/raw/main/")[2]).is_file()


def test_the_worker_in_slicer_gets_the_packages_dependencies_except_pyradiomics():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = (ROOT / "Resources" / "requirements.txt").read_text().splitlines()[1:]
    assert listed == [one for one in declared if not one.startswith("pyradiomics")]
