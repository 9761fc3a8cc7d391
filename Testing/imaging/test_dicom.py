import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian, JPEGLSLossless

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.reading import open_case, read_image, read_lesions, read_series
from RadReceptorLogic.imaging.reading.dicom import choose_series, load_series, scan_study
from RadReceptorLogic.imaging.regridding import same_grid
from support.dicom_study import DYNAMIC, item, real_study, voxels_of, write_enhanced, write_series

PHASES = [voxels_of(seed) for seed in range(3)]
T2 = {"RepetitionTime": 4000, "EchoTime": 80}


def assert_frames(series, expected):
    np.testing.assert_array_equal([sitk.GetArrayFromImage(frame) for frame in series.frames], expected)


@pytest.fixture
def study(tmp_path):
    """One series for each phase, among the series that a real protocol has besides."""
    folder = tmp_path / "患者 01" / "Müller ğ"
    series = [
        ("localizer", [voxels_of(9)], DYNAMIC),
        ("t2_tirm_tra", [voxels_of(3)], T2),
        ("t2_tse_tra", [voxels_of(4)], T2),
        ("resolve", [voxels_of(5), voxels_of(6)], {"each_frame": {"DiffusionBValue": [800, 0]}}),
        ("resolve", [voxels_of(7)], {"ImageType": ["DERIVED", "PRIMARY", "DIFFUSION", "ADC"]}),
        ("t1_fl3d_nonfs", [voxels_of(9)], DYNAMIC | {"ScanOptions": ""}),
        *[
            (f"t1_fl3d {name}", [phase], DYNAMIC)
            for name, phase in zip(("pre", "1st pass", "2nd pass"), PHASES, strict=True)
        ],
        ("t1_fl3d_SUB", [voxels_of(9)], DYNAMIC),
    ]
    for number, (description, frames, tags) in enumerate(series, 1):
        write_series(folder / f"{-number}", description, frames, AcquisitionTime=f"10{2 * number:02}00", **tags)
    (folder / "README.TXT").write_text("Viewer included")
    return folder


def test_the_real_study_gives_its_nifti_files_voxels_and_its_times(data, tmp_path):
    folder = data / "images/ucsf-br-06"
    case, nifti = open_case(real_study(data, tmp_path)), read_series(sorted(folder.glob("dce*")), "DCE")
    assert (list(case.series), case.series["DCE"].times_s) == (["DCE"], (0, 177, 531)), "as the trial states"
    assert "injection's time is not recorded" in case.series["DCE"].times_note
    assert_frames(case.series["DCE"], [sitk.GetArrayFromImage(frame) for frame in nifti.frames])
    assert same_grid(case.frame("DCE", 2), nifti.frames[2])
    assert case.lesions == (), "its SEG marks breast tissue, which is no lesion"
    fractional, reference = (
        read_lesions(path)[0].outline for path in (*tmp_path.glob("*/mask/*"), folder / "seg_voi_tissue.nii.gz")
    )
    assert sitk.Hash(fractional) == sitk.Hash(reference)
    assert same_grid(fractional, reference)


def test_a_study_s_four_sequences_are_found_among_the_rest(study):
    assert [one.guess for one in scan_study([study]).series] == [
        None,
        "T2WI",
        None,
        "DWI",
        "ADC",
        None,
        *["DCE"] * 3,
        None,
    ]
    case = open_case(study)
    assert_frames(case.series["DCE"], PHASES)
    assert_frames(case.series["DWI"], [voxels_of(6), voxels_of(5)])
    assert (case.series["DCE"].times_s, case.series["DWI"].b_values) == ((0, 60, 180), (0, 800))


def test_the_guess_can_be_corrected(study):
    case = open_case(study, series={"T2WI": [3], "DCE": [7, 9], "DWI": [], "ADC": []})
    assert list(case.series) == ["T2WI", "DCE"]
    assert_frames(case.series["T2WI"], [voxels_of(4)])
    assert case.series["DCE"].times_s == (0, 120)
    with pytest.raises(InputError, match="numbered 1 to 10"):
        choose_series(scan_study([study]).series, {"T2WI": [11]})


def test_a_sequence_is_read_from_the_study_or_from_a_folder_for_each_phase_in_time_order(study):
    assert_frames(read_series(study, "DCE"), PHASES)
    assert_frames(read_series([study / "-9", study / "-7"], "DCE"), [PHASES[0], PHASES[2]])


def test_the_command_line_shows_the_guess_and_no_name(cli, study):
    listing = cli("series", study).output
    assert "  2  T2WI  t2_tirm_tra" in listing
    assert "DCE times: 0, 60, 180 s. The injection" in listing
    assert "Müller" not in listing


@pytest.mark.parametrize(
    ("each_frame", "times_s"),
    [
        ({"AcquisitionTime": ["100000", "100130.5", "100300"]}, (0, 44.75, 134.25)),
        ({"AcquisitionTime": ["100000"] * 3, "TriggerTime": [0, 70_000, 140_000]}, (0, 35, 105)),
        ({"AcquisitionDateTime": ["20200101235900", "20200102000030", "20200102000200"]}, (0, 45, 135)),
        ({"AcquisitionTime": ["100000", "100500", "100630"], "ContrastBolusStartTime": ["100400"] * 3}, (0, 105, 195)),
        ({"AcquisitionTime": ["100000", "100500", "100630"], "ContrastBolusStartTime": ["090000"] * 3}, (0, 45, 135)),
        ({"AcquisitionTime": ["100000", "100200", "100700"], "AcquisitionDuration": [60] * 3}, (0, 30, 330)),
        ({"AcquisitionTime": ["100000", "100200", "100400"], "AcquisitionDuration": [360] * 3}, (0, 60, 180)),
        ({"AcquisitionTime": ["235900", "000030", "000200"], "StudyTime": ["234000"] * 3}, (0, 45, 135)),
        ({"AcquisitionTime": ["100000"] * 3, "ContentTime": ["100100", "100230", "100400"]}, (0, 45, 135)),
        ({"AcquisitionTime": ["100000"] * 3, "ContentTime": ["180100", "180230", "180400"]}, None),
        ({"ContentTime": ["180100", "180112", "180124"]}, None),
        ({"AcquisitionTime": ["100000"] * 3, "TemporalPositionIdentifier": [1, 2, 3]}, None),
        ({"AcquisitionTime": ["", "", ""], "InstanceNumber": [1, 2, 3]}, None),
    ],
)
def test_phases_in_one_series_are_ordered_and_timed_only_by_what_the_files_state(tmp_path, each_frame, times_s):
    write_series(tmp_path, "dyn", PHASES, each_frame)
    series = read_series(tmp_path, "DCE")
    assert_frames(series, PHASES)
    assert series.times_s == times_s


def test_phases_that_nothing_puts_in_order_are_refused(tmp_path):
    write_series(tmp_path, "dyn", PHASES)
    with pytest.raises(InputError, match="order"):
        read_series(tmp_path, "DCE")


def test_an_enhanced_multi_frame_file_is_read(tmp_path):
    write_enhanced(tmp_path / "a.dcm", "dyn", PHASES[::-1], ["20200101100300", "20200101100100", "20200101100000+0100"])
    series = read_series(tmp_path / "a.dcm", "DCE")
    assert_frames(series, PHASES)
    assert (series.times_s, series.frames[0].GetSpacing()) == ((0, 30, 150), (1, 1.5, 2))


@pytest.mark.parametrize("syntax", [ExplicitVRLittleEndian, ImplicitVRLittleEndian])
@pytest.mark.parametrize(
    ("maker", "private"),
    [
        ("Siemens Healthineers", (0x0019, "SIEMENS MR HEADER", 0x0C, "IS", [800, 0])),
        ("GE MEDICAL SYSTEMS", (0x0043, "GEMS_PARM_01", 0x39, "IS", [[1_000_000_800, 8, 0, 0], [0, 8, 0, 0]])),
        ("Philips", (0x2001, "Philips Imaging DD 001", 0x03, "FL", [800, 0])),
    ],
)
def test_b_values_are_found_in_each_maker_s_own_tag(tmp_path, maker, private, syntax):
    write_series(tmp_path, "scan", PHASES[:2], None, syntax, private, Manufacturer=maker, ScanningSequence=["EP", "SE"])
    series = load_series(scan_study([tmp_path]).series[0])
    assert series.b_values == (0, 800)
    assert_frames(series, PHASES[1::-1])


def test_an_oblique_series_lies_where_itk_puts_it(tmp_path):
    write_series(tmp_path, "t2", PHASES[:1], ImageOrientationPatient=[0.6, 0.8, 0, 0, 0, -1])
    ours, theirs = read_image(tmp_path), sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path)))
    assert same_grid(ours, theirs)
    assert sitk.Hash(ours) == sitk.Hash(theirs)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    ("tags", "slope", "intercept"),
    [
        ({"RescaleSlope": 2.5, "RescaleIntercept": -3}, 2.5, -3),
        ({"RescaleSlope": 0.002, "RescaleIntercept": 0, "RescaleType": "10^-3 mm^2/s"}, 2, 0),
        (
            {
                "RealWorldValueMappingSequence": [
                    item(
                        RealWorldValueSlope=1e-5,
                        RealWorldValueIntercept=0,
                        MeasurementUnitsCodeSequence=[item(CodeValue="mm2/s")],
                    )
                ]
            },
            10,
            0,
        ),
    ],
)
def test_rescaling_and_declared_adc_units_are_applied(tmp_path, tags, slope, intercept, compressed):
    for path in write_series(tmp_path, "ADC", PHASES[:1], **tags) * compressed:
        dataset = pydicom.dcmread(path)
        dataset.compress(JPEGLSLossless)
        dataset.save_as(path)
    np.testing.assert_allclose(sitk.GetArrayFromImage(read_image(tmp_path)), PHASES[0] * slope + intercept, rtol=1e-6)


def test_copies_of_files_do_not_become_phases(tmp_path):
    write_series(tmp_path / "a", "t2", PHASES[:1])
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert_frames(read_series(tmp_path, "T2WI"), PHASES[:1])


def test_dixon_images_that_share_a_series_do_not_become_phases(tmp_path):
    types = [["ORIGINAL", "PRIMARY", kind] for kind in ("W", "F", "W", "F")]
    write_series(
        tmp_path, "dyn", [PHASES[0], PHASES[2], PHASES[1], PHASES[2]], {"ImageType": types, "InstanceNumber": range(4)}
    )
    assert_frames(read_series(tmp_path, "DCE"), PHASES[:2])


@pytest.mark.parametrize("frames", [1, 3])
def test_a_missing_slice_is_refused(tmp_path, frames):
    write_series(tmp_path, "dyn", PHASES[:frames], {"InstanceNumber": [1, 2, 3]})[1].unlink()
    with pytest.raises(InputError, match="Slices are missing"):
        read_series(tmp_path, "DCE")


def test_a_file_cut_short_is_refused(tmp_path):
    path = write_series(tmp_path, "t2", PHASES[:1])[1]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged, cut short"):
        read_series(tmp_path, "T2WI")


def test_one_slice_or_two_patients_are_refused(tmp_path):
    with pytest.raises(InputError, match="single DICOM slice"):
        read_image(write_series(tmp_path, "t2", PHASES[:1])[0])
    write_series(tmp_path, "dyn", PHASES[:1], PatientID="43")
    with pytest.raises(InputError, match="more than one examination"):
        scan_study([tmp_path])


@pytest.mark.parametrize(("first", "second", "guesses"), [("test", "dyn", [None, "DCE"]), ("pre", "post", ["DCE"] * 2)])
def test_a_scan_before_a_dynamic_series_joins_it_only_as_its_pre_contrast_phase(tmp_path, first, second, guesses):
    write_series(tmp_path, first, PHASES[:1], SeriesNumber=1, **DYNAMIC)
    write_series(tmp_path, second, PHASES, {"InstanceNumber": [1, 2, 3]}, SeriesNumber=2, **DYNAMIC)
    assert [one.guess for one in scan_study([tmp_path]).series] == guesses


@pytest.mark.parametrize(("copied", "guesses"), [(0, [None, None]), (3, [None, "DCE"]), (4, ["DCE", "DCE"])])
def test_where_voxels_and_names_do_not_tell_a_test_from_the_pre_contrast_phase_a_copy_may(tmp_path, copied, guesses):
    flat = np.ones((4, 2, 3, 3), np.int16)
    write_series(tmp_path, "dyn", flat[:1], SeriesNumber=1, **DYNAMIC)
    write_series(tmp_path, "dyn", flat[:3], {"InstanceNumber": range(3)}, SeriesNumber=2, **DYNAMIC)
    write_series(tmp_path, "registered dyn", flat[:copied], {"InstanceNumber": range(4)}, SeriesNumber=3, **DYNAMIC)
    assert [one.guess for one in scan_study([tmp_path]).series[:2]] == guesses


def test_a_run_without_its_pre_contrast_phase_is_not_guessed(tmp_path):
    write_series(tmp_path, "ax T1 post", PHASES, {"InstanceNumber": [1, 2, 3]}, **DYNAMIC)
    assert [one.guess for one in scan_study([tmp_path]).series] == [None]


def test_an_oversized_series_is_refused_from_its_headers(tmp_path):
    write_series(tmp_path, "t2", PHASES[:1], Rows=30_000, Columns=30_000)
    with pytest.raises(InputError, match="too large"):
        read_series(tmp_path, "T2WI")
