import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import slicer

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.worker.wire import ABANDONED_AFTER_S, Exchange
from support.ball import ball_voxels

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="stops processes and limits file sizes as Linux does")


def folders(exchange):
    prefix = Path(exchange.prefix)
    return list(prefix.parent.glob(f"{prefix.name}*"))


@pytest.fixture
def midway(viewer):
    """A prediction that the worker has been given, but is held from finishing, and the recorded result before it."""
    viewer.open_ball()
    viewer.click("next")
    worker, earlier = viewer.logic.jobs.worker, viewer.logic.result
    os.kill(worker.pid, signal.SIGSTOP)
    viewer.click("next", wait=False)
    job = viewer.logic.jobs.jobs[0]
    viewer.wait_until(lambda: worker.busy)
    return job, worker.pid, earlier


def test_a_killed_worker_loses_nothing_and_the_next_prediction_works(viewer, midway):
    _, pid, earlier = midway
    os.kill(pid, signal.SIGKILL)
    viewer.settle()
    assert "try again" in viewer.text("message")
    assert viewer.logic.result == earlier
    assert viewer.logic.predict().result()["lesions"] == earlier["lesions"]


def test_cancel_ends_even_a_worker_that_does_not_listen(viewer, midway):
    job, pid, earlier = midway
    assert viewer.is_shown("progress")
    viewer.click("cancel")
    assert not viewer.is_shown("progress")
    with pytest.raises(InputError, match="cancelled"):
        job.result()
    assert viewer.logic.predict().result()["lesions"] == earlier["lesions"]
    assert not psutil.pid_exists(pid)


@pytest.mark.parametrize("change", ["edit", "delete image", "delete outline"])
def test_a_result_for_a_case_that_changed_meanwhile_is_dropped(viewer, midway, change):
    job, pid, _ = midway
    if change == "edit":
        viewer.set_voxels(ball_voxels(4))
    else:
        logic = viewer.logic
        slicer.mrmlScene.RemoveNode(logic.images.reference() if "image" in change else logic.lesions.segmentation)
    os.kill(pid, signal.SIGCONT)
    with pytest.raises(InputError, match="changed meanwhile"):
        job.result()
    assert viewer.logic.result is None


def test_a_result_never_lands_on_the_case_opened_after_closing_the_scene(viewer, midway, phantom):
    job, pid, _ = midway
    slicer.mrmlScene.Clear(0)
    os.kill(pid, signal.SIGCONT)
    viewer.open(phantom)
    assert job.done
    assert (viewer.logic.result, viewer.logic.predictions.is_stale) == (None, False)
    assert viewer.logic.predict().result()["synthetic"]


def test_a_full_disk_keeps_the_earlier_file_and_the_next_action_works(viewer, tmp_path):
    import resource

    viewer.logic.jobs.worker.stop()  # the next one prints tracebacks into pytest's file, which fills up too
    viewer.open_ball()
    viewer.logic.predict().result()
    report = tmp_path / "report.html"
    viewer.logic.export.report(report).result()
    whole, worker = report.read_bytes(), psutil.Process(viewer.logic.jobs.worker.pid)
    limits = worker.rlimit(resource.RLIMIT_FSIZE)
    worker.rlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(InputError, match="free space"):
            viewer.logic.export.report(report, replace=True).result()
        with pytest.raises(InputError, match="free space"):
            viewer.logic.open.phantom().result()
    finally:
        worker.rlimit(resource.RLIMIT_FSIZE, limits)
    assert (report.read_bytes(), list(tmp_path.iterdir())) == (whole, [report])
    assert folders(viewer.logic.jobs.worker.exchange) == []
    assert viewer.logic.predict().result()["lesions"][0]["volume_mm3"] == pytest.approx(910)


def test_images_cross_once_in_a_private_folder_that_is_then_removed(viewer, midway):
    _, pid, _ = midway
    worker = viewer.logic.jobs.worker
    assert folders(worker.exchange) == []  # the worker has these images already
    viewer.logic.jobs.cancel_all()
    os.kill(pid, signal.SIGCONT)
    viewer.wait_until(lambda: not worker.busy)
    viewer.logic.models.load().result()

    os.kill(pid := worker.pid, signal.SIGSTOP)
    viewer.logic.images.reference().SetOrigin(0, 0, 2)
    job = viewer.logic.predict()
    viewer.wait_until(lambda: worker.busy)
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in folders(worker.exchange)] == [0o700]
    os.kill(pid, signal.SIGCONT)
    job.result()
    assert folders(worker.exchange) == []


def test_the_worker_removes_the_images_and_ends_when_the_application_crashes(tmp_path):
    from RadReceptorLogic.worker.process import worker_arguments

    exchange = Exchange(str(tmp_path / "radreceptor-images-1-"))
    exchange.new_file().write_bytes(b"voxels")
    subprocess.run(
        [sys.executable, *worker_arguments(exchange.prefix, None)], input=b"", capture_output=True, timeout=60
    )
    assert list(tmp_path.iterdir()) == []


def test_images_left_when_both_processes_crashed_go_at_the_next_start(tmp_path):
    old, in_use = (Exchange(str(tmp_path / f"radreceptor-images-{n}-")).new_file().parent for n in (1, 2))
    os.utime(old, (0, time.time() - ABANDONED_AFTER_S - 1))
    Exchange(str(tmp_path / "radreceptor-images-3-")).clear_abandoned()
    assert list(tmp_path.iterdir()) == [in_use]


def test_opening_and_closing_cases_leaves_no_nodes_or_images_behind(viewer):
    import vtk

    counts, voxels = [], []
    for _ in range(3):
        viewer.open_ball()
        viewer.click("next")
        voxels.append(vtk.vtkWeakReference())
        voxels[-1].Set(viewer.logic.images.reference().GetImageData())
        slicer.mrmlScene.Clear(0)
        viewer.step("Images")
        counts.append(slicer.mrmlScene.GetNumberOfNodes())
    assert len(set(counts)) == 1
    assert [reference.Get() for reference in voxels[:2]] == [None, None]
