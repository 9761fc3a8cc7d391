"""Taking work that Slicer has saved for saved."""

from typing import Any

import slicer

from RadReceptorLib.scene.console.logic import Logic
from RadReceptorLogic.errors import InputError

FILE_SAVED = "fileSaved(qSlicerIO::IOProperties)"


class Saving:
    """Hears of every scene that Slicer saves, whether from its own menu, the console or the panel's question."""

    def __init__(self, logic: Logic) -> None:
        self._logic = logic
        slicer.app.coreIOManager().connect(FILE_SAVED, self._saved)

    def close(self) -> None:
        slicer.app.coreIOManager().disconnect(FILE_SAVED, self._saved)

    def ask(self) -> bool:
        """Show Slicer's Save dialog, and tell whether the work is saved now."""
        if not slicer.util.openSaveDataDialog():
            return False
        if self._logic.drafts.has_unsaved_work:
            raise InputError("Part of the work was not saved, so the case stays open. Save the scene and its outlines.")
        return True

    def _saved(self, properties: dict[str, Any]) -> None:
        """A bundle holds everything. A .mrml file only points to the outlines, which the user may have left out."""
        name = str(properties.get("fileName", "")).lower()
        outlines = [node for node in self._logic.lesions.candidates() if node.IsA("vtkMRMLSegmentationNode")]
        are_written = all(node.GetStorageNode() and not node.GetModifiedSinceRead() for node in outlines)
        if name.endswith(".mrb") or (name.endswith(".mrml") and are_written):
            self._logic.drafts.mark_saved()
