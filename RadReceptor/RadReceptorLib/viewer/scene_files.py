"""Saving and opening the scene as a Slicer bundle (.mrb), which desktop Slicer opens too."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import slicer

from RadReceptorLib.scene.nodes import segments, volumes
from RadReceptorLib.scene.nodes.fingerprint import outline_digest
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import replacing
from RadReceptorLogic.worker.wire import FOLDER_PREFIX


@contextmanager
def _private_cache() -> Iterator[None]:
    """Slicer packs and unpacks a bundle in its cache. After a crash, a later start removes this one."""
    with tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX) as folder:
        slicer.mrmlScene.GetCacheManager().SetRemoteCacheDirectory(folder)
        yield


def save_scene(path: Path) -> None:
    with _private_cache(), replacing(path, holds_images=True) as scratch:
        if not slicer.mrmlScene.WriteToMRB(str(scratch)) or not zipfile.is_zipfile(scratch):
            raise InputError("The scene could not be saved. Check the folder's rights and free space.")


def open_scene(path: Path) -> None:
    """Replace the scene. A file that is no bundle leaves it as it is."""
    if not zipfile.is_zipfile(path):
        raise InputError("The file is not a Slicer scene bundle, or is cut short. Choose a complete .mrb file.")
    slicer.mrmlScene.Clear(0)
    with _private_cache():
        is_whole = slicer.mrmlScene.ReadFromMRB(str(path), False)
    if not is_whole:
        raise InputError("The scene could be read only in part. Open it in desktop Slicer.")


def outline_state() -> list[tuple[list[str], object]]:
    """Every segmentation's outlines and reviews, to tell whether there is unsaved work."""
    return [
        (
            [outline_digest(segments.read_outline(node, one)) for one in segments.segment_ids(node)],
            volumes.read_attribute(node, "Reviews"),
        )
        for node in volumes.nodes_of("vtkMRMLSegmentationNode")
    ]
