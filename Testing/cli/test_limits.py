"""Inputs past a stated limit are refused with a message, in a process that could not hold them."""

import gzip
import os
import subprocess
import sys

import pytest
import SimpleITK as sitk

from support.ball import ball

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")

MEMORY_CAP_BYTES = 2 << 30
HUGE_HEADER = "NRRD0004\ntype: short\ndimension: 3\nsizes: 4096 4096 4096\nendian: little\nencoding: raw\n\n"


def cap_memory():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))


def refusal(folder, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "RadReceptorLogic", *arguments],
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=cap_memory,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize("engine", ["kernels", "pyradiomics"])
@pytest.mark.parametrize(
    ("image", "setting", "cause"),
    [
        ("huge.nrrd", "binWidth: 25", "too large"),
        ("image.nrrd", "binWidth: 0.01", "grey levels"),
        ("image.nrrd", "resampledPixelSpacing: [0.005, 0.005, 0.005]", "limit of 64,000,000 voxels"),
    ],
)
def test_an_image_or_protocol_past_a_limit_is_refused(tmp_path, engine, image, setting, cause):
    if engine == "pyradiomics":
        pytest.importorskip("radiomics")
    for name, content in zip(("image.nrrd", "mask.nrrd"), ball(), strict=True):
        sitk.WriteImage(content, tmp_path / name)
    (tmp_path / "huge.nrrd").write_text(HUGE_HEADER)
    (tmp_path / "protocol.yaml").write_text(f"setting:\n  {setting}\n")
    options = ["--image", image, "--mask", "mask.nrrd", "--protocol", "protocol.yaml", "--engine", engine]
    assert cause in refusal(tmp_path, "extract", *options, "--out", "out.csv")


def test_a_table_that_unpacks_to_more_than_the_memory_is_refused(tmp_path):
    rows = gzip.compress((b"1," * 5000 + b"1\n") * 1000)
    (tmp_path / "table.csv.gz").write_bytes(rows * 300)
    assert "past the limit" in refusal(tmp_path, "train", "table.csv.gz", "--id", "a", "--target", "b", "--out", "out")


def test_a_model_file_that_is_too_large_or_too_deep_is_refused(tmp_path):
    with (tmp_path / "large.json").open("wb") as sparse:
        sparse.truncate(2 * MEMORY_CAP_BYTES)
    (tmp_path / "deep.json").write_text("[" * 1_000_000)
    assert "MB" in refusal(tmp_path, "models", "large.json")
    assert "nested" in refusal(tmp_path, "models", "deep.json")
