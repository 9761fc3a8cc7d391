import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from matplotlib.path import Path
from pydicom.sr.codedict import codes

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.geometry import outline_points_mm, place
from RadReceptorLogic.imaging.reading import open_case, read_image, read_lesions
from support.ball import ball, ball_voxels
from support.dicom_study import AXIAL, item, voxels_of, write_rtstruct, write_series


def on(image, lesion):
    placed, voxels = place(lesion.outline, image), np.zeros(image.GetSize()[::-1], bool)
    voxels[placed.box] = placed.inside
    return voxels


def square(low, high, z):
    return np.array([[low, low, z], [high, low, z], [high, high, z], [low, high, z]], float)


def test_overlapping_dicom_segments_equal_the_label_maps_they_were_made_from(data):
    folder = data / "images/formats/dicom_seg_overlap"
    image, lesions = read_image(folder / "ct-3slice"), read_lesions(folder / "partial_overlaps.dcm")
    layers = [sitk.GetArrayFromImage(sitk.ReadImage(path)) for path in sorted(folder.glob("*.nrrd"))]
    expected = {(layer == label).tobytes() for layer in layers for label in np.unique(layer)[1:]}
    assert {on(image, lesion).tobytes() for lesion in lesions} == expected
    assert [lesion.name for lesion in lesions] == ["GREEN", "ORANGE", "PURPLE", "LIGHT_BLUE", "DARK_BLUE"]


def test_a_real_rtstruct_fills_the_voxels_of_its_reference_mask(data):
    folder = data / "images/formats/rtstruct_mr"
    case = open_case(t2=folder / "dicom/image", mask=folder / "dicom/mask/RS.dcm")
    reference = read_image(folder / "nifti/mask/mask.nii.gz")
    ours, theirs = on(reference, case.lesions[0]), sitk.GetArrayFromImage(reference) > 0
    assert np.count_nonzero(ours != theirs) == 0


def test_a_study_s_only_structure_set_gives_its_lesion(data):
    case = open_case(data / "images/formats/rtstruct_mr/dicom", series={"T2WI": [1]})
    assert [lesion.name for lesion in case.lesions] == ["GTV_Mass_MR_T1"]


def test_a_contour_within_another_is_a_hole(tmp_path):
    image = ball()[0]
    path = write_rtstruct(tmp_path / "rs", [square(*sides, z) for z in (4, 6) for sides in ((1.5, 11.5), (4.5, 6.5))])
    (lesion,) = read_lesions(path, image)
    expected = np.zeros((16, 32, 32), bool)
    expected[2:4, 2:12, 2:12], expected[2:4, 5:7, 5:7] = True, False
    np.testing.assert_array_equal(on(image, lesion), expected)
    assert lesion.kind == "node"


@pytest.mark.parametrize("seed", range(3))
def test_a_ragged_contour_fills_as_in_matplotlib(tmp_path, seed):
    vertices = np.random.default_rng(seed).uniform(0, 31, (15, 2)).round(4)
    (lesion,) = read_lesions(write_rtstruct(tmp_path / "rs", [np.c_[vertices, np.full(15, 4)]]), ball()[0])
    expected = Path(vertices).contains_points(np.indices((32, 32))[::-1].reshape(2, -1).T)
    np.testing.assert_array_equal(on(ball()[0], lesion)[2].ravel(), expected)


def test_contours_drawn_in_another_plane_keep_their_volume(tmp_path):
    path = write_rtstruct(tmp_path / "rs", [square(5, 15, x)[:, ::-1] for x in (8, 11, 14, 17)])
    outline = read_lesions(path, ball()[0])[0].outline
    assert sitk.GetArrayFromImage(outline).sum() * np.prod(outline.GetSpacing()) == pytest.approx(1200, rel=0.03)
    with pytest.raises(InputError, match="Give its image"):
        read_lesions(path)


def test_a_mask_of_another_examination_or_an_image_as_mask_is_refused(data, tmp_path):
    slices = write_series(tmp_path, "t2", [voxels_of(0)])
    with pytest.raises(InputError, match="another examination"):
        open_case(t2=tmp_path, mask=data / "images/formats/dicom_seg_overlap/partial_overlaps.dcm")
    with pytest.raises(InputError, match="cannot be read as a segmentation"):
        read_lesions(slices[0])


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_each_kind_of_segmentation_gives_the_voxels_that_were_written(tmp_path, kind):
    blanks = dict.fromkeys(["PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"])
    slices = write_series(tmp_path / "t2", "t2", [voxels_of(0)], **blanks)
    labels = np.zeros((4, 6, 5), np.uint8)
    labels[0, 1:3, 2:5], labels[1, 0, 0], labels[3, 4:, 1] = 1, 1, 2
    tissue = codes.SCT.Tissue
    segments = [hd.seg.SegmentDescription(number, f"Part {number}", tissue, tissue, "MANUAL") for number in (1, 2)]
    images = list(map(pydicom.dcmread, slices))
    hd.seg.Segmentation(images, labels, kind, segments, hd.UID(), 2, hd.UID(), 1, *"abcd").save_as(tmp_path / "seg")
    case = open_case(t2=tmp_path / "t2", mask=tmp_path / "seg")
    np.testing.assert_array_equal([on(case.frame("T2WI"), one) for one in case.lesions], [labels == 1, labels == 2])


def test_contours_through_voxel_centres_keep_their_border_around_holes_too(tmp_path):
    diamond = np.array([[20, 16, 4], [24, 20, 4], [20, 24, 4], [16, 20, 4]])
    dot, line = np.array([[28, 3, 4]]), np.array([[26, 6, 4], [29, 9, 4]])
    (lesion,) = read_lesions(
        write_rtstruct(tmp_path / "rs", [square(2, 11, 4), square(4, 7, 4), diamond, dot, line]), ball()[0]
    )
    row, column = np.indices((32, 32))
    expected = abs(row - 20) + abs(column - 20) <= 4
    expected[2:12, 2:12], expected[5:7, 5:7], expected[[3, 6, 7, 8, 9], [28, 26, 27, 28, 29]] = True, False, True
    np.testing.assert_array_equal(on(ball()[0], lesion)[2], expected)


def test_a_real_segmentation_that_misstates_its_spacing_lies_on_its_image_s_slices(data):
    folder = data / "images/duke-153"
    path = folder / "seg_fgt_fat_not_tumour.dcm"
    seg, case = pydicom.dcmread(path), open_case(t2=folder / "dce0.nii.gz", mask=path)
    for lesions in (case.lesions, read_lesions(path)):
        expected = {lesion.id: set() for lesion in lesions}
        for frame, pixels in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array, strict=True):
            corner = case.frame("T2WI").TransformPhysicalPointToIndex(
                frame.PlanePositionSequence[0].ImagePositionPatient
            )
            number = frame.SegmentIdentificationSequence[0].ReferencedSegmentNumber
            expected[str(number)] |= {(corner[0] + i, corner[1] + j, corner[2]) for j, i in np.argwhere(pixels)}
        for lesion in lesions:
            found = {case.frame("T2WI").TransformPhysicalPointToIndex(one) for one in outline_points_mm(lesion.outline)}
            assert found == expected[lesion.id]
            assert lesion.outline.GetSpacing()[2] == pytest.approx(1.1, abs=1e-3)
    assert case.lesions[0].making.stated_type == "MANUAL"


def read_fractions(folder, planes, positions, label="Tumour", **measures):
    """Write a SEG with no more than the reader needs, and read it onto the ball's image."""
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
        PixelMeasuresSequence=[item(PixelSpacing=[1, 1], SliceThickness=2, **measures)],
    )
    seg = item(
        SOPClassUID=pydicom.uid.SegmentationStorage,
        Modality="SEG",
        SegmentationType="FRACTIONAL",
        MaximumFractionalValue=255,
        SegmentSequence=[item(SegmentNumber=1, SegmentLabel=label)],
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=[
            item(PlanePositionSequence=[item(ImagePositionPatient=list(one))]) for one in positions
        ],
    )
    seg.set_pixel_data(np.array(planes, np.uint8), "MONOCHROME2", 8)
    seg.save_as(folder / "seg.dcm", enforce_file_format=True)
    (folder / "LICENSE").write_text("CC BY")
    return on(ball()[0], *read_lesions(folder, ball()[0]))


@pytest.mark.parametrize("measures", [{}, {"SpacingBetweenSlices": 4}, {"SpacingBetweenSlices": -2}])
@pytest.mark.parametrize("value", [1, 100, 255])
def test_frames_lie_at_their_own_positions_in_any_order(tmp_path, value, measures):
    corners = [(9, 3, 7), (0, 0, 3), (5, 20, 5), (9, 20, 5)]
    found = read_fractions(tmp_path, np.full((4, 4, 4), value), [(i, j, 2 * k) for i, j, k in corners], **measures)
    expected = np.zeros_like(found)
    for i, j, k in corners:
        expected[k, j : j + 4, i : i + 4] = True
    np.testing.assert_array_equal(found, expected)


def test_fractions_that_stay_below_one_half_are_explained(tmp_path):
    with pytest.raises(InputError, match="nowhere reaches half"):
        read_fractions(tmp_path, np.arange(32).reshape(2, 4, 4), [(0, 0, 0), (0, 0, 2)])


@pytest.mark.parametrize("label", ["VOLSER Analysis Mask", "Breast"])
def test_in_an_analysis_mask_zero_is_tumour_but_only_in_its_frames(tmp_path, label):
    bits = np.select([ball_voxels(), ball_voxels(7), ball_voxels(11)], [0, 2, 1], 49)
    found = read_fractions(tmp_path, bits[2:], [(0, 0, 2 * k) for k in range(2, 16)], label)
    np.testing.assert_array_equal(found, ball_voxels())


def test_a_label_map_stored_as_dicom_images_gives_its_voxels(tmp_path):
    inside = voxels_of(1) > 700
    write_series(tmp_path / "t2", "t2", [voxels_of(0)])
    write_series(tmp_path / "mask", "DWI MASK: Whole Tumor Manual", [inside.astype(np.int16)])
    case = open_case(t2=tmp_path / "t2", mask=tmp_path / "mask")
    np.testing.assert_array_equal(on(case.frame("T2WI"), *case.lesions), inside)
    with pytest.raises(InputError, match="looks like an image"):
        open_case(t2=tmp_path / "t2", mask=tmp_path / "t2")
