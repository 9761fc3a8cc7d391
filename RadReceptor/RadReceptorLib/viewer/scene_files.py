"""Saving and opening the scene as a Slicer bundle (.mrb), which desktop Slicer opens too."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import SimpleITK as sitk
import slicer

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.outputs import NOT_WHOLE, require_free, writing
from RadReceptorLogic.worker.wire import FOLDER_PREFIX


@contextmanager
def _private_cache() -> Iterator[Path]:
    """Slicer packs and unpacks a bundle in its cache. After a crash, a later start removes this one."""
    with tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX) as folder:
        slicer.mrmlScene.GetCacheManager().SetRemoteCacheDirectory(folder)
        yield Path(folder)


def save_scene(path: Path, replace: bool = False) -> None:
    """Write the scene whole, or leave the file as it was."""

    def write(scratch: Path) -> None:
        with _private_cache():
            if not slicer.mrmlScene.WriteToMRB(str(scratch)):
                raise InputError(NOT_WHOLE)

    require_free([path], replace)
    with writing(replace) as outputs:
        outputs.file(path, write, _is_whole)


def _is_whole(bundle: Path) -> bool:
    """Read back every file that the scene lists, because Slicer reports success when the disk fills up under it."""
    try:
        with zipfile.ZipFile(bundle) as archive, _private_cache() as folder:
            (scene,) = (name for name in archive.namelist() if name.endswith(".mrml"))
            for node in ElementTree.fromstring(archive.read(scene)):
                if node.tag.endswith("Storage") and (name := node.get("fileName")):
                    file = Path(archive.extract(f"{scene.rpartition('/')[0]}/{unquote(name)}", folder))
                    if file.suffix == ".nrrd":
                        sitk.ReadImage(str(file))
                    elif not file.stat().st_size:
                        return False
                    file.unlink()
    except (zipfile.BadZipFile, ElementTree.ParseError, KeyError, RuntimeError, ValueError):
        return False
    return True


def open_scene(path: Path) -> None:
    """Replace the scene. A file that is no bundle leaves it as it is."""
    if not zipfile.is_zipfile(path):
        raise InputError("The file is not a Slicer scene bundle, or is cut short. Choose a complete .mrb file.")
    slicer.mrmlScene.Clear(0)
    with _private_cache():
        is_whole = slicer.mrmlScene.ReadFromMRB(str(path), False)
    if not is_whole:
        raise InputError("The scene could be read only in part. Open it in desktop Slicer.")
