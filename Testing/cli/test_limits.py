"""Inputs past a stated limit are refused with a message, in a process that could not hold them."""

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
    done = subprocess.run(
        [sys.executable, "-m", "RadReceptorLogic", "extract", *options, "--out", "out.csv"],
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=cap_memory,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
