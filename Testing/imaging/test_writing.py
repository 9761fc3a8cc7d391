from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic import InputError, open_case
from RadReceptorLogic.errors import OutputExists
from RadReceptorLogic.imaging import writing as images
from RadReceptorLogic.imaging.case import Lesion, Making
from RadReceptorLogic.imaging.geometry import cropped_outline, place
from RadReceptorLogic.imaging.phantom import breast_phantom, write_case
from RadReceptorLogic.imaging.reading import read_lesions, survey_case
from RadReceptorLogic.imaging.reading.case_folder import files_behind
from RadReceptorLogic.outputs import writing
from support.ball import ball
from support.folders import contents
from support.image_files import write_image, write_lesions


@pytest.fixture(scope="module")
def case():
    """A tumour with its own outlines on T2WI and DWI, a node with one on T2WI, and a core within the tumour."""
    plain = breast_phantom(compact=True, node=True)

    def halved(lesion, sequence):
        placed = place(lesion.outline, plain.frame(sequence))
        inside = placed.inside.copy()
        inside[:, : inside.shape[1] // 2] = False
        return cropped_outline(inside, plain.frame(sequence), placed.start)

    tumour, node = plain.lesions
    lesions = (
        replace(tumour, own_outlines={name: halved(tumour, name) for name in ("T2WI", "DWI")}),
        replace(node, own_outlines={"T2WI": halved(node, "T2WI")}),
        Lesion("core", "Core", halved(tumour, "DCE")),
    )
    return replace(plain, lesions=lesions)


def measured_voxels(case):
    found = {}
    for lesion in case.lesions:
        for sequence in case.series:
            placed = place(lesion.outline_on(sequence), case.frame(sequence))
            found[lesion.id, sequence] = (np.argwhere(placed.inside) + placed.start).tolist()
    return found


def test_each_sequences_own_outlines_come_back_from_a_folder_and_as_given_masks(case, tmp_path):
    write_case(case, tmp_path / "case")
    assert measured_voxels(open_case(tmp_path / "case")) == measured_voxels(case)
    write_case(replace(case, lesions=()), tmp_path / "bare")
    write_lesions(case.lesions, case.frame("DCE"), tmp_path / "Mine.seg.nrrd")
    opened = open_case(tmp_path / "bare", mask=sorted(tmp_path.glob("Mine*")))
    assert measured_voxels(opened) == measured_voxels(case)


def test_an_earlier_saves_outlines_go_only_under_replace_and_another_programs_stay(case, tmp_path):
    write_lesions(case.lesions, case.frame("DCE"), tmp_path / "mask.seg.nrrd")
    write_image(case.lesions[0].outline, tmp_path / "mask_adc.seg.nrrd")
    (tmp_path / "mask.seg.nrrd").unlink()
    with pytest.raises(OutputExists), writing() as outputs:
        images.write_lesions(outputs, case.lesions[2:], case.frame("DCE"), tmp_path / "mask.seg.nrrd")
    write_lesions(case.lesions[2:], case.frame("DCE"), tmp_path / "mask.seg.nrrd")
    assert contents(tmp_path).keys() == {"mask.seg.nrrd", "mask_adc.seg.nrrd"}


def test_a_case_replaces_another_only_on_request_and_keeps_none_of_its_files(case, tmp_path):
    write_case(case, tmp_path)
    write_case(case, tmp_path)
    smaller = replace(case, series={"T2WI": case.series["T2WI"]}, lesions=())
    with pytest.raises(OutputExists):
        write_case(smaller, tmp_path)
    write_case(smaller, tmp_path, replace=True)
    assert contents(tmp_path).keys() == {"t2.nrrd"}


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii", "a.nii.gz", "a.mha"])
def test_an_image_that_the_library_cuts_short_in_silence_is_noticed(tmp_path, monkeypatch, name):
    def cut_short(image, path, compress):
        whole(image, path, compress)
        with open(path, "r+b") as stream:  # noqa: PTH123
            stream.truncate(stream.seek(0, 2) // 2)

    whole = sitk.WriteImage
    monkeypatch.setattr(sitk, "WriteImage", cut_short)
    with pytest.raises(InputError, match="could not be written whole"):
        write_image(ball()[0], tmp_path / name)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("name", ["m.seg.nrrd", "dwi_mask.seg.nrrd"])
def test_each_sequences_own_outlines_come_with_the_main_file_alone(case, tmp_path, name):
    write_case(replace(case, lesions=()), tmp_path)
    write_lesions(case.lesions, case.frame("DCE"), tmp_path / name)
    expected = measured_voxels(case)
    assert measured_voxels(open_case(tmp_path)) == expected
    assert measured_voxels(open_case(tmp_path, mask=tmp_path / name)) == expected
    assert measured_voxels(survey_case(files=[tmp_path / name], onto=replace(case, lesions=())).case) == expected
    assert len(set(files_behind(tmp_path / name)) & set(tmp_path.glob("*.seg.nrrd"))) == 3


@pytest.mark.parametrize(
    "making", [Making(), Making("click", 0.125), Making("hand"), Making("loaded", 0, "AUTOMATIC", "nnU-Net: 3D|ğ")]
)
def test_a_saved_segmentation_keeps_how_each_outline_was_made(tmp_path, making):
    write_lesions([Lesion("a", "Mass", ball()[1], making=making)], ball()[0], tmp_path / "m.seg.nrrd")
    assert read_lesions(tmp_path / "m.seg.nrrd")[0].making == making
