import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.geometry import place
from RadReceptorLogic.imaging.reading import read_lesions
from RadReceptorLogic.imaging.reading.lesion_files import marked_as_nodes, read_masks
from support.ball import as_image, ball, ball_voxels
from support.image_files import write_image, write_lesions

LEFT, RIGHT = ball_voxels(centre=(8, 16, 8)), ball_voxels(centre=(8, 16, 23))


def lesions_of(voxels, folder, header=None):
    write_image(as_image(voxels), folder / "mask.nrrd", header)
    return read_lesions(folder / "mask.nrrd")


def voxel_counts(lesions):
    return [int(sitk.GetArrayViewFromImage(lesion.outline).sum()) for lesion in lesions]


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32])
def test_labels_2_and_5_are_two_cropped_lesions_in_their_places(tmp_path, dtype):
    lesions = lesions_of((2 * LEFT + 5 * RIGHT).astype(dtype), tmp_path)
    assert ([one.id for one in lesions], voxel_counts(lesions)) == (["2", "5"], [455, 455])
    assert lesions[1].outline.GetSize() == (13, 13, 7)
    assert place(lesions[1].outline, ball()[0]).start == (5, 10, 17)


@pytest.mark.parametrize("order", [1, -1])
def test_overlapping_segments_of_one_name_keep_all_their_voxels(tmp_path, order):
    lesions = [Lesion(str(i), "Tumor", as_image(ball_voxels(centre=(8, 16, i)))) for i in (14, 18)][::order]
    write_lesions(lesions, ball()[0], tmp_path / "a.seg.nrrd")
    read = read_lesions(tmp_path / "a.seg.nrrd")
    assert voxel_counts(read) == [455, 455]
    assert [one.outline.GetOrigin()[0] for one in read] == [8, 12][::order]


def test_three_overlapping_segments_are_not_taken_for_colour(tmp_path):
    write_lesions([Lesion(name, name, ball()[1]) for name in "abc"], ball()[0], tmp_path / "a.seg.nrrd")
    assert voxel_counts(read_lesions(tmp_path / "a.seg.nrrd")) == [455] * 3


def test_a_real_layered_segmentation_keeps_the_segments_of_its_flat_twin(data):
    flat, layered = (
        read_lesions(data / f"images/formats/slicer_seg/Segmentation{end}.seg.nrrd") for end in ("", "Overlapping")
    )
    labels = sitk.GetArrayFromImage(sitk.ReadImage(data / "images/formats/slicer_seg/Segmentation.seg.nrrd"))
    assert voxel_counts(flat) == voxel_counts(layered)[:-1] == np.bincount(labels.ravel())[1:].tolist()
    assert (layered[0].name, layered[-1].name) == ("ribs", "overlapping sphere")


@pytest.mark.parametrize(
    ("name", "tags", "kind"),
    [
        ("Segment_1", "Segmentation.Status:done|RadReceptor.Kind:node|", "node"),
        ("Axillary lymph node", "", "node"),
        ("Next to lymph node", "RadReceptor.Kind:tumour|", "tumour"),
        ("肿瘤 ğ", "", "tumour"),
    ],
)
def test_a_segment_is_a_node_by_its_tag_or_else_its_name(tmp_path, name, tags, kind):
    (lesion,) = lesions_of(LEFT, tmp_path, {"Segment0_ID": "a", "Segment0_Name": name, "Segment0_Tags": tags or "|"})
    assert (lesion.name, lesion.kind) == (name, kind)


def test_lesions_are_marked_as_nodes_by_label_or_name(tmp_path):
    lesions = lesions_of(2 * LEFT + 5 * RIGHT, tmp_path)
    for nodes in (["5"], ["label 5"]):
        assert [one.kind for one in marked_as_nodes(lesions, nodes)] == ["tumour", "node"]
    with pytest.raises(InputError, match="Use one of: 2, 5"):
        marked_as_nodes(lesions, ["1"])


@pytest.mark.parametrize("coarsen", [lambda v: v, np.rint, lambda v: np.rint(v / 25), lambda v: v / v.max()])
def test_the_image_times_the_mask_is_refused(tmp_path, coarsen):
    with pytest.raises(InputError, match="looks like an image"):
        lesions_of(coarsen(sitk.GetArrayFromImage(ball()[0]) * ball_voxels()), tmp_path)


def test_forty_small_nodes_are_not_taken_for_an_image(tmp_path):
    labels = np.kron(np.arange(1, 41).reshape(2, 4, 5), np.ones((2, 3, 3), int))
    assert voxel_counts(lesions_of(labels, tmp_path)) == [18] * 40


def test_an_empty_mask_is_refused_but_does_not_stop_another(tmp_path):
    with pytest.raises(InputError, match="empty, with 0 voxels"):
        lesions_of(0 * LEFT, tmp_path)
    write_image(as_image(LEFT), tmp_path / "other.nrrd")
    assert voxel_counts(read_masks([tmp_path / "mask.nrrd", tmp_path / "other.nrrd"], Case({}))) == [0, 455]


def test_an_empty_segment_stays_as_a_lesion_of_no_voxels(tmp_path):
    header = {
        f"Segment{n}_{key}": str(value)
        for n in (0, 1)
        for key, value in (("ID", n), ("Layer", 0), ("LabelValue", n + 1))
    }
    assert voxel_counts(lesions_of(2 * LEFT, tmp_path, header)) == [0, 455]
    with pytest.raises(InputError, match="damaged header"):
        lesions_of(LEFT, tmp_path, header | {"Segment1_Layer": "3"})


@pytest.mark.parametrize("stored", [np.uint8, np.int16])
def test_labels_that_nibabel_stored_with_a_slope_are_whole_again(tmp_path, stored):
    labels = nibabel.Nifti1Image((1.0 * LEFT + 2 * RIGHT).T, np.eye(4), dtype=stored)
    nibabel.save(labels, tmp_path / "mask.nii")
    assert not np.isin(nibabel.load(tmp_path / "mask.nii").get_fdata(), [0, 1, 2]).all()
    lesions = read_lesions(tmp_path / "mask.nii")
    assert ([one.label for one in lesions], voxel_counts(lesions)) == ([1, 2], [455, 455])


@pytest.mark.parametrize(
    ("outside", "inside"), [(0, 255), (0, 0.5), (0, 1 / 255), (0, -1), (1, 2), (2, 1), (-1, 1), (-1024, 1), (np.nan, 1)]
)
def test_a_mask_of_any_two_values_gives_the_enclosed_one(tmp_path, outside, inside):
    assert voxel_counts(lesions_of(np.where(LEFT, inside, outside).astype(np.float32), tmp_path)) == [455]


def test_zeros_within_ones_are_in_doubt_but_a_filled_box_is_not(tmp_path):
    with pytest.raises(InputError, match="encloses the zeros"):
        lesions_of(~LEFT, tmp_path)
    assert voxel_counts(lesions_of(np.ones((3, 4, 5), bool), tmp_path)) == [60]


def test_an_analysis_mask_saved_as_a_label_map_gives_its_zeros(tmp_path):
    (lesion,) = lesions_of(np.select([LEFT, RIGHT, ball_voxels(14)], [0, 2, 1], 49).astype(np.uint8), tmp_path)
    assert (lesion.name, voxel_counts([lesion])) == ("Functional tumour volume", [455])
