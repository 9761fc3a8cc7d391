"""What the slice and 3D views show, set through their nodes."""

import numpy as np
import SimpleITK as sitk
import slicer

from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLogic.imaging.geometry import index_to_lps

ZOOMED_FIELD_MM = 130.0
ZOOMED_LESION_WIDTHS = 2.4


def slice_nodes() -> list[Node]:
    return slicer.util.getNodesByClass("vtkMRMLSliceNode")


def three_d_nodes() -> list[Node]:
    return slicer.util.getNodesByClass("vtkMRMLViewNode")


def composite_nodes() -> list[Node]:
    return slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")


def background() -> Node | None:
    shown = (node.GetBackgroundVolumeID() for node in composite_nodes())
    return next((slicer.mrmlScene.GetNodeByID(node_id) for node_id in shown if node_id), None)


def show_volume(node: Node, fit: bool = False) -> None:
    slicer.util.setSliceViewerLayers(background=node)
    if fit:
        for view in slice_nodes():
            if logic := slicer.app.applicationLogic().GetSliceLogic(view):
                view.RotateToVolumePlane(node)
                logic.FitSliceToAll()
                logic.SnapSliceOffsetToIJK()


def points_ras(outline: sitk.Image) -> np.ndarray:
    """The centres of an outline's voxels."""
    matrix = index_to_lps(outline)
    return (np.argwhere(sitk.GetArrayViewFromImage(outline)) @ matrix[:3, :3].T + matrix[:3, 3]) * [-1, -1, 1]


def jump_to(outline: sitk.Image, zoom: bool = False) -> None:
    """Centre the views on the voxel of an outline that is nearest to its middle."""
    points = points_ras(outline)
    if not len(points):
        return
    middle, size_mm = points.mean(axis=0), float(np.ptp(points, axis=0).max())
    centre = points[np.linalg.norm(points - middle, axis=1).argmin()].tolist()
    for view in slice_nodes():
        width, height, depth = view.GetFieldOfView()
        if zoom and min(width, height) > 0:
            scale = max(ZOOMED_FIELD_MM, ZOOMED_LESION_WIDTHS * size_mm) / min(width, height)
            view.SetFieldOfView(width * scale, height * scale, depth)
        view.SetXYZOrigin(0, 0, 0)
        view.JumpSliceByCentering(*centre)
    aim_cameras(outline, zoom)


def aim_cameras(outline: sitk.Image, zoom: bool = False) -> None:
    """Centre the 3D views on an outline."""
    points = points_ras(outline)
    if not len(points):
        return
    middle, size_mm = points.mean(axis=0), float(np.ptp(points, axis=0).max())
    if zoom:  # From so near, the box and its huge letters say nothing about directions, and a small marker does.
        for view in three_d_nodes():
            view.SetBoxVisible(False)
            view.SetAxisLabelsVisible(False)
            if view.GetOrientationMarkerType() == view.OrientationMarkerTypeNone:
                view.SetOrientationMarkerType(view.OrientationMarkerTypeAxes)
    for node in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        camera = node.GetCamera()
        distance = max(5 * size_mm, 150) if zoom else camera.GetDistance()
        position = middle - distance * np.array(camera.GetDirectionOfProjection())
        camera.SetPosition(*position)
        camera.SetFocalPoint(*middle)
        node.ResetClippingRange()
