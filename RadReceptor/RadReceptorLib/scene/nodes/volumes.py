"""Volume nodes to plain volumes and back. What is measured is what the views show, parent transforms included."""

import json
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import get_vtk_array_type, vtk_to_numpy

from RadReceptorLib.background.queue import Steps
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.worker.wire import CHUNK_BYTES, Volume

Node = Any
"""An MRML node. VTK's wrappers carry no types."""

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
REVERSE_AXES = np.eye(4)[[2, 1, 0, 3]]
SERIES_CLASSES = ("vtkMRMLSequenceNode", "vtkMRMLMultiVolumeNode", "vtkMRMLDiffusionWeightedVolumeNode")
DERIVED = "RadReceptor.Derived"


def nodes_of(class_name: str) -> list[Node]:
    """The user's nodes of exactly this class: neither hidden ones nor RadReceptor's own overlays."""
    found = slicer.util.getNodesByClass(class_name)
    return [
        node
        for node in found
        if node.GetClassName() == class_name and not node.GetHideFromEditors() and not node.GetAttribute(DERIVED)
    ]


def remove_node(node: Node) -> None:
    """Remove a node with its display, storage and item, which the standalone viewer's scene would leave behind."""
    displays, storage = [], None
    if node.IsA("vtkMRMLDisplayableNode"):
        displays = [node.GetNthDisplayNode(index) for index in range(node.GetNumberOfDisplayNodes())]
        storage = node.GetStorageNode()
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = tree.GetItemByDataNode(node)
    # On the desktop a plugin removes the item with its node, but not while the scene is closing.
    if item and (slicer.mrmlScene.IsClosing() or not tree.GetItemOwnerPluginName(item)):
        tree.RemoveItem(item, False, False)
    # A legend needs its node, and a view makes a new display node for a volume that has lost its first.
    for one in [*displays[:0:-1], node, *displays[:1], storage]:
        if one is not None and slicer.mrmlScene.IsNodePresent(one):
            slicer.mrmlScene.RemoveNode(one)


def image_nodes() -> list[Node]:
    """Every node that can be assigned to a sequence. A Sequence stands for its browser's proxy volume."""
    series = [node for name in SERIES_CLASSES for node in nodes_of(name) if _holds_images(node)]
    proxies = [shown_node(node) for node in series]
    return series + [node for node in nodes_of("vtkMRMLScalarVolumeNode") if node not in proxies]


def _holds_images(node: Node) -> bool:
    return not node.IsA("vtkMRMLSequenceNode") or node.GetDataNodeClassName() == "vtkMRMLScalarVolumeNode"


def shown_node(node: Node) -> Node | None:
    """The volume that the views show for a node."""
    if not node.IsA("vtkMRMLSequenceNode"):
        return node
    browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForSequenceNode(node)
    return browser.GetProxyNode(node) if browser else None


def frames(node: Node, transformed: bool = True) -> list[Volume]:
    """A node's images in order, sharing its memory unless a transform warps them."""
    placed = shown_node(node)
    transform = placed.GetParentTransformNode() if placed and transformed else None
    if node.IsA("vtkMRMLSequenceNode"):
        members = [node.GetNthDataNode(index) for index in range(node.GetNumberOfDataNodes())]
    else:
        members = [node]
    return [volume for member in members for volume in _volumes(member, transform)]


def _volumes(node: Node, transform: Node | None) -> list[Volume]:
    data = node.GetImageData()
    if data is None or data.GetPointData().GetScalars() is None:
        raise InputError("An assigned volume holds no image. Load it again, or assign another.")
    components = data.GetNumberOfScalarComponents()
    if components > 1 and node.GetClassName() not in SERIES_CLASSES:
        raise InputError("An assigned volume is in colour. Assign the original grey-scale MR images.")
    ijk_to_ras = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(ijk_to_ras)
    own = slicer.util.arrayFromVTKMatrix(ijk_to_ras)
    placed = to_world(own, transform)
    if placed is None:
        key = f"{data.GetMTime()} {own.tolist()} {transform.GetTransformToWorldMTime()}"  # type: ignore[union-attr]
        data = _warped(key, data, ijk_to_ras, transform)
        matrix = oriented_matrix(data)
    else:
        key, matrix = f"{data.GetMTime()} {placed.tolist()}", index_matrix(placed)
    voxels = voxels_of(data)
    if components == 1:
        return [Volume(key, voxels, matrix)]
    return [Volume(f"{key} {index}", voxels[..., index], matrix) for index in range(components)]


_warped_cache: dict[str, Any] = {}
WARPED_CACHE_SIZE = 16


def _warped(key: str, data: Any, ijk_to_ras: Any, transform: Node) -> Any:
    if key not in _warped_cache:
        if len(_warped_cache) >= WARPED_CACHE_SIZE:
            del _warped_cache[next(iter(_warped_cache))]
        image = slicer.vtkOrientedImageData()
        image.DeepCopy(data)
        image.SetImageToWorldMatrix(ijk_to_ras)
        _warped_cache[key] = warp(image, transform, interpolate=True)
    return _warped_cache[key]


def forget_warped() -> None:
    """Free the resampled copies of warped volumes."""
    _warped_cache.clear()


def to_world(ijk_to_ras: np.ndarray, transform: Node | None) -> np.ndarray | None:
    """Fold a parent transform into a grid's matrix. None if it bends or shears the grid, so that no matrix serves."""
    if transform is None:
        return ijk_to_ras
    if not transform.IsTransformToWorldLinear():
        return None
    matrix = vtk.vtkMatrix4x4()
    transform.GetMatrixTransformToWorld(matrix)
    moved = slicer.util.arrayFromVTKMatrix(matrix) @ ijk_to_ras
    return moved if np.allclose(_angles(moved), _angles(ijk_to_ras), atol=1e-4) else None


def _angles(matrix: np.ndarray) -> np.ndarray:
    axes = matrix[:3, :3] / np.linalg.norm(matrix[:3, :3], axis=0)
    return axes.T @ axes


def warp(image: Any, transform: Node, interpolate: bool) -> Any:
    """Resample an oriented image, in place, to where a transform shows it."""
    to_world = vtk.vtkGeneralTransform()
    transform.GetTransformToWorld(to_world)
    slicer.vtkOrientedImageDataResample.TransformOrientedImage(image, to_world, False, True, interpolate)
    return image


def voxels_of(data: Any) -> np.ndarray:
    voxels = vtk_to_numpy(data.GetPointData().GetScalars())
    return voxels.reshape(data.GetDimensions()[::-1] + voxels.shape[1:])


def index_matrix(ijk_to_ras: np.ndarray) -> np.ndarray:
    """Slicer's IJK-to-RAS matrix as the logic's (k, j, i)-to-LPS one. It is its own inverse."""
    return RAS_TO_LPS @ ijk_to_ras @ REVERSE_AXES


def oriented_matrix(image: Any) -> np.ndarray:
    """The (k, j, i)-to-LPS matrix of an oriented image's array, whose extent need not start at 0."""
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    first = np.eye(4)
    first[:3, 3] = image.GetExtent()[::2]
    return index_matrix(slicer.util.arrayFromVTKMatrix(matrix) @ first)


def flip_point(point: Any) -> list[float]:
    """RAS to LPS, and LPS to RAS."""
    return [-float(point[0]), -float(point[1]), float(point[2])]


def image_data(volume: Volume) -> Steps[Any]:
    """Copy the voxels into a VTK image, pausing between pieces."""
    voxels, data = volume.voxels, vtk.vtkImageData()
    wide = voxels.dtype.kind in "iu" and voxels.dtype.itemsize == 8  # which Slicer's volumes cannot hold
    data.SetDimensions(voxels.shape[::-1])
    data.AllocateScalars(get_vtk_array_type(float if wide else voxels.dtype), 1)
    target, slices = voxels_of(data), max(CHUNK_BYTES // voxels[0].nbytes, 1)
    for first in range(0, len(voxels), slices):
        yield
        target[first : first + slices] = voxels[first : first + slices]
    return data


def fill(node: Node, data: Any, index_to_lps: np.ndarray, window: tuple[float, float]) -> Node:
    """Give a scalar volume node its image. Setting the window first saves Slicer a pass over the voxels."""
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().AutoWindowLevelOff()
    node.GetDisplayNode().SetWindowLevelMinMax(*window)
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(index_matrix(index_to_lps)))
    node.SetAndObserveImageData(data)
    return node


def grey_window(volumes: list[Volume]) -> tuple[float, float]:
    """One window for all frames of a series, so that enhancement shows as brightness."""
    sample = np.concatenate([v.voxels.reshape(-1)[:: v.voxels.size // 100_000 | 1] for v in volumes]).astype(float)
    finite = sample[np.isfinite(sample)]
    low, high = np.percentile(finite, [0.1, 99.99]) if finite.size else (0.0, 1.0)
    return float(low), float(low + 1.1 * (high - low) if high > low else low + 1)


def read_attribute(node: Node, name: str, default: Any = None) -> Any:
    """A JSON value that RadReceptor keeps on a node, and so in the saved scene."""
    text = node.GetAttribute(f"RadReceptor.{name}")
    return json.loads(text) if text else default


def write_attribute(node: Node, name: str, value: Any) -> None:
    node.SetAttribute(f"RadReceptor.{name}", None if value is None else json.dumps(value))
