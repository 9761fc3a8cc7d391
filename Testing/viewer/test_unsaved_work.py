"""No outline or entry is lost unasked: on closing, on opening the next case, in a crash or on a full disk."""

import os
import shutil
import stat
import sys
import zipfile
from pathlib import Path

import pytest
import SimpleITK as sitk
import slicer

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from RadReceptorLogic.imaging.identity import Identity
from RadReceptorLogic.imaging.phantom import write_case
from support.ball import ball, ball_voxels

FORMATS = Path(__file__).parents[1] / "formats"
EDITS = {
    "outline": lambda viewer: viewer.set_voxels(ball_voxels(4)),
    "biopsy": lambda viewer: viewer.logic.entries.set_biopsy("ball", ER=True),
    "age": lambda viewer: viewer.logic.entries.set_clinical("ball", {"age_years": 54}),
    "times": lambda viewer: viewer.logic.images.set_labels("DCE", [0, 70]),
    "name": lambda viewer: viewer.logic.lesions.rename("ball", "Left upper"),
    "kind": lambda viewer: viewer.logic.lesions.set_kind("ball", "node"),
    "reader": lambda viewer: viewer.logic.readings.add(viewer.logic.lesions.segmentation, "AB"),
    "review": lambda viewer: viewer.logic.lesions.review("ball", True, "AB"),
    "case ID": lambda viewer: viewer.logic.case.set_id("17"),
}


def drafts_of(viewer):
    return sorted(viewer.logic.drafts.home.glob("*/draft.json"))


def crash(viewer):
    """Leave on disk what a killed application would, and start with an empty scene."""
    viewer.wait_until(lambda: drafts_of(viewer))
    home = viewer.logic.drafts.home
    shutil.copytree(home, home.with_name("kept"))
    slicer.mrmlScene.Clear(0)
    shutil.rmtree(home)
    home.with_name("kept").rename(home)


@pytest.mark.parametrize("edit", EDITS)
def test_every_kind_of_work_is_asked_about_and_comes_back(viewer, edit):
    viewer.open_ball()
    assert not viewer.logic.drafts.has_unsaved_work
    EDITS[edit](viewer)
    viewer.answering("Cancel")
    assert not viewer.window.close()
    before = viewer.logic.predict().result()

    viewer.open_ball()
    viewer.wait_until(lambda: viewer.is_shown("unsavedWork"))
    assert not viewer.logic.drafts.has_unsaved_work
    viewer.click("restoreWork")
    assert viewer.logic.drafts.has_unsaved_work
    assert viewer.logic.predict().result() == before
    assert (len(drafts_of(viewer)), viewer.is_shown("unsavedWork")) == (1, False)


def test_after_a_crash_one_click_opens_the_case_with_all_its_work(viewer, phantom, tmp_path):
    write_case(phantom, tmp_path / "case")
    logic = viewer.logic
    logic.open.folder(tmp_path / "case").result()
    lesion = logic.lesions.ids()[0]
    logic.readings.add(logic.lesions.segmentation, "A")
    logic.readings.start("B")
    logic.outlining.outline([-86, 43, 1], lesion_id=lesion).result()
    logic.readings.finish()
    logic.outlining.carry(lesion).result()
    logic.entries.set_biopsy(lesion, ER=True)
    logic.lesions.review(lesion, True, "B")
    before, digest = logic.lesions.verdict(lesion), logic.snapshots.digest()
    logic.drafts.write_now()
    if sys.platform != "win32":
        assert stat.S_IMODE(logic.drafts.home.stat().st_mode) == 0o700

    crash(viewer)
    viewer.wait_until(lambda: viewer.is_shown("unsavedWork"))
    viewer.click("restoreWork")
    assert (logic.lesions.verdict(lesion), logic.snapshots.digest()) == (before, digest)
    assert [logic.readings.title(node) for node in logic.readings.all()] == ["A", "B"]


def test_work_is_drafted_without_being_asked_and_never_offered_on_another_case(viewer, phantom):
    viewer.open_ball()
    viewer.set_voxels(ball_voxels(4))
    crash(viewer)
    viewer.open(phantom)
    viewer.pause(100)
    assert viewer.logic.drafts.offered is None
    assert len(drafts_of(viewer)) == 1


def test_a_draft_of_version_1_is_restored(viewer):
    shutil.copytree(FORMATS / "draft-1", viewer.logic.drafts.home)
    for path in drafts_of(viewer):
        os.utime(path)
    viewer.open_ball()
    viewer.wait_until(lambda: viewer.is_shown("unsavedWork"))
    viewer.click("restoreWork")
    assert (viewer.voxels().sum(), viewer.logic.entries.biopsy("ball")) == (ball_voxels(4).sum(), {"ER": True})


@pytest.mark.parametrize("answer", ["Save…", "Discard"])
def test_opening_the_next_case_asks_and_leaves_no_draft_of_what_was_saved_or_discarded(viewer, tmp_path, answer):
    viewer.open_ball()
    viewer.set_voxels(ball_voxels(4))
    viewer.wait_until(lambda: drafts_of(viewer))
    viewer.answering("Cancel").click("openPhantom")
    assert viewer.logic.lesions.ids() == ["ball"]
    viewer.answering(answer, *([tmp_path / "case.mrb"] if answer == "Save…" else [])).click("openPhantom")
    assert viewer.logic.images.synthetic
    assert (drafts_of(viewer), (tmp_path / "case.mrb").exists()) == ([], answer == "Save…")


def test_an_export_replaces_a_file_only_after_a_yes(viewer, tmp_path):
    viewer.open_ball()
    viewer.click("next")
    sheet = tmp_path / "labels.csv"
    sheet.write_text("mine")
    with pytest.raises(InputError, match="exists"):
        viewer.logic.export.features(sheet).result()
    viewer.answering(sheet, "Cancel").click("csv")
    assert sheet.read_text() == "mine"
    viewer.answering(sheet, "Replace").click("csv")
    assert sheet.read_text().startswith("lesion,kind")


def test_a_scene_with_any_file_cut_short_does_not_pass_for_saved(viewer, tmp_path):

    from RadReceptorLib.viewer import scene_files

    viewer.open_ball()
    saved = tmp_path / "case.mrb"
    scene_files.save_scene(saved)
    with zipfile.ZipFile(saved) as whole:
        files = {name: whole.read(name) for name in whole.namelist() if not name.endswith("/")}
    assert scene_files._is_whole(saved)
    for cut in [name for name in files if name.endswith((".nrrd", ".mrml"))]:
        for kept in (0, len(files[cut]) - 40):
            with zipfile.ZipFile(tmp_path / "cut.mrb", "w") as archive:
                for name, content in files.items():
                    archive.writestr(name, content[:kept] if name == cut else content)
            assert not scene_files._is_whole(tmp_path / "cut.mrb"), (cut, kept)


def test_restoring_never_removes_later_work_even_if_that_was_saved(viewer):
    viewer.open_ball()
    viewer.set_voxels(ball_voxels(4))
    viewer.open_ball()
    viewer.wait_until(lambda: viewer.is_shown("unsavedWork"))
    viewer.set_voxels(ball_voxels(5))
    viewer.window.mark_saved()
    viewer.click("restoreWork")
    volumes = [viewer.voxels("ball", node).sum() for node in viewer.logic.lesions.candidates()]
    assert volumes == [ball_voxels(5).sum(), ball_voxels(4).sum()]


def test_a_draft_that_is_being_worked_on_is_not_listed_for_another_application(viewer):
    from RadReceptorLib.scene.case.draft_files import read_drafts

    viewer.open_ball()
    viewer.set_voxels(ball_voxels(4))
    viewer.wait_until(lambda: drafts_of(viewer))
    assert read_drafts(viewer.logic.drafts.home) == []
    viewer.logic.case.close()
    assert len(read_drafts(viewer.logic.drafts.home)) == 1


def test_work_is_not_offered_on_another_patient_with_the_same_study_uid(viewer):
    image, mask = ball()
    for level in (0, 1):
        identity = Identity(id="anonymous", examination="1.2.3")
        viewer.open(Case({"T2WI": Series((image + level,))}, (Lesion("1", "Ball", mask),), identity=identity))
        viewer.pause(100)
        assert viewer.logic.drafts.offered is None
        viewer.logic.entries.set_biopsy("1", ER=True)


def test_restoring_opens_the_very_files_that_were_open(viewer, tmp_path):
    image, mask = ball()
    (tmp_path / "elsewhere").mkdir()
    files = {
        "anna_dce.nrrd": image,
        "anna_mask.nrrd": mask,
        "berta_dce.nrrd": image + 1,
        "elsewhere/t2.nrrd": image + 2,
    }
    for name, content in files.items():
        sitk.WriteImage(content, tmp_path / name)
    logic = viewer.logic
    logic.open.files([tmp_path / "anna_dce.nrrd", tmp_path / "anna_mask.nrrd"]).result()
    logic.open.files([tmp_path / "elsewhere" / "t2.nrrd"], add=True).result()
    logic.entries.set_biopsy("1", ER=True)
    digest = logic.snapshots.digest()
    crash(viewer)
    viewer.wait_until(lambda: viewer.is_shown("unsavedWork"))
    viewer.click("restoreWork")
    assert (logic.snapshots.digest(), len(logic.lesions.candidates())) == (digest, 1)
