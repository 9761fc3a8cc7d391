"""Choosing among a DICOM study's series. The images are a phantom's, so that they show contrast as real ones do."""

import random

import numpy as np
import pytest
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.imaging.reading import open_case, survey_case
from RadReceptorLogic.jobs.opening import list_series
from support.dicom_study import DYNAMIC, voxels_of, write_series
from support.image_files import write_image
from support.series_patterns import patterns, tally

PRE, EARLY, MID, LATE, _ = (
    sitk.GetArrayFromImage(frame)[10:18:2, ::2, ::2] for frame in breast_phantom(compact=True).series["DCE"].frames
)
TEST_SCAN = PRE + np.random.default_rng(0).integers(-9, 10, PRE.shape, np.int16)
T2 = {"RepetitionTime": 4000, "EchoTime": 80}
EPI = {"RepetitionTime": 6000, "EchoTime": 70, "ScanningSequence": "EP"}
SECONDARY = {"ImageType": ["DERIVED", "SECONDARY"]}
SAGITTAL = {"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]}


def write_study(folder, *series):
    """Each series is a name, its frames, and tags other than a dynamic scan's. A frame takes a minute."""
    minute = 0
    for number, (name, frames, *tags) in enumerate(series, 1):
        tags = DYNAMIC | {"SeriesNumber": number} | dict(*tags)
        minute = tags.pop("minute", minute)
        times = [f"10{minute + n:02}00" for n in range(len(frames))]
        write_series(folder, name, frames, {"AcquisitionTime": times}, **tags)
        minute += len(frames)
    return folder


def frames_of(case, sequence="DCE"):
    return np.array([sitk.GetArrayFromImage(frame) for frame in case.series[sequence].frames])


def mask_at(path, x_mm):
    mask = sitk.GetImageFromArray(np.ones((3, 3, 3), np.uint8))
    mask.SetOrigin((x_mm, 25, 20))
    write_image(mask, path)
    return path


@pytest.mark.parametrize(
    "series",
    [
        [("Ax T1 FS", [PRE]), ("Ax Vibrant", [EARLY, MID, LATE])],
        [("dyn_eTHRIVE", [TEST_SCAN, PRE, EARLY, MID, LATE])],
        [("Ax Vibrant", [TEST_SCAN]), ("Ax Vibrant", [PRE, EARLY, MID, LATE])],
        [("Ax pre", [TEST_SCAN]), ("Ax post", [PRE, EARLY, MID, LATE])],
        [("fl3d", [frame]) for frame in (TEST_SCAN, PRE, EARLY, MID, LATE)],
        [("POST VIBRANT", [PRE]), *((f"Ph{n}/POST VIBRANT", [one]) for n, one in enumerate((EARLY, MID, LATE), 1))],
        [(f"Ph{n}/VIBRANT", [one]) for n, one in enumerate((PRE, EARLY, MID, LATE), 1)],
        [("T1 pre", [PRE]), ("T1 post 2 min", [EARLY]), ("T1 post 4 min", [MID]), ("T1 post 8 min", [LATE])],
        [("dyn", [PRE, EARLY, MID, LATE]), ("T1 hi-res post", [MID + 1])],
        [("dyn", [PRE, EARLY, MID]), ("delayed post", [LATE]), ("sag post", [LATE], SAGITTAL)],
        [("dyn", [PRE, EARLY, MID, LATE]), ("dyn", [PRE + 1, EARLY, MID, LATE, LATE], SECONDARY)],
        [("dyn", [PRE, EARLY, MID, LATE]), ("dyn_ND", [PRE + 1, EARLY, MID, LATE], {"minute": 0})],
        [("dyn", [PRE, EARLY, MID, LATE]), ("(5/2/1)-(5/1/1)", [EARLY - PRE]), ("dyn MoCo", [LATE])],
        [
            ("dixon_F", [LATE, MID, EARLY, PRE]),
            ("dixon_in", [PRE, MID, MID, LATE]),
            ("dixon_W", [PRE, EARLY, MID, LATE]),
        ],
        [("flip", [LATE], {"FlipAngle": 2}), ("fat sat test", [MID]), ("dyn", [PRE, EARLY, MID, LATE])],
    ],
)
def test_a_run_s_original_phases_are_found_whatever_their_names(tmp_path, series):
    np.testing.assert_array_equal(frames_of(open_case(write_study(tmp_path, *series))), [PRE, EARLY, MID, LATE])


@pytest.mark.parametrize(
    ("series", "question"),
    [
        ([("Ph1/dyn", [EARLY]), ("Ph2/dyn", [MID])], "no pre-contrast phase"),
        ([("dyn", [PRE]), ("Ph1/dyn", [EARLY]), ("Ph3/dyn", [LATE])], "lacks a phase"),
        ([("Registered dyn", [PRE, EARLY, MID], SECONDARY)], "processed copy"),
        ([("dyn", [PRE, EARLY, MID]), ("dyn", [TEST_SCAN, MID, LATE])], "two dynamic runs"),
        ([("dyn", [one], {"AcquisitionNumber": n}) for n, one in ((1, PRE), (3, MID), (4, LATE))], "skips 2"),
        ([("dyn", [PRE]), ("dyn", [EARLY], {"FlipAngle": 9.5}), ("dyn", [MID]), ("dyn", [LATE])], "may be a phase"),
        ([("dyn pre", [PRE]), ("arterial", [EARLY]), ("dyn post", [MID]), ("dyn post", [LATE])], "may be a phase"),
    ],
)
def test_a_run_in_doubt_is_put_to_the_user(tmp_path, series, question):
    listing = list_series(write_study(tmp_path, *series))
    assert [one["sequence"] for one in listing.series] == [None] * len(series)
    assert question in listing.doubts[0].question
    assert "--" not in listing.doubts[0].question
    with pytest.raises(InputError, match="--series DCE="):
        open_case(tmp_path)


def test_a_user_s_choice_is_checked_against_the_voxels_unless_they_insist(tmp_path):
    write_study(tmp_path, ("dyn", [PRE]), ("dyn", [EARLY - PRE]), ("dyn", [LATE]))
    with pytest.raises(InputError, match=r"subtraction.*--accept-phases"):
        open_case(tmp_path, series={"DCE": [1, 2, 3]})
    assert len(open_case(tmp_path, series={"DCE": [1, 2, 3]}, accept_phases=True).series["DCE"].frames) == 3


def test_the_lesion_s_side_decides_between_a_series_for_each_breast(tmp_path):
    left, right = (SAGITTAL | {"origin_mm": (x_mm, 20, 30)} for x_mm in (90, -80))
    study = write_study(
        tmp_path / "study",
        ("sag t2", [PRE], T2 | left),
        ("sag t2", [MID], T2 | right),
        ("sag dyn", [PRE, EARLY, LATE], left),
        ("sag dyn", [TEST_SCAN, MID, LATE], right),
    )
    with pytest.raises(InputError, match=r"3 \(left\) and 4 \(right\).*--mask"):
        open_case(study)
    for x_mm, t2, early in ((86, PRE, EARLY), (-84, MID, MID)):
        case = open_case(study, mask=mask_at(tmp_path / "mask.nrrd", x_mm))
        np.testing.assert_array_equal([frames_of(case, "T2WI")[0], frames_of(case)[1]], [t2, early])
    np.testing.assert_array_equal(frames_of(open_case(study, series={"DCE": [4]}), "T2WI"), [MID])


def test_one_series_with_a_slab_for_each_breast_is_two_runs(tmp_path):
    slabs = [
        ("dyn", [PRE, EARLY], SAGITTAL | {"origin_mm": (x, 20, 30), "SeriesInstanceUID": "1.2", "minute": 0})
        for x in (90, -80)
    ]
    survey = survey_case(write_study(tmp_path / "study", *slabs), mask=mask_at(tmp_path / "mask.nrrd", -84))
    assert (len(survey.series), survey.certain_case().frame("DCE").GetOrigin()[0]) == (2, -80)


@pytest.mark.parametrize("tagged", [True, False])
def test_dwi_may_come_as_a_series_for_each_b_value(tmp_path, tagged):
    frames = {b: voxels_of(b) for b in (800, 0, 400)}
    series = [(f"DWI b{b}", [frame], EPI | ({"DiffusionBValue": b} if tagged else {})) for b, frame in frames.items()]
    case = open_case(write_study(tmp_path, *series, ("DWI synthetic b1500", [voxels_of(1)], EPI)))
    assert case.series["DWI"].b_values == (0, 400, 800)
    np.testing.assert_array_equal(frames_of(case, "DWI"), [frames[0], frames[400], frames[800]])


def test_philips_scale_slope_is_undone_between_series(tmp_path):
    for number, (frame, scale) in enumerate(((PRE, 4), (EARLY, 2), (LATE, 3))):
        private = (0x2005, "Philips MR Imaging DD 001", 0x0E, "FL", [scale])
        tags = {"Manufacturer": "Philips", "RescaleSlope": 1.5 + number, "RescaleIntercept": 0} | DYNAMIC
        write_series(tmp_path, "dyn", [frame * scale], private=private, AcquisitionTime=f"100{number}00", **tags)
    np.testing.assert_allclose(frames_of(open_case(tmp_path)), 4 * 1.5 * np.array([PRE, EARLY, LATE]), rtol=1e-6)


def test_a_sample_of_real_series_lists_is_guessed_right(data, tmp_path):
    rows = patterns(data)
    sample = random.Random(0).choices(rows, [int(row["studies"]) for row in rows], k=40)
    for sequence, count in tally(tmp_path, [row | {"studies": 1} for row in sample]).items():
        assert count["right"] >= 0.95 * count.total(), sequence


@pytest.mark.parametrize(
    ("bolus", "times_s"), [({}, (0, 30, 90)), ({"ContrastBolusStartTime": "100150"}, (0, 40, 100))]
)
def test_times_count_from_the_injection_after_a_series_two_baselines(tmp_path, bolus, times_s):
    dce = open_case(write_study(tmp_path, ("dyn", [TEST_SCAN, PRE, EARLY, LATE], bolus))).series["DCE"]
    assert dce.times_s == times_s
    assert "2 phases without contrast" in dce.times_note


def test_times_count_from_an_ultrafast_run_between_the_first_two_phases(tmp_path):
    write_study(tmp_path, ("dyn", [PRE]), ("dyn", [MID], {"minute": 3}), ("dyn", [LATE], {"minute": 4}))
    starts = {"AcquisitionTime": [f"1001{second}" for second in range(20, 60, 5)]}
    write_series(tmp_path, "twist", [voxels_of(n) for n in range(8)], starts, **DYNAMIC)
    dce = open_case(tmp_path).series["DCE"]
    assert dce.times_s == (0, 130, 190)
    assert "ultrafast" in dce.times_note


def test_a_long_pause_is_not_taken_for_a_phase_s_length(tmp_path):
    write_study(tmp_path, ("pre", [PRE]), ("post", [EARLY], {"minute": 15}))
    assert open_case(tmp_path).series["DCE"].times_s is None


def test_t2wi_of_the_liver_or_for_silicone_yields_to_the_breast_s(tmp_path):
    liver = ("t2 fs", [MID], T2 | {"origin_mm": (10, 20, -150)})
    write_study(tmp_path, ("t2", [PRE], T2), liver, ("t2 tirm water sat", [LATE], T2), ("dyn", [PRE, EARLY]))
    np.testing.assert_array_equal(frames_of(open_case(tmp_path), "T2WI"), [PRE])
