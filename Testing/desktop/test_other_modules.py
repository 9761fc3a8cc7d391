"""Outlines that other modules made are measured as they are, and stay as they were."""

import numpy as np
import slicer
import vtk

from support.dicom_database import LESION, LESION_RAS, database_with, load, series_of, write_study
from support.dicom_database import phases as phase_voxels
from support.dicom_study import DYNAMIC, STUDY_UID, write_series

GRID = np.array([[-1, 0, 0, -10], [0, -1.5, 0, -20], [0, 0, 2, 30], [0, 0, 0, 1]], float)


def add_phases():
    pairs = zip(phase_voxels(), ("dce_pre", "dce_post1", "dce_post2"), strict=True)
    nodes = [slicer.util.addVolumeFromArray(voxels, GRID, name) for voxels, name in pairs]
    slicer.util.setSliceViewerLayers(background=nodes[1], fit=True)


def content(node):
    segmentation, names = node.GetSegmentation(), []
    segmentation.GetContainedRepresentationNames(names)
    source = segmentation.GetSourceRepresentationName()
    data = [segmentation.GetSegment(one).GetRepresentation(source) for one in segmentation.GetSegmentIDs()]
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    parent = tree.GetItemParent(tree.GetItemByDataNode(node))
    return (
        names,
        source,
        [(one, one.GetMTime()) for one in data],
        parent,
    )


def volumes_after_every_step(desktop, node):
    node.CreateDefaultDisplayNodes()
    before = content(node)
    for step in ("Images", "Outline", "Check"):
        desktop.step(step)
    assert desktop.logic.lesions.segmentation == node
    desktop.click("next")
    after = content(node)
    assert after == before
    return [lesion["volume_mm3"] for lesion in desktop.logic.result["lesions"]]


def test_surfaces_stay_surfaces(desktop):
    add_phases()
    sphere = vtk.vtkSphereSource(center=LESION_RAS, radius=7, theta_resolution=60, phi_resolution=60)
    sphere.Update()
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.SetSourceRepresentationToClosedSurface()
    node.AddSegmentFromClosedSurfaceRepresentation(sphere.GetOutput(), "Tumour")
    assert np.allclose(volumes_after_every_step(desktop, node), 4 / 3 * np.pi * 7**3, rtol=0.08)


def test_segments_that_share_a_labelmap_on_another_grid_stay_there(desktop):
    add_phases()
    labels = np.zeros((64, 120, 80), np.uint8)
    labels[24:40, 48:72, 32:48], labels[4:20, 12:36, 8:20] = 1, 2
    grid = np.array([[-0.5, 0, 0, -9.75], [0, -0.5, 0, -19.5], [0, 0, 0.5, 29.25], [0, 0, 0, 1]])
    labelmap = slicer.util.addVolumeFromArray(labels, grid, "labels", "vtkMRMLLabelMapVolumeNode")
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    slicer.modules.segmentations.logic().ImportLabelmapToSegmentationNode(labelmap, node)
    slicer.mrmlScene.RemoveNode(labelmap)
    assert node.GetSegmentation().GetNumberOfLayers() == 1
    parameters = node.GetSegmentation().SerializeAllConversionParameters()
    assert np.allclose(volumes_after_every_step(desktop, node), [8 * 12 * 8, 8 * 12 * 6])
    assert node.GetSegmentation().SerializeAllConversionParameters() == parameters


def test_a_multivolume_is_clicked_in_and_edited_on_its_first_phase_after_contrast(desktop, tmp_path):
    times = {"AcquisitionTime": ["100000", "100200", "100400"]}
    write_series(tmp_path / "study", "dyn", phase_voxels(), times, SeriesNumber=5, **DYNAMIC)
    with database_with(tmp_path / "study", tmp_path):
        load(desktop, series_of(STUDY_UID), "MultiVolume")
        (node,) = desktop.logic.images.nodes()
        assert node.GetDisplayNode().GetFrameComponent() == 1
        desktop.click("next")
        slicer.modules.markups.logic().JumpSlicesToLocation(*LESION_RAS, True)
        desktop.drag(desktop.pixel_of(LESION_RAS))
        assert np.count_nonzero(desktop.voxels() != LESION) < 0.1 * LESION.sum()
        source = desktop.find("segmentEditor").sourceVolumeNode()
        assert np.array_equal(slicer.util.arrayFromVolume(source), phase_voxels()[1])
        desktop.choose("shown", "DCE phase 2")
        assert node.GetDisplayNode().GetFrameComponent() == 2


def test_a_scene_with_a_study_from_the_database_opens_as_it_was_saved(desktop, tmp_path):
    logic, study = desktop.logic, write_study(tmp_path / "study", "A")
    with database_with(tmp_path / "study", tmp_path):
        load(desktop, series_of(study))
        logic.outlining.outline(LESION_RAS).result()
        result, count = logic.predict().result(), len(slicer.util.getNodesByClass("vtkMRMLVolumeNode"))
        assert slicer.util.saveScene(str(tmp_path / "case.mrb"))
        slicer.mrmlScene.Clear(0)
        slicer.util.loadScene(str(tmp_path / "case.mrb"))
        desktop.settle()
        assert (logic.result, len(slicer.util.getNodesByClass("vtkMRMLVolumeNode"))) == (result, count)
    slicer.mrmlScene.Clear(0)
    slicer.util.loadScene(str(tmp_path / "case.mrb"))
    desktop.settle()
    assert logic.result == result
