"""Messages between the panel and the worker: one JSON line each, with volumes in memory-mapped files.

Slicer's process imports this file, so it needs only numpy and SimpleITK.
"""

import base64
import json
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion, Making, Series
from RadReceptorLogic.imaging.geometry import index_to_lps
from RadReceptorLogic.imaging.identity import Identity
from RadReceptorLogic.imaging.reading.survey import Doubt, SeriesListing, Survey

FOLDER_PREFIX = "radreceptor-images-"
ABANDONED_AFTER_S = 600
CHUNK_BYTES = 16 << 20
_RECORDS: dict[str, Any] = {
    record.__name__: record for record in (Case, Doubt, Identity, Lesion, Making, Series, SeriesListing, Survey)
}


@dataclass(frozen=True, eq=False)
class Volume:
    """An image too large for a message. It stands in for a SimpleITK image, whose voxels would be a copy."""

    key: str
    """Changes whenever the voxels or their position do."""
    voxels: np.ndarray
    index_to_lps: np.ndarray

    def image(self) -> sitk.Image:
        return image_from(self.voxels, self.index_to_lps)

    def chunks(self) -> Iterator[memoryview]:
        """The voxels' bytes, in pieces small enough to handle between two events of a window."""
        flat = np.ascontiguousarray(self.voxels).reshape(-1).view(np.uint8)
        return (flat[first : first + CHUNK_BYTES].data for first in range(0, flat.size, CHUNK_BYTES))


def volume_of(image: sitk.Image) -> Any:
    """Copy an image into a `Volume`, which takes its place in a record that crosses to the panel."""
    return Volume(os.urandom(8).hex(), sitk.GetArrayFromImage(image), index_to_lps(image))


def with_volumes(survey: Survey) -> Survey:
    """Return the survey with `Volume`s for its images."""
    series = {name: replace(one, frames=tuple(map(volume_of, one.frames))) for name, one in survey.case.series.items()}
    unnamed = {name: volume_of(image) for name, image in survey.unnamed.items()}
    return replace(survey, case=replace(survey.case, series=series), unnamed=unnamed)


def image_from(voxels: np.ndarray, index_to_lps: np.ndarray) -> sitk.Image:
    """The inverse of `geometry.index_to_lps`."""
    axes = index_to_lps[:3, 2::-1]
    spacing = np.linalg.norm(axes, axis=0)
    image = sitk.GetImageFromArray(voxels, isVector=False)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((axes / spacing).ravel().tolist())
    image.SetOrigin(index_to_lps[:3, 3].tolist())
    return image


class Exchange:
    """The private folders through which one panel and its worker pass volumes. Each lasts for one message."""

    def __init__(self, prefix: str | None = None) -> None:
        self.prefix = prefix or str(Path(tempfile.gettempdir(), f"{FOLDER_PREFIX}{os.urandom(8).hex()}-"))

    def new_file(self) -> Path:
        prefix = Path(self.prefix)
        return Path(tempfile.mkdtemp(prefix=prefix.name, dir=prefix.parent), "voxels")

    def clear(self) -> None:
        prefix = Path(self.prefix)
        for folder in prefix.parent.glob(f"{prefix.name}*"):
            shutil.rmtree(folder, ignore_errors=True)

    def clear_abandoned(self) -> None:
        """Remove what was left when a panel and its worker both died in the middle of a message."""
        for folder in Path(self.prefix).parent.glob(f"{FOLDER_PREFIX}*"):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > ABANDONED_AFTER_S:
                    shutil.rmtree(folder)


def encode(message: Any, file_for: Callable[[Volume], Path | None]) -> bytes:
    """One line. `file_for` says where a volume's voxels will lie, or None if the receiver has them already."""

    def plain(value: Any) -> Any:
        if isinstance(value, Volume):
            file = file_for(value)
            layout = _layout(value.voxels, value.index_to_lps)
            return {"$": "Volume", "key": value.key, "file": file and str(file), **layout}
        if isinstance(value, sitk.Image):
            voxels = sitk.GetArrayViewFromImage(value)
            return {"$": "Image", "bytes": zlib.compress(voxels.tobytes(), 1), **_layout(voxels, index_to_lps(value))}
        if isinstance(value, bytes):
            return {"$": "bytes", "base64": base64.b64encode(value).decode()}
        if type(value) in _RECORDS.values():
            return {"$": type(value).__name__, **{field.name: getattr(value, field.name) for field in fields(value)}}
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if not isinstance(value, os.PathLike):
            raise InputError(f"A {type(value).__name__} cannot be passed on from Slicer. Save it, and give its path.")
        return os.fspath(value)

    return json.dumps(message, default=plain).encode() + b"\n"


def decode(line: bytes, receive: Callable[[str, Volume | None], Any] = lambda key, volume: volume) -> Any:
    """The message of a line. `receive` gets each volume, or None for one sent earlier, and gives its stand-in."""

    def rich(value: dict[str, Any]) -> Any:
        match value.pop("$", None):
            case None:
                return value
            case "bytes":
                return base64.b64decode(value["base64"])
            case "Image":
                voxels = np.frombuffer(zlib.decompress(value["bytes"]), value["dtype"]).reshape(value["shape"])
                return image_from(voxels, np.array(value["matrix"]))
            case "Volume" if value["file"] is None:
                return receive(value["key"], None)
            case "Volume":
                voxels = np.memmap(value["file"], value["dtype"], "r", shape=tuple(value["shape"]))
                return receive(value["key"], Volume(value["key"], voxels, np.array(value["matrix"])))
            case record:
                return _RECORDS[record](**{k: tuple(v) if isinstance(v, list) else v for k, v in value.items()})

    return json.loads(line, object_hook=rich)


def _layout(voxels: np.ndarray, matrix: np.ndarray) -> dict[str, Any]:
    return {"dtype": voxels.dtype.str, "shape": voxels.shape, "matrix": matrix}
