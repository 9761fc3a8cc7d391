"""Segments to outlines and back."""

from functools import lru_cache
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from RadReceptorLib.scene.nodes import frames, hierarchy, volumes
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.geometry import bounding_box, image_at, index_to_lps
from RadReceptorLogic.worker.wire import image_from

LABELMAP = "Binary labelmap"
GRID = "Reference image geometry"
SURFACE_SPACING_MM = 0.4
OUTLINE_COLOUR = (1.0, 0.95, 0.35)
DIMMED = 0.46875


def segment_ids(node: Node | None) -> list[str]:
    return list(node.GetSegmentation().GetSegmentIDs()) if node else []


def segment(node: Node, segment_id: str) -> Any:
    found = node.GetSegmentation().GetSegment(segment_id)
    if found is None:
        raise InputError("The segmentation has no such lesion. Use one of the IDs that `lesions.ids()` lists.")
    return found


def read_tag(node: Node, segment_id: str, name: str) -> str:
    value = vtk.reference("")
    segment(node, segment_id).GetTag(f"RadReceptor.{name}", value)
    return str(value)


def write_tag(node: Node, segment_id: str, name: str, value: str) -> None:
    segment(node, segment_id).SetTag(f"RadReceptor.{name}", value)


def read_outline(node: Node, segment_id: str) -> sitk.Image:
    """A segment's voxels where the views show them, cropped. The node is left as it is."""
    found, transform = segment(node, segment_id), node.GetParentTransformNode()
    source = found.GetRepresentation(node.GetSegmentation().GetSourceRepresentationName())
    version = (source and source.GetMTime(), found.GetLabelValue(), transform and transform.GetTransformToWorldMTime())
    return _read_outline(node.GetID(), segment_id, (*version, transform and transform.GetID()))


@lru_cache(maxsize=256)
def _read_outline(node_id: str, segment_id: str, version: tuple[Any, ...]) -> sitk.Image:
    node = slicer.mrmlScene.GetNodeByID(node_id)
    labelmap, label = _labelmap(node, segment_id)
    if labelmap is None or labelmap.IsEmpty() or labelmap.GetPointData().GetScalars() is None:
        return _cropped(np.zeros((1, 1, 1), bool), np.eye(4))
    outline = _cropped(volumes.voxels_of(labelmap) == label, volumes.oriented_matrix(labelmap))
    transform = node.GetParentTransformNode()
    placed = volumes.to_world(volumes.index_matrix(index_to_lps(outline)), transform)
    if placed is not None:
        return image_from(sitk.GetArrayViewFromImage(outline), volumes.index_matrix(placed))
    warped = volumes.warp(oriented_image(_padded(outline)), transform, interpolate=False)
    return _cropped(volumes.voxels_of(warped) != 0, volumes.oriented_matrix(warped))


forget_outlines = _read_outline.cache_clear


def _labelmap(node: Node, segment_id: str) -> tuple[Any, int]:
    segmentation = node.GetSegmentation()
    if not segmentation.ContainsRepresentation(LABELMAP):  # surfaces or contours: convert a copy
        original, segmentation = segmentation, slicer.vtkSegmentation()
        segmentation.DeepCopy(original)
        if _grid(node) is None:  # Slicer would choose 250 voxels a side, however small the lesion.
            grid = slicer.vtkOrientedImageData()
            grid.SetSpacing([SURFACE_SPACING_MM] * 3)
            grid.SetDimensions(1, 1, 1)
            segmentation.SetConversionParameter(GRID, slicer.vtkSegmentationConverter.SerializeImageGeometry(grid))
        segmentation.CreateRepresentation(LABELMAP)
    found = segmentation.GetSegment(segment_id)
    return found.GetRepresentation(LABELMAP), found.GetLabelValue()


def _cropped(inside: np.ndarray, matrix: np.ndarray) -> sitk.Image:
    box = bounding_box(inside)
    if not inside[box].size:
        return image_from(np.zeros((1, 1, 1), np.uint8), np.eye(4))
    first = np.eye(4)
    first[:3, 3] = [axis.start for axis in box]
    return image_from(inside[box].astype(np.uint8), matrix @ first)


def _padded(outline: sitk.Image) -> sitk.Image:
    return image_at(np.pad(sitk.GetArrayViewFromImage(outline), 2), outline, (-2, -2, -2))


def is_empty(outline: sitk.Image) -> bool:
    return not sitk.GetArrayViewFromImage(outline).any()


def volume_ml(outline: sitk.Image) -> float:
    return float(np.count_nonzero(sitk.GetArrayViewFromImage(outline)) * np.prod(outline.GetSpacing()) / 1000)


def oriented_image(outline: sitk.Image) -> Any:
    image = slicer.vtkOrientedImageData()
    image.SetDimensions(outline.GetSize())
    image.GetPointData().SetScalars(numpy_to_vtk(sitk.GetArrayViewFromImage(outline).ravel(), deep=True))
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(volumes.index_matrix(index_to_lps(outline))))
    return image


def new_segmentation(name: str, reference: Node, grid_of: sitk.Image | None = None) -> Node:
    """A segmentation over a volume, on its grid or an outline's, drawn unfilled so that the lesion stays readable."""
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", slicer.mrmlScene.GenerateUniqueName(name))
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetVisibility2DFill(False)
    node.SetAndObserveTransformNodeID(reference.GetTransformNodeID())
    node.SetReferenceImageGeometryParameterFromVolumeNode(reference)
    hierarchy.file_under(node, frames.source_of(reference))
    grid = _grid(node)
    if grid_of is not None and not is_empty(grid_of) and not _move_to_lattice(own := _local(node, grid_of), grid):
        to_own, extent = vtk.vtkTransform(), [0] * 6
        slicer.vtkOrientedImageDataResample.GetTransformBetweenOrientedImages(grid, own, to_own)
        slicer.vtkOrientedImageDataResample.TransformExtent(grid.GetExtent(), to_own, extent)
        own.SetExtent(extent)
        node.GetSegmentation().SetConversionParameter(GRID, slicer.vtkSegmentationConverter.SerializeImageGeometry(own))
    return node


def is_editable(node: Node) -> bool:
    """Tell whether a segmentation can be drawn in without converting it from surfaces or contours."""
    return node.GetSegmentation().GetSourceRepresentationName() == LABELMAP


def write_outline(node: Node, segment_id: str, outline: sitk.Image) -> None:
    """Replace one segment's voxels. It gets a layer of its own, so that no overlapping segment loses any."""
    if not is_editable(node):
        raise InputError(
            "This segmentation holds surfaces or contours, which RadReceptor measures but does not change. "
            "Make its binary labelmap the source in the Segmentations module, or choose None under Images."
        )
    image, grid = _local(node, outline), _grid(node)
    if grid is not None and not _move_to_lattice(image, grid):
        resampled = slicer.vtkOrientedImageData()
        padded = _local(node, _padded(outline))
        slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
            padded, grid, resampled, False, True
        )
        image = resampled
    node.GetSegmentation().SeparateSegmentLabelmap(segment_id)
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(image, node, segment_id)


def _local(node: Node, outline: sitk.Image) -> Any:
    """An outline in a segmentation's own coordinates, before its parent transform."""
    image = oriented_image(outline)
    if (transform := node.GetParentTransformNode()) is not None:
        from_world = vtk.vtkGeneralTransform()
        transform.GetTransformFromWorld(from_world)
        slicer.vtkOrientedImageDataResample.TransformOrientedImage(image, from_world)
    return image


def _grid(node: Node) -> Any:
    """The grid that a segmentation is edited and saved on, without voxels; None if it has none."""
    grid, text = slicer.vtkOrientedImageData(), node.GetSegmentation().GetConversionParameter(GRID)
    return grid if text and slicer.vtkSegmentationConverter.DeserializeImageGeometry(text, grid, False) else None


def _move_to_lattice(image: Any, grid: Any) -> bool:
    """If a cropped image lies on a grid, express it in that grid's indices, so that nothing is resampled."""
    own, wanted = vtk.vtkMatrix4x4(), vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(own)
    grid.GetImageToWorldMatrix(wanted)
    relative = np.linalg.inv(slicer.util.arrayFromVTKMatrix(wanted)) @ slicer.util.arrayFromVTKMatrix(own)
    shift = np.rint(relative[:3, 3])
    if not (np.allclose(relative[:3, :3], np.eye(3), atol=1e-5) and np.allclose(relative[:3, 3], shift, atol=1e-2)):
        return False
    image.SetExtent(*(np.array(image.GetExtent()) + np.repeat(shift, 2)).astype(int).tolist())
    image.SetImageToWorldMatrix(wanted)
    return True


def emphasise(node: Node | None, segment_id: str | None) -> None:
    """Dim the outlines of all segments but one, or with None of none. Opacities that the user set stay."""
    display = node and node.GetDisplayNode()
    if display is None:
        return
    for one in segment_ids(node):
        former, wanted = (DIMMED, 1.0) if segment_id in (one, None) else (1.0, DIMMED)
        if display.GetSegmentOpacity2DOutline(one) == former:
            display.SetSegmentOpacity2DOutline(one, wanted)


def add_display_segment(node: Node, name: str, outline: sitk.Image, colour: tuple[float, float, float]) -> None:
    """Add a segment that keeps the outline's own grid, for a node that is only looked at."""
    added = slicer.vtkSegment()
    added.SetName(name)
    added.SetColor(*colour)
    added.AddRepresentation(LABELMAP, oriented_image(_padded(outline)))
    node.GetSegmentation().AddSegment(added)
