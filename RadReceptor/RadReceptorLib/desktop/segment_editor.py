"""Slicer's Segment Editor, embedded in the Outline step."""

import slicer

from RadReceptorLib.scene.display.derived import DerivedNodes
from RadReceptorLib.scene.nodes.volumes import Node

EFFECTS = ["Paint", "Erase", "Draw", "Scissors", "Islands", "Smoothing", "Margin"]


class SegmentEditor:
    def __init__(self) -> None:
        self._nodes = DerivedNodes()
        self._target: tuple[Node, str, Node] | None = None
        self.widget = slicer.qMRMLSegmentEditorWidget()
        self.widget.setMaximumNumberOfUndoStates(20)
        self.widget.setSegmentationNodeSelectorVisible(False)
        self.widget.setSourceVolumeNodeSelectorVisible(False)
        self.widget.setSwitchToSegmentationsButtonVisible(False)
        self.widget.setAddRemoveSegmentButtonsVisible(False)  # the panel's own also look after kinds and sequences
        self.widget.setAutoShowSourceVolumeNode(False)
        self.widget.setEffectNameOrder(EFFECTS)
        self.widget.setProperty("unorderedEffectsVisible", False)
        self.widget.setEnabled(False)

    def edit(self, segmentation: Node | None, segment_id: str | None, volume: Node | None) -> None:
        target = None if segmentation is None or segment_id is None else (segmentation, segment_id, volume)
        if target == self._target:
            return
        self._target = target
        self.widget.setEnabled(target is not None)
        if target is None:
            self.widget.setActiveEffect(None)
            self.widget.uninstallKeyboardShortcuts()
            self.widget.removeViewObservations()
            self.widget.setSegmentationNode(None)
            return
        settings = self._nodes.get("vtkMRMLSegmentEditorNode", "RadReceptor editor")
        settings.SetOverwriteMode(settings.OverwriteNone)
        self.widget.setMRMLSegmentEditorNode(settings)
        self.widget.setMRMLScene(slicer.mrmlScene)
        self.widget.setSegmentationNode(segmentation)
        self.widget.setSourceVolumeNode(volume)
        self.widget.setCurrentSegmentID(segment_id)
        self.widget.installKeyboardShortcuts()

    def remember(self) -> None:
        if self._target is not None:
            self.widget.saveStateForUndo()
