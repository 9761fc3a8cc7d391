import pytest

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.reading import read_case_folder
from support.ball import as_image, ball, ball_voxels
from support.image_files import write_image

LEFT, RIGHT = ball_voxels(centre=(8, 16, 8)), ball_voxels(centre=(8, 16, 23))


def folder_with(folder, *images, **masks):
    for seed, name in enumerate(images):
        write_image(ball(seed)[0], folder / name)
    for name, voxels in masks.items():
        write_image(as_image(voxels), folder / f"{name}.nrrd")
    return folder


def test_files_are_recognised_by_their_names_whatever_the_patient_s_id(tmp_path):
    names = ["PE-LN7_Pre.nii.gz", "PE-LN7_Post1.nii.gz", "PE-LN7_T2W.mha", "PE-LN7_post1_SUB.nii.gz"]
    folder = folder_with(tmp_path / "PE-LN7", *names, **{"PE-LN7_mask": LEFT})
    (folder / "._dce9.nii.gz").write_text("left by macOS")
    (folder / "times.txt").write_text("\ufeff0; 75.5\r\n\r\n", encoding="utf-8")
    case = read_case_folder(folder)
    assert {name: len(series.frames) for name, series in case.series.items()} == {"T2WI": 1, "DCE": 2}
    assert (case.frame("DCE")[0, 0, 0], case.series["DCE"].times_s) == (ball(0)[0][0, 0, 0], (0, 75.5))
    assert [lesion.kind for lesion in case.lesions] == ["tumour"]


def test_outlines_pair_by_place_although_readers_number_them_differently(tmp_path):
    swapped = 2 * LEFT + RIGHT
    case = read_case_folder(
        folder_with(tmp_path, "t2.nrrd", mask=LEFT + 2 * RIGHT, mask_reader2=swapped, mask_t2=swapped)
    )
    for lesion in case.lesions:
        assert (
            lesion.other_readings[0].GetOrigin()
            == lesion.own_outlines["T2WI"].GetOrigin()
            == lesion.outline.GetOrigin()
        )
    assert len(case.lesions) == 2


def test_a_file_named_for_lymph_nodes_holds_nodes(tmp_path):
    case = read_case_folder(folder_with(tmp_path, "t2.nrrd", tumour=LEFT, lymph_nodes=RIGHT))
    assert {lesion.kind: lesion.outline.GetOrigin()[0] for lesion in case.lesions} == {"tumour": 2, "node": 17}


@pytest.mark.parametrize(
    ("images", "masks", "cause"),
    [
        (["t2.nrrd"], {"mask_a": LEFT, "mask_b": RIGHT}, "2 masks"),
        (["post1.nrrd", "post2.nrrd"], {}, "no pre-contrast"),
        (["dce0.nrrd", "dce0.mha", "dce1.nrrd"], {}, "two formats"),
        (["t2_a.nrrd", "t2_b.nrrd"], {}, "T2WI must be one"),
        (["scan.nrrd"], {}, "names say no sequence"),
    ],
)
def test_an_ambiguous_folder_is_refused(tmp_path, images, masks, cause):
    with pytest.raises(InputError, match=cause):
        read_case_folder(folder_with(tmp_path, *images, **masks))
