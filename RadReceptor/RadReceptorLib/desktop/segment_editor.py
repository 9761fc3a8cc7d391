"""Slicer's Segment Editor, embedded in the Outline step."""

from typing import Any

import qt
import slicer

from RadReceptorLib.background.timers import single_shot_timer
from RadReceptorLib.panel import widgets
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.display.derived import DerivedNodes
from RadReceptorLib.scene.nodes import segments
from RadReceptorLib.scene.nodes.fingerprint import outline_digest
from RadReceptorLib.scene.nodes.volumes import DERIVED, Node
from RadReceptorLib.signal import Signal

GROWING = "Grow from seeds"
EFFECTS = ["Paint", "Erase", "Draw", "Scissors", "Threshold", GROWING, "Islands", "Smoothing", "Margin"]
OWN_UNDO_KEYS = ("Z", "Y", "Ctrl+Z", "Ctrl+Y", "Ctrl+Shift+Z")
SEEDS, BACKGROUND, BACKGROUND_COLOUR = "RadReceptor seeds", "Background", (0.35, 0.55, 1.0)
SEEDING = "Paint seeds in the lesion, and Background all around it. Then choose Grow from seeds, Initialize and Apply."
SEED_UNDO_STATES, SEED_TABLE_HEIGHT = 20, 90
BRUSH = {"BrushSphere": "1", "BrushDiameterIsRelative": "0", "BrushAbsoluteDiameter": "5"}


class SegmentEditor:
    """The panel's list is the one list of lesions, and its Undo the one Undo, so the editor's own are hidden.

    Grow from seeds needs a background segment, and changes every segment. So it works on a scratch segmentation, and
    only its outcome for the lesion at hand is kept.
    """

    def __init__(self) -> None:
        self.selected = Signal()
        self._nodes, self._scratch = DerivedNodes(), DerivedNodes()
        self._target: tuple[Node, str, Node] | None = None
        self._seeded_from: str | None = None
        """While seeds are painted, this is the digest of the outline that they began with."""
        self._is_retargeting = False
        editor = self._editor = widgets.named(slicer.qMRMLSegmentEditorWidget(), "segmentEditor")
        editor.setSegmentationNodeSelectorVisible(False)
        editor.setSourceVolumeNodeSelectorVisible(False)
        editor.setSwitchToSegmentationsButtonVisible(False)
        editor.setAddRemoveSegmentButtonsVisible(False)
        editor.setAutoShowSourceVolumeNode(False)
        editor.setEffectNameOrder(EFFECTS)
        editor.setProperty("unorderedEffectsVisible", False)
        self._narrow()
        self._part("Show3DButton").toggled.connect(lambda is_on: self._show_3d(is_on))
        growing = editor.effectByName(GROWING).self()
        growing.previewButton.clicked.connect(lambda: self._adopt_preview())
        growing.applyButton.clicked.connect(lambda: self._end_seeding(keep=True))
        self._effect_timer = single_shot_timer(self._follow_effect)  # The editor is still busy when it tells.

        stop = widgets.named(qt.QPushButton("Discard seeds"), "discardSeeds")
        stop.clicked.connect(lambda: self._end_seeding(keep=False))
        self._seeding = widgets.row(widgets.label(SEEDING), stop)
        self.widget = widgets.column(self._seeding, editor)
        self.widget.setEnabled(False)
        self._show_seeding(False)

    def edit(self, segmentation: Node | None, segment_id: str | None, volume: Node | None) -> None:
        target = None if segmentation is None or segment_id is None else (segmentation, segment_id, volume)
        if self._seeded_from is not None and (target != self._target or not self._are_seeds_current()):
            self._target = target
            self._end_seeding(keep=False)
        elif target != self._target or (target and self._seeded_from is None and not self._is_at_target()):
            self._target = target
            self._point_at(target)

    def slice_interactors(self) -> list[Any]:
        manager = slicer.app.layoutManager()
        return [manager.sliceWidget(name).sliceView().interactor() for name in manager.sliceViewNames()]

    def _narrow(self) -> None:
        """Fit the module panel's width: the effects go above their options, and long rows wrap."""
        editor = self._editor
        editor.setProperty("effectColumnCount", len(EFFECTS) + 1)
        editor.findChild(qt.QHBoxLayout, "horizontalLayout").setDirection(qt.QBoxLayout.TopToBottom)
        self._part("EffectsGroupBox").layout().setSpacing(1)
        effects = editor.findChild(qt.QVBoxLayout, "verticalLayout_3")
        effects.takeAt(effects.count() - 1)  # This spacer would part the effects from their options.
        self._part("MaskingGroupBox").setProperty("collapsed", True)
        self._part("SegmentsTableResizableFrame").setFixedHeight(SEED_TABLE_HEIGHT)
        editor.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Maximum)
        for layout in editor.findChildren(qt.QFormLayout):
            layout.setRowWrapPolicy(qt.QFormLayout.WrapLongRows)
        options = [editor.effectByName(name).optionsFrame() for name in EFFECTS]
        for part in (editor, self._part("OptionsGroupBox"), self._part("EffectsOptionsFrame"), *options):
            part.layout().setContentsMargins(0, 0, 0, 0)

    def _is_at_target(self) -> bool:
        return self._target is not None and self._editor.currentSegmentID() == self._target[1]

    def _point_at(self, target: tuple[Node, str, Node] | None) -> None:
        editor, self._is_retargeting = self._editor, True
        self.widget.setEnabled(target is not None)
        try:
            if target is None:
                editor.setActiveEffect(None)
                editor.uninstallKeyboardShortcuts()
                editor.removeViewObservations()
                editor.setSegmentationNode(None)
                return
            editor.setMRMLSegmentEditorNode(self._settings())
            editor.setMRMLScene(slicer.mrmlScene)
            editor.setSegmentationNode(target[0])
            editor.setSourceVolumeNode(target[2])
            editor.setCurrentSegmentID(target[1])
            editor.installKeyboardShortcuts(editor)
            for shortcut in editor.findChildren(qt.QShortcut):
                if shortcut.property("key").toString() in OWN_UNDO_KEYS:
                    shortcut.setEnabled(False)
        finally:
            self._is_retargeting = False

    def _settings(self) -> Node:
        settings = self._nodes.find("RadReceptor editor")
        if settings is None:
            settings = self._nodes.get("vtkMRMLSegmentEditorNode", "RadReceptor editor")
            for name, value in BRUSH.items():
                settings.SetAttribute(name, value)
            settings.AddObserver("ModifiedEvent", lambda node, _: self._settings_changed(node.GetSelectedSegmentID()))
        # A stroke never erases another lesion, but a seed replaces the seeds under it.
        is_seeding = self._seeded_from is not None
        settings.SetOverwriteMode(settings.OverwriteAllSegments if is_seeding else settings.OverwriteNone)
        return settings

    def _settings_changed(self, segment_id: str | None) -> None:
        """Take the panel along when a key or a script changes the editor's segment."""
        self._effect_timer.start()
        is_by_user = not self._is_retargeting and self._seeded_from is None
        if is_by_user and segment_id and self._target is not None and segment_id != self._target[1]:
            self.selected.emit(segment_id)

    def _show_3d(self, is_on: bool) -> None:
        node = self._editor.segmentationNode()
        if node is None or not is_on:
            return
        node.GetDisplayNode().SetVisibility3D(True)  # Scenes of version 1 have it off.
        views.aim_cameras(segments.read_outline(node, self._editor.currentSegmentID()), zoom=True)

    def _follow_effect(self) -> None:
        effect = self._editor.activeEffect()
        if effect is not None and effect.name == GROWING and self._seeded_from is None and self._target is not None:
            self._begin_seeding(*self._target)

    def _begin_seeding(self, segmentation: Node, segment_id: str, volume: Node) -> None:
        self._editor.setActiveEffect(None)
        self._seeded_from = self._digest()
        lesion = segments.segment(segmentation, segment_id)
        seeds = self._scratch.get("vtkMRMLSegmentationNode", SEEDS, listed=True)
        seeds.SetAndObserveTransformNodeID(segmentation.GetTransformNodeID())
        seeds.SetReferenceImageGeometryParameterFromVolumeNode(volume)
        seeds.GetSegmentation().AddEmptySegment(segment_id, lesion.GetName(), lesion.GetColor())
        seeds.GetSegmentation().AddEmptySegment(BACKGROUND, BACKGROUND, BACKGROUND_COLOUR)
        outline = segments.read_outline(segmentation, segment_id)
        if not segments.is_empty(outline):
            segments.write_outline(seeds, segment_id, outline)
        seeds.SetDisplayVisibility(True)
        self._show_seeding(True)
        self._point_at((seeds, segment_id if segments.is_empty(outline) else BACKGROUND, volume))
        self._editor.setActiveEffectByName("Paint")

    def _adopt_preview(self) -> None:
        """Keep the effect's preview from being taken for a reading, saved with the scene, or hidden by blinding."""
        if (preview := self._editor.effectByName(GROWING).self().getPreviewNode()) is not None:
            preview.SetAttribute(DERIVED, "true")
            preview.SetSaveWithScene(False)
            preview.GetDisplayNode().SetSaveWithScene(False)
            preview.SetDisplayVisibility(True)

    def _end_seeding(self, keep: bool) -> None:
        seeds = self._scratch.find(SEEDS)
        if keep and seeds is not None and self._target is not None:
            segmentation, segment_id, _ = self._target
            segments.write_outline(segmentation, segment_id, segments.read_outline(seeds, segment_id))
        self._editor.setActiveEffect(None)
        if seeds is not None and not slicer.mrmlScene.IsClosing():
            self._editor.effectByName(GROWING).self().reset()
        self._seeded_from = None
        self._show_seeding(False)
        self._point_at(self._target)
        self._scratch.remove()

    def _show_seeding(self, is_seeding: bool) -> None:
        self._seeding.setVisible(is_seeding)
        self._part("SegmentsTableResizableFrame").setVisible(is_seeding)
        self._editor.setMaximumNumberOfUndoStates(SEED_UNDO_STATES if is_seeding else 0)
        self._editor.setUndoEnabled(is_seeding)

    def _are_seeds_current(self) -> bool:
        return self._scratch.find(SEEDS) is not None and self._seeded_from == self._digest()

    def _digest(self) -> str:
        assert self._target is not None
        return outline_digest(segments.read_outline(*self._target[:2]))

    def _part(self, name: str) -> qt.QWidget:
        return self._editor.findChild(qt.QWidget, name)
