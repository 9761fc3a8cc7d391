import tarfile
from dataclasses import replace

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.sr.codedict import codes

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Case, Lesion, Making, Series
from RadReceptorLogic.imaging.geometry import cropped_outline
from RadReceptorLogic.imaging.reading import dicom, open_case, read_lesions
from RadReceptorLogic.imaging.reading.dicom.loading import load_frame
from RadReceptorLogic.imaging.regridding import same_grid
from RadReceptorLogic.jobs.prediction import predict_case
from RadReceptorLogic.outputs import writing
from RadReceptorLogic.reports.dicom_export import write_dicom
from RadReceptorLogic.reports.dicom_report import AUC, PREDICTION, RATE
from support.dicom_study import PATIENT, real_study, voxels_of, write_enhanced, write_series
from support.image_files import write_image

PHASES = [voxels_of(seed, (8, 9, 7)) for seed in range(2)]


def export(case, result, folder, study=None):
    with writing() as outputs:
        return write_dicom(outputs, case, result, folder, study)


def small_case(folder, enhanced=False):
    """A tumour, and a node that overlaps it and has a part three slices away."""
    if enhanced:
        write_enhanced(folder / "a.dcm", "dyn", PHASES, ["20200101100000", "20200101100100"])
    else:
        write_series(folder, "dyn", PHASES, {"AcquisitionTime": ["100000", "100100"]})
    case, inside = open_case(folder), np.zeros((2, 8, 9, 7), bool)
    inside[0, 1:4, 2:6, 1:5] = inside[1, 2:4, 4:8, 3:6] = inside[1, 7, 4:6, 3:5] = True
    tumour, node = (cropped_outline(one, case.frame("DCE")) for one in inside)
    return replace(case, lesions=(Lesion("a", "肿瘤\\" + "ğ" * 70, tumour), Lesion("b", "Axilla", node, "node")))


def test_the_real_case_reads_back_with_its_voxels_sizes_and_validated_predictions(data, tmp_path):
    folder, mask = real_study(data, tmp_path / "study"), data / "images/ucsf-br-06/mask_ftv_largest.nii.gz"
    case = open_case(folder, mask=mask)
    result = predict_case(case, stability=False)
    seg_path, report_path = export(case, result, tmp_path / "out")

    seg = hd.seg.segread(seg_path)
    headers = [pydicom.dcmread(path, stop_before_pixels=True) for path in folder.glob("*/*orig/*")]
    early = sorted(
        (one for one in headers if one.ContentTime == "103238"), key=lambda one: -one.ImagePositionPatient[0]
    )
    voxels = seg.get_pixels_by_source_instance(
        [one.SOPInstanceUID for one in early], assert_missing_frames_are_empty=True
    )
    np.testing.assert_array_equal(voxels[..., 0], sitk.GetArrayFromImage(sitk.ReadImage(mask)))
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == early[0].SeriesInstanceUID

    report = hd.sr.srread(report_path)
    (group,) = report.content.get_volumetric_roi_measurement_groups()
    assert (report.StudyInstanceUID, report.ContentTemplateSequence[0].TemplateIdentifier) == (
        seg.StudyInstanceUID,
        "1500",
    )
    assert group.referenced_segment.referenced_sop_instance_uid == seg.SOPInstanceUID
    assert group.get_measurements(codes.SCT.Volume)[0].value == pytest.approx(voxels.sum() * 0.703125**2 * 2)
    items = hd.sr.utils.find_content_items(group[0], name=PREDICTION)
    assert items
    for item, prediction in zip(items, result["lesions"][0]["predictions"], strict=True):
        assert all(prediction[part] in item.value for part in ("headline", "validation", "population"))
        figures = {figure.name.value: figure.value for figure in item.ContentSequence}
        assert figures[AUC.value] == pytest.approx(prediction["auc"])
        assert figures.get(RATE.value) == pytest.approx(prediction["rate"])


@pytest.mark.parametrize("enhanced", [False, True])
def test_overlapping_lesions_keep_their_voxels_kinds_and_patient(tmp_path, enhanced):
    case = small_case(tmp_path, enhanced)
    paths = export(case, predict_case(case, stability=False), tmp_path / "out")
    read = read_lesions(paths[0])
    for before, after in zip(case.lesions, read, strict=True):
        assert (after.kind, sitk.Hash(after.outline)) == (before.kind, sitk.Hash(before.outline))
        assert same_grid(after.outline, before.outline)
    assert read[0].name.startswith("肿瘤/ğğ")
    assert [pydicom.dcmread(path).PatientName for path in paths] == [PATIENT] * 2


def test_the_command_line_exports_what_it_predicts(cli, tmp_path):
    case = small_case(tmp_path / "study")
    write_image(case.lesions[0].outline, tmp_path / "mask.nrrd")
    run = cli("predict", "--dce", tmp_path / "study", "--mask", tmp_path / "mask.nrrd", "--dicom", tmp_path / "out")
    assert run.exit_code == 0
    assert sitk.Hash(read_lesions(tmp_path / "out/segmentation.dcm")[0].outline) == sitk.Hash(case.lesions[0].outline)


def test_a_preview_or_a_result_for_other_outlines_is_not_exported(tmp_path):
    case = small_case(tmp_path)
    result = predict_case(case, stability=False)
    edited = (replace(case.lesions[0], outline=case.lesions[1].outline), case.lesions[1])
    for lesions, given in ((edited, result), (case.lesions[:1], result), (case.lesions, result | {"preview": True})):
        with pytest.raises(InputError, match="Predict again"):
            export(replace(case, lesions=lesions), given, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def cited_series(path):
    return pydicom.dcmread(path).ReferencedSeriesSequence[0].SeriesInstanceUID


@pytest.mark.parametrize("loaded_by_slicer", [False, True])
def test_the_export_cites_the_series_that_was_measured_and_refuses_any_other_source(tmp_path, loaded_by_slicer):
    lesions = small_case(tmp_path / "lesions").lesions
    for number in range(1, 5):
        tags = {"SeriesInstanceUID": f"1.2.{number}", "AcquisitionTime": f"100{number}"}
        write_series(tmp_path / "ours", "dyn", [voxels_of(number, (8, 9, 7))], **tags)
        write_series(tmp_path / "theirs", "dyn", [voxels_of(number + 9, (8, 9, 7))], **tags)
    case = replace(open_case(tmp_path / "ours", series={"DCE": [3, 4]}), lesions=lesions)
    if loaded_by_slicer:
        reversed_slices = tuple(frame[:, :, ::-1] for frame in case.series["DCE"].frames)
        case = Case({"DCE": Series(reversed_slices)}, lesions)
    result = predict_case(case, stability=False)
    with pytest.raises(InputError, match="does not hold the images that were measured"):
        export(case, result, tmp_path / "out", tmp_path / "theirs")
    assert not (tmp_path / "out").exists()
    seg_path, _ = export(case, result, tmp_path / "out", tmp_path / "ours")
    assert cited_series(seg_path) == "1.2.4"
    assert same_grid(read_lesions(seg_path)[0].outline, lesions[0].outline)


def test_a_segmentation_that_states_no_spacing_keeps_the_gap_between_its_parts(tmp_path):
    case, inside = small_case(tmp_path), np.zeros((8, 9, 7), bool)
    inside[[1, 5], 2:6, 1:5] = True
    case = replace(case, lesions=(Lesion("a", "Tumour", cropped_outline(inside, case.frame("DCE"))),))
    seg_path, _ = export(case, predict_case(case, stability=False), tmp_path / "out")
    seg = pydicom.dcmread(seg_path)
    del seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices
    seg.save_as(seg_path)
    (read,) = read_lesions(seg_path)
    assert (sitk.Hash(read.outline), read.outline.GetSpacing()) == (sitk.Hash(case.lesions[0].outline), (1, 1.5, 2))


@pytest.fixture(scope="module")
def vendors(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vendors")
    with tarfile.open(data / "images/vendors/series.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize(
    ("name", "sequence"),
    [("siemens-xa10-enhanced", "DCE"), ("siemens-xa30-dwi", "T2WI"), ("philips-enhanced-fieldmap", "T2WI"),
     ("compressed-j2k", "T2WI")],
)  # fmt: skip
def test_each_frame_exported_from_a_real_source_cites_the_measured_frame(vendors, tmp_path, name, sequence):
    files = sorted(path for path in (vendors / name).rglob("*") if path.is_file())
    found = dicom.scan_files(files, "the study").series[0]
    frames = tuple(load_frame(stack, found) for stack in found.stacks)
    inside = np.zeros(found.size[::-1], bool)
    inside[1:3, 30:36, 28:33] = True
    case = Case({sequence: Series(frames)}, (Lesion("1", "Mass", cropped_outline(inside, frames[0])),))
    seg_path, _ = export(case, predict_case(case, stability=False), tmp_path, files)
    assert same_grid(read_lesions(seg_path)[0].outline, case.lesions[0].outline)

    sources = {one.SOPInstanceUID: one for one in map(pydicom.dcmread, filter(pydicom.misc.is_dicom, files))}
    measured = frames[sequence == "DCE"]
    for frame in hd.seg.segread(seg_path).PerFrameFunctionalGroupsSequence:
        (cited,) = frame.DerivationImageSequence[0].SourceImageSequence
        pixels = sources[cited.ReferencedSOPInstanceUID].pixel_array
        pixels = pixels[cited.ReferencedFrameNumber - 1] if pixels.ndim == 3 else pixels
        k = measured.TransformPhysicalPointToIndex(frame.PlanePositionSequence[0].ImagePositionPatient)[2]
        assert np.corrcoef(pixels.ravel(), sitk.GetArrayFromImage(measured)[k].ravel())[0, 1] > 1 - 1e-9


@pytest.mark.parametrize(
    ("making", "kind", "algorithm"),
    [
        (Making("click"), "SEMIAUTOMATIC", "RadReceptor click"),
        (Making("box", 0.2), "SEMIAUTOMATIC", "RadReceptor box"),
        (Making("hand"), "MANUAL", ""),
        (Making(), "SEMIAUTOMATIC", "Imported, method not recorded"),
        (Making(stated_type="MANUAL"), "MANUAL", ""),
        (Making(stated_type="AUTOMATIC", stated_algorithm="nnU-Net"), "AUTOMATIC", "nnU-Net"),
        (Making("loaded", 0.1, "AUTOMATIC", "nnU-Net"), "SEMIAUTOMATIC", "nnU-Net"),
    ],
)
def test_a_segment_says_how_it_was_made(tmp_path, making, kind, algorithm):
    case = small_case(tmp_path)
    case = replace(case, lesions=(replace(case.lesions[0], making=making),))
    seg_path, _ = export(case, predict_case(case, stability=False), tmp_path / "out")
    (segment,) = pydicom.dcmread(seg_path).SegmentSequence
    assert (segment.SegmentAlgorithmType, segment.get("SegmentAlgorithmName", "")) == (kind, algorithm)
    assert read_lesions(seg_path)[0].making == Making(stated_type=kind, stated_algorithm=algorithm)
