"""Correcting outlines with the panel's tools and the embedded Segment Editor, in the real application."""

import numpy as np
import qt
import slicer

from support.foci import AT_FOCUS, AT_LOBE, AT_MASS, AT_NOTHING, DUMBBELL, FOCUS, LOBE, MASS, dice, foci_case

YELLOW = "#fff259"


def _opened(desktop, **lesions):
    desktop.open(foci_case(**lesions))
    desktop.view().mrmlSliceNode().JumpSliceByCentering(-32, -24, 16)
    desktop.step("Outline")
    return desktop.find("segmentEditor")


def _effect(desktop, name):
    editor = desktop.find("segmentEditor")
    editor.setActiveEffectByName(name)
    desktop.settle()
    return editor.activeEffect()


def _drag(desktop, *points):
    desktop.drag(*map(desktop.pixel_of, points))


def test_a_box_is_dragged_and_parts_are_clicked_after_a_refusal(desktop):
    _opened(desktop, mass=DUMBBELL)
    desktop.click("pickBox")
    _drag(desktop, np.add(AT_FOCUS, (-7, -7, 0)), np.add(AT_FOCUS, (7, 7, 0)))
    assert dice(desktop.voxels(desktop.logic.lesions.ids()[1]), FOCUS) > 0.8
    desktop.click("removePart")
    _drag(desktop, AT_NOTHING)
    assert "outside the outline" in desktop.text("message")
    _drag(desktop, AT_LOBE)
    assert dice(desktop.voxels("mass"), MASS) > 0.97
    desktop.click("addPart")
    _drag(desktop, AT_LOBE)
    assert desktop.voxels("mass")[LOBE].mean() > 0.8
    _effect(desktop, "Paint")
    assert not desktop.find("addPart").isChecked()


def test_one_undo_serves_strokes_and_automatic_changes(desktop):
    _opened(desktop, mass=DUMBBELL)
    states = [desktop.voxels()]
    _effect(desktop, "Paint")
    for y in (-30, -40):
        _drag(desktop, (-50, y, 16), (-58, y, 16))
        states.append(desktop.voxels())
    desktop.click("smooth")
    states.append(desktop.voxels())
    assert len({one.tobytes() for one in states}) == 4
    for button, expected in [*(("undo", one) for one in states[-2::-1]), *(("redo", one) for one in states[1:])]:
        desktop.click(button)
        assert np.array_equal(desktop.voxels(), expected)
    assert not desktop.is_shown("UndoButton")
    shortcuts = desktop.find("segmentEditor").findChildren(qt.QShortcut)
    keys = {one.key.toString() for one in shortcuts if one.enabled}
    assert "Esc" in keys
    assert not keys & {"Z", "Ctrl+Z"}  # The editor's own Undo must not compete for the key.


def test_the_panel_and_the_editor_select_the_same_lesion(desktop):
    editor = _opened(desktop, mass=MASS, focus=FOCUS)
    desktop.choose("lesion", "Focus")
    assert editor.currentSegmentID() == "focus"
    editor.setCurrentSegmentID("mass")
    desktop.settle()
    assert desktop.find("lesion").currentText.startswith("Mass")
    desktop.choose("kind", "Lymph node")
    assert [desktop.logic.lesions.kind(one) for one in ("mass", "focus")] == ["node", "tumour"]
    desktop.answering("Remove").click("removeLesion")
    desktop.click("undo")
    assert editor.currentSegmentID() == desktop.panel.context.lesion_id == "mass"


def test_every_effect_fits_the_panel_and_3d_shows_the_lesion(desktop):
    editor = _opened(desktop, mass=MASS)
    step = editor
    while not isinstance(step.parent().parent(), qt.QScrollArea):
        step = step.parent()
    widths = {}
    for name in editor.effectNameOrder():
        _effect(desktop, name)
        widths[name] = step.minimumSizeHint.width()
        if desktop.is_shown("discardSeeds"):
            desktop.click("discardSeeds")
    assert max(widths.values()) <= 425, widths  # This leaves room for the tabs' frame and a scroll bar in 447.
    view = slicer.app.layoutManager().threeDWidget(0).threeDView()
    editor.findChild(qt.QWidget, "Show3DButton").setChecked(True)
    desktop.settle()
    view.forceRender()
    picture = view.grab().toImage()
    middle = qt.QColor(picture.pixel(picture.width() // 2 + 3, picture.height() // 2 + 3))
    assert middle.red() > middle.blue() + 40


def test_a_threshold_is_applied_and_undone(desktop):
    _opened(desktop, mass=MASS)
    effect = _effect(desktop, "Threshold")
    effect.setParameter("MinimumThreshold", 200)
    effect.setParameter("MaximumThreshold", 400)
    effect.self().applyButton.click()
    desktop.settle()
    assert np.array_equal(desktop.voxels(), DUMBBELL | FOCUS)
    desktop.click("undo")
    assert np.array_equal(desktop.voxels(), MASS)


def test_growing_from_seeds_changes_the_lesion_at_hand_alone_and_leaves_no_background(desktop):
    editor = _opened(desktop, mass=MASS)
    desktop.click("addLesion")
    new = desktop.logic.lesions.ids()[1]
    _effect(desktop, "Grow from seeds")
    _drag(desktop, np.add(AT_FOCUS, (-1, 0, 0)), np.add(AT_FOCUS, (1, 0, 0)))
    editor.setCurrentSegmentID("Background")
    for side in (-7, 7):
        _drag(desktop, np.add(AT_FOCUS, (side, -7, 0)), np.add(AT_FOCUS, (side, 7, 0)))
    growing = _effect(desktop, "Grow from seeds").self()
    growing.previewButton.click()
    desktop.settle()
    growing.applyButton.click()
    desktop.settle()
    assert dice(desktop.voxels(new), FOCUS) > 0.9
    assert np.array_equal(desktop.voxels("mass"), MASS)
    assert desktop.logic.lesions.ids() == ["mass", new]
    assert len(slicer.util.getNodesByClass("vtkMRMLSegmentationNode")) == 1
    assert editor.currentSegmentID() == new
    desktop.click("undo")
    assert not desktop.voxels(new).any()
    _effect(desktop, "Grow from seeds")
    assert desktop.is_shown("discardSeeds")  # The scene is now closed in the middle of it.


def test_a_scene_loaded_for_a_waiting_reader_is_never_drawn_with_its_outline(desktop, tmp_path):
    _opened(desktop, mass=MASS)
    desktop.logic.lesions.jump_to("mass")
    assert desktop.pixels_of(YELLOW) > 0
    assert slicer.util.saveScene(str(tmp_path / "first.mrb"))
    slicer.mrmlScene.Clear(0)
    desktop.logic.readings.blind_next_cases("R2")
    shown, window = set(), desktop.view().renderWindow()

    def drawn(*_):
        nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
        shown.update(node.GetName() for node in nodes if node.GetDisplayNode() and node.GetDisplayVisibility())

    observer = window.AddObserver("StartEvent", drawn)
    try:
        slicer.util.loadScene(str(tmp_path / "first.mrb"))
        desktop.settle()
        assert desktop.pixels_of(YELLOW) == 0
    finally:
        window.RemoveObserver(observer)
        desktop.logic.readings.blind_next_cases(None)
    assert shown == {desktop.logic.lesions.segmentation.GetName()}
    assert desktop.logic.lesions.empty_ids() == ["mass"]
    assert abs(abs(desktop.view("Yellow").mrmlSliceNode().GetSliceOffset()) - 18) > 8
    desktop.logic.outlining.outline(AT_MASS, lesion_id="mass").result()
    assert desktop.logic.readings.reader(desktop.logic.lesions.segmentation) == ("R2", 1)
