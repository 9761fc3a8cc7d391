"""How a segment's outline was made, kept in its tags, so that it goes wherever Slicer takes the segment.

The outline as it was made is kept too. So edits are measured whichever module made them, and undoing one takes it back.
"""

import base64
import json
import zlib
from dataclasses import replace
from functools import lru_cache

import numpy as np
import SimpleITK as sitk

from RadReceptorLib.scene.nodes import segments, volumes
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLogic.imaging.case import Making
from RadReceptorLogic.imaging.geometry import index_to_lps, shared_voxels
from RadReceptorLogic.imaging.reading.masks import making_in, making_text
from RadReceptorLogic.worker.wire import image_from

_making_in = lru_cache(maxsize=256)(making_in)


def read_making(node: Node, segment_id: str, outline: sitk.Image) -> Making:
    """Tell how a segment was made, and how far `outline`, its present one, is from that."""
    stated, original = _stated(node, segment_id), _unpacked(segments.read_tag(node, segment_id, "Original"))
    if original is None:
        return stated
    earlier_share, voxels, matrix = original
    matrix = _to_world(node) @ matrix
    if np.array_equal(voxels, sitk.GetArrayViewFromImage(outline)) and np.allclose(matrix, index_to_lps(outline)):
        return replace(stated, edited_share=earlier_share)
    made = image_from(voxels, matrix)
    shared_ml = shared_voxels(made, outline) * np.prod(made.GetSpacing()) / 1000
    dice = min(2 * shared_ml / (segments.volume_ml(made) + segments.volume_ml(outline)), 1.0)
    return replace(stated, edited_share=round(min(earlier_share + 1 - float(dice), 1.0), 4))


def write_making(node: Node, segment_id: str, making: Making, outline: sitk.Image) -> None:
    """Record that this outline was made so. What is drawn by hand has no original to be edited."""
    is_original = making.method != "hand" and not segments.is_empty(outline)
    matrix = np.linalg.inv(_to_world(node)) @ index_to_lps(outline)
    packed = _packed(making.edited_share, sitk.GetArrayViewFromImage(outline), matrix) if is_original else ""
    segments.write_tag(node, segment_id, "Original", packed)
    segments.write_tag(node, segment_id, "Making", making_text(making))


def note_edit(node: Node, segment_id: str, before: sitk.Image, after: sitk.Image) -> None:
    """Bring the record up to date after an edit by any module. Readers of the saved file see only the stated share."""
    if not segments.read_tag(node, segment_id, "Original"):
        write_making(
            node, segment_id, Making("hand") if segments.is_empty(before) else _stated(node, segment_id), before
        )
    segments.write_tag(node, segment_id, "Making", making_text(read_making(node, segment_id, after)))


def read_record(node: Node, segment_id: str) -> list[str]:
    """Return the whole record, for `write_record` to put on a segment."""
    return [segments.read_tag(node, segment_id, name) for name in ("Making", "Original")]


def write_record(node: Node, segment_id: str, record: list[str]) -> None:
    """Give a segment the record of another, or its own earlier one."""
    for name, value in zip(("Making", "Original"), record, strict=True):
        segments.write_tag(node, segment_id, name, value)


def _stated(node: Node, segment_id: str) -> Making:
    return _making_in(segments.read_tag(node, segment_id, "Making"))


def _to_world(node: Node) -> np.ndarray:
    """Return the segmentation's parent transform in LPS, so that moving a case does not count as editing it."""
    matrix = volumes.to_world(np.eye(4), node.GetParentTransformNode())
    return np.eye(4) if matrix is None else volumes.RAS_TO_LPS @ matrix @ volumes.RAS_TO_LPS


def _packed(share: float, voxels: np.ndarray, matrix: np.ndarray) -> str:
    header = json.dumps([share, voxels.shape, matrix.tolist()]).encode()
    return base64.b64encode(zlib.compress(header + b"\n" + np.packbits(voxels != 0).tobytes())).decode()


@lru_cache(maxsize=256)
def _unpacked(text: str) -> tuple[float, np.ndarray, np.ndarray] | None:
    try:
        header, _, bits = zlib.decompress(base64.b64decode(text)).partition(b"\n")
        share, shape, matrix = json.loads(header)
        return share, np.unpackbits(np.frombuffer(bits, np.uint8))[: np.prod(shape)].reshape(shape), np.array(matrix)
    except (ValueError, zlib.error):  # There is none, or it is damaged.
        return None
