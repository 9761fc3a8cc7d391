"""A second patient, opened while the first is still in the scene."""

import pytest
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion, Series
from support.ball import ball


@pytest.fixture
def first(viewer):
    """Opens a case with an outline and a T2WI, and then one with neither. Gives the first one's nodes."""
    logic, (image, mask) = viewer.logic, ball()
    viewer.open(Case({"DCE": Series((image, image)), "T2WI": Series((image,))}, (Lesion("ball", "Ball", mask),)))
    nodes = {"segmentation": logic.lesions.segmentation} | {s: logic.images.assigned(s) for s in ("DCE", "T2WI")}
    viewer.open(Case({"DCE": Series((image, image, image))}))
    return nodes


def test_one_patients_outline_is_neither_offered_nor_measured_on_the_next(viewer, first):
    assert viewer.logic.lesions.candidates() == []
    viewer.logic.lesions.choose(first["segmentation"])
    with pytest.raises(InputError, match="another case"):
        viewer.logic.predict().result()

    viewer.logic.images.assign("DCE", first["DCE"])
    assert viewer.logic.snapshots.case().lesions[0].name == "Ball"


def test_one_patients_images_never_join_the_next(viewer, first):
    images = viewer.logic.images
    viewer.click("guess")
    assert [node.GetName() for node in images.nodes()] == [
        f"Case 2: DCE {phase}" for phase in ("pre-contrast", "phase 1", "phase 2")
    ]
    images.assign("T2WI", first["T2WI"])
    with pytest.raises(InputError, match="different patients"):
        images.series()


def test_files_that_are_opened_one_by_one_can_make_one_case(viewer, tmp_path):
    for name, image in zip(("dce.nrrd", "t2.nrrd", "mask.nrrd"), (ball()[0], *ball()), strict=True):
        sitk.WriteImage(image, tmp_path / name)
    logic = viewer.logic
    logic.open.files([tmp_path / "dce.nrrd", tmp_path / "mask.nrrd"]).result()
    dce, segmentation = logic.images.assigned("DCE"), logic.lesions.segmentation
    logic.open.files([tmp_path / "t2.nrrd"]).result()
    logic.images.assign("DCE", dce)
    logic.lesions.choose(segmentation)
    assert list(logic.snapshots.case().series) == ["DCE", "T2WI"]


def test_entries_outlast_a_corrected_phase_order(viewer):
    viewer.open_ball()
    images = viewer.logic.images
    viewer.logic.entries.set_biopsy("ball", ER=False)
    images.assign("DCE", images.assigned("DCE")[::-1])
    assert viewer.logic.snapshots.case().lesions[0].biopsy == {"ER": False}
