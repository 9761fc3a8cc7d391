"""Every command writes its outputs as one set. RADRECEPTOR_EVERY_STEP=1 tries all steps of the long sets too."""

import errno
import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from RadReceptorLogic import open_case
from RadReceptorLogic.cli import main
from RadReceptorLogic.imaging.geometry import cropped_outline
from RadReceptorLogic.imaging.phantom import breast_phantom, write_case
from support.dicom_study import voxels_of, write_series
from support.folders import contents, fail_at
from support.image_files import write_image

LABELLED = "@table.csv --id patient --target ER"
COMMANDS = {
    "batch": "@manifest.csv --out out --protocol shape --sequence T2WI --perturbations 2 --jobs 1",
    "demo": "",
    "extract": "--image @case/t2.nrrd --mask @case/mask.seg.nrrd --protocol shape --engine kernels --out out/a.csv",
    "genomics": f"{LABELLED} --tumour @tumour.csv --normal @normal.csv --out out",
    "icc": "@table.csv @table.csv --id patient --out out/icc.csv --plot plots/icc.png",
    "kinetics": "--study @case --out out",
    "outline": "--study @case --point 86 -43 1 --out out/mask.nii.gz",
    "phantom": "--compact --out out",
    "predict": "--dce @dicom --mask @mask.nrrd --model size-er --engine kernels --no-stability --protocol shape "
    "--features a.csv --report out/a.html --dicom out/dicom",
    "recalibrate": f"size-er {LABELLED} --out out/model.json",
    "train": f"{LABELLED} --recipe @recipe.yaml --jobs 1 --out out",
    "validate": f"size-er {LABELLED} --out out/model.json",
}
"""An @ stands for the folder of inputs."""
WITHOUT_OUTPUTS = {"models", "series"}
NEEDS_A_WINDOW = {"view"}
MOST_STEPS = 16
FULL_DISK = OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    write_case(breast_phantom(compact=True), folder / "case")
    rows = "".join(f"{number},case/t2.nrrd,case/mask.seg.nrrd\n" for number in range(3))
    (folder / "manifest.csv").write_text(f"patient,t2,mask\n{rows}")
    write_series(
        folder / "dicom",
        "dyn",
        [voxels_of(seed, (8, 9, 7)) for seed in range(2)],
        {"AcquisitionTime": ["100000", "100100"]},
    )
    write_image(
        cropped_outline(np.ones((4, 5, 5), bool), open_case(folder / "dicom").frame("DCE")), folder / "mask.nrrd"
    )
    patients, labels = [f"P{number}" for number in range(60)], np.arange(60) % 2
    names = ["original_shape_VoxelVolume", "original_shape_MeshVolume", "original_glcm_Idn"]
    features = {name: np.exp(8 + random.normal(size=60) - labels) for name in names}
    pd.DataFrame({"patient": patients, "ER": labels, **features}).to_csv(folder / "table.csv", index=False)
    for name, means in {"tumour": [50, 400], "normal": [400, 50]}.items():
        counts = random.poisson(np.resize([*means, 100, 200], 12)[:, None] * random.gamma(9, 1, (12, 60)))
        index = pd.Index([f"miR-{number}" for number in range(12)], name="miRNA")
        pd.DataFrame(counts, index, patients).to_csv(folder / f"{name}.csv")
    shutil.copy(Path(__file__).parents[1] / "formats" / "recipe-v1.yaml", folder / "recipe.yaml")
    return folder


@pytest.fixture
def run(cli, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RADRECEPTOR_DEBUG", raising=False)

    def run(name, *more):
        if name == "demo":
            monkeypatch.setattr("RadReceptorLib.viewer.launch.has_display", lambda: False)
            monkeypatch.setattr("RadReceptorLogic.jobs.opening.demo_case", lambda: open_case(inputs / "case"))
        if name == "genomics":
            pytest.importorskip("edgepython")
        return cli(name, *(word.replace("@", f"{inputs}/") for word in COMMANDS[name].split()), *more)

    return run


@contextmanager
def file_size_limit(size):
    import resource

    earlier = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, earlier[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, earlier)


def test_no_command_escapes_these_tests():
    assert main.commands.keys() == COMMANDS.keys() | WITHOUT_OUTPUTS | NEEDS_A_WINDOW
    for name in WITHOUT_OUTPUTS:
        assert all(parameter.param_type_name == "argument" for parameter in main.commands[name].params)


@pytest.mark.parametrize("name", COMMANDS)
def test_earlier_outputs_outlast_a_refusal_and_a_failure_at_each_write(run, tmp_path, name):
    def outputs():
        return [path for path in tmp_path.rglob("*") if path.is_file() and ".cases" not in path.parts]

    def edit_outputs():
        for path in outputs():
            path.write_bytes(path.read_bytes() + b"\n \n")
        return contents(tmp_path)

    def fails_cleanly(*more):
        result = run(name, *more)
        assert result.exit_code and "Error: " in result.output and "unexpectedly" not in result.output, result.output
        assert contents(tmp_path) == earlier and tmp_path.name not in result.output
        return result.output

    first = run(name)
    assert first.exit_code == 0 and outputs(), first.output
    edit_outputs()
    with fail_at(None, FULL_DISK) as steps:
        assert run(name, "--replace").exit_code == 0
    assert not any(path.read_bytes().endswith(b"\n \n") or path.name.startswith(".") for path in outputs())
    largest = max(path.stat().st_size for path in outputs())

    earlier = edit_outputs()
    assert "--replace" in fails_cleanly()
    chosen = range(1, len(steps) + 1)
    if len(steps) > MOST_STEPS and not os.environ.get("RADRECEPTOR_EVERY_STEP"):
        chosen = np.linspace(1, len(steps), 4).round()
    for step in chosen:
        with fail_at(step, FULL_DISK):
            fails_cleanly("--replace")
    if sys.platform != "win32":
        with file_size_limit(largest - 32):
            fails_cleanly("--replace")


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("extract", "--out @case/t2.nrrd"),
        ("icc", "--out @table.csv"),
        ("outline", "--out @case/dce1.nrrd"),
        ("predict", "--features @mask.nrrd"),
        ("recalibrate", "--out @table.csv"),
        ("validate", "--out @table.csv"),
    ],
)
def test_even_replace_spares_a_commands_own_inputs(run, inputs, name, more):
    before = contents(inputs)
    result = run(name, *more.replace("@", f"{inputs}/").split(maxsplit=1), "--replace")
    assert result.exit_code and contents(inputs) == before
