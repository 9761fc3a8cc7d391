import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.identity import Identity, images_digest
from RadReceptorLogic.imaging.reading import open_case, survey_case
from support.ball import as_image, ball, ball_voxels
from support.dicom_study import DYNAMIC, FRAME_UID, STUDY_UID, real_study, voxels_of, write_rtstruct, write_series
from support.image_files import write_image

LEFT, RIGHT = ball_voxels(centre=(8, 16, 8)), ball_voxels(centre=(8, 16, 23))


def folder_with(folder, *images, **masks):
    for seed, name in enumerate(images):
        write_image(ball(seed)[0] * (1 + seed), folder / name)
    for name, voxels in masks.items():
        write_image(as_image(voxels), folder / f"{name}.nrrd")
    return folder


def test_files_are_recognised_by_their_names_whatever_the_patient_s_id(tmp_path):
    names = ["PE-LN7_Pre.nii.gz", "PE-LN7_Post1.nii.gz", "PE-LN7_T2W.mha", "PE-LN7_post1_SUB.nii.gz"]
    folder = folder_with(tmp_path / "PE-LN7", *names, **{"PE-LN7_mask": LEFT})
    (folder / "._dce9.nii.gz").write_text("left by macOS")
    (folder / "times.txt").write_text("\ufeff0; 75.5\r\n\r\n", encoding="utf-8")
    case = open_case(folder)
    assert {name: len(series.frames) for name, series in case.series.items()} == {"T2WI": 1, "DCE": 2}
    assert (case.frame("DCE")[0, 0, 0], case.series["DCE"].times_s) == (ball(0)[0][0, 0, 0], (0, 75.5))
    assert [lesion.kind for lesion in case.lesions] == ["tumour"]


def test_outlines_pair_by_place_although_readers_number_them_differently(tmp_path):
    swapped = 2 * LEFT + RIGHT
    case = open_case(folder_with(tmp_path, "t2.nrrd", mask=LEFT + 2 * RIGHT, mask_reader2=swapped, mask_t2=swapped))
    for lesion in case.lesions:
        assert (
            lesion.other_readings[0].GetOrigin()
            == lesion.own_outlines["T2WI"].GetOrigin()
            == lesion.outline.GetOrigin()
        )
    assert len(case.lesions) == 2


def test_a_file_named_for_lymph_nodes_holds_nodes(tmp_path):
    case = open_case(folder_with(tmp_path, "t2.nrrd", tumour=LEFT, lymph_nodes=RIGHT))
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
        open_case(folder_with(tmp_path, *images, **masks))


def described(case):
    lesions = [
        (one.kind, one.outline.GetOrigin(), list(one.own_outlines), len(one.other_readings)) for one in case.lesions
    ]
    return images_digest(case), case.series["DCE"].times_s, case.synthetic, case.identity.id[:3], lesions


def test_names_mean_the_same_in_a_folder_a_selection_the_options_and_a_manifest(tmp_path):
    masks = {"mask": LEFT, "lymph_nodes": RIGHT, "mask_t2": LEFT, "mask_reader2": LEFT}
    folder = folder_with(tmp_path / "P07", "pre.nrrd", "post1.nrrd", "t2.nrrd", **masks)
    (folder / "times.txt").write_text("0 80")
    phases, mask_files = sorted(folder.glob("p*")), [folder / f"{name}.nrrd" for name in sorted(masks)]
    row = {"DCE": ("P07/p*.nrrd",), "T2WI": ("P07/t2.nrrd",), "mask": (";".join(map(str, mask_files)),)}
    cases = [
        open_case(folder),
        survey_case(files=folder.iterdir()).certain_case(),
        open_case(dce=phases, t2=folder / "t2.nrrd", mask=mask_files),
        Entry("P07", "Row 2", tmp_path, row).read(),
    ]
    lesions = [("node", (17, 10, 10), [], 0), ("tumour", (2, 10, 10), ["T2WI"], 1)]
    assert [described(case) for case in cases] == [(images_digest(cases[0]), (0, 80), False, "P07", lesions)] * 4


@pytest.mark.parametrize("name", ["mask_t2", "mask_reader2", "lymph_nodes"])
def test_a_lone_mask_is_the_main_one_whatever_else_its_name_says(tmp_path, name):
    folder = folder_with(tmp_path, "dce0.nrrd", **{name: LEFT})
    for case in (open_case(folder), open_case(folder, mask=folder / f"{name}.nrrd")):
        assert [one.kind for one in case.lesions] == ["node" if name == "lymph_nodes" else "tumour"]


def test_a_tumour_drawn_on_t2_is_not_taken_for_another_outline_of_a_node(tmp_path):
    case = open_case(folder_with(tmp_path, "t2.nrrd", mask_t2=LEFT, lymph_nodes=RIGHT))
    assert sorted((one.kind, len(one.own_outlines)) for one in case.lesions) == [("node", 0), ("tumour", 0)]


def test_two_masks_are_offered_and_the_images_keep_their_times_and_checks(tmp_path):
    folder = folder_with(tmp_path, "pre.nrrd", "post1.nrrd", mask_a=LEFT, mask_b=RIGHT)
    (folder / "times.txt").write_text("0 80")
    survey = survey_case(folder)
    assert (list(survey.masks), survey.case.lesions) == (["mask_a", "mask_b"], ())
    assert (survey.case.series["DCE"].times_s, "--mask" in survey.doubts[0].option) == ((0, 80), True)
    assert open_case(folder, mask=folder / "mask_b.nrrd").lesions[0].outline.GetOrigin()[0] == 17
    (folder / "pre.nrrd").unlink()
    for source in ({"study": folder}, {"files": folder.iterdir()}, {"dce": folder / "post1.nrrd"}):
        with pytest.raises(InputError, match="no pre-contrast"):
            survey_case(**source)


def test_some_of_a_folder_s_phases_get_their_own_times(tmp_path):
    folder = folder_with(tmp_path, "dce0.nrrd", "dce1.nrrd", "dce2.nrrd")
    (folder / "times.txt").write_text("0 80 200")
    assert open_case(dce=[folder / "dce0.nrrd", folder / "dce2.nrrd"]).series["DCE"].times_s == (0, 200)
    assert open_case(folder, times=np.array([0, 50, 90])).series["DCE"].times_s == (0, 50, 90)


def test_masks_and_images_join_the_case_at_hand(tmp_path):
    at_hand = replace(open_case(folder_with(tmp_path / "a1", "dce0.nrrd")), synthetic=True)
    other = folder_with(tmp_path / "b2", "t2.nrrd", mask=LEFT, mask_reader2=LEFT)
    outlined = survey_case(files=other / "mask.nrrd", onto=at_hand).certain_case()
    assert (outlined.series, outlined.identity, outlined.synthetic) == (at_hand.series, at_hand.identity, True)
    (lesion,) = survey_case(files=other / "mask_reader2.nrrd", onto=outlined).case.lesions
    assert (lesion.outline is outlined.lesions[0].outline, len(lesion.other_readings)) == (True, 1)
    joined = survey_case(files=other / "t2.nrrd", onto=at_hand).case
    assert (list(joined.series), joined.identity) == (["T2WI", "DCE"], at_hand.identity)


def test_an_image_of_unknown_sequence_keeps_its_synthetic_mark(tmp_path):
    write_image(ball()[0], tmp_path / "scan.nrrd", {"RadReceptor.Synthetic": "true"})
    survey = survey_case(tmp_path)
    assert (list(survey.unnamed), survey.case.synthetic) == (["scan"], True)


def test_two_patients_folders_of_one_name_give_two_ids(tmp_path):
    for level in (1, 2):
        write_image(ball()[0] + level, tmp_path / f"P{level}" / "MR1" / "t2.nrrd")
    first, second = (open_case(tmp_path / patient / "MR1").identity.id for patient in ("P1", "P2"))
    assert (first[:4], second[:4], first == second) == ("MR1-", "MR1-", False)


@pytest.mark.parametrize("name", ["Erika Mustermann 7", "Smith_1961-02-03", "Li_Na_19610203", "Mueller E 3.2.61"])
def test_a_folder_named_after_the_patient_gives_no_id(tmp_path, name):
    folder = folder_with(tmp_path / name, "dce0.nrrd")
    identity = open_case(folder).identity
    assert (identity.name, identity.id[:5], identity.folder) == (folder.name, "case-", str(folder))
    assert open_case(dce=folder / "dce0.nrrd").identity == identity
    assert open_case(folder, case_id="S-12").identity == replace(identity, id="S-12")


def test_the_digest_follows_voxels_and_place_but_not_the_width_of_whole_numbers(tmp_path):
    def digest_of(voxels, **place):
        write_image(as_image(voxels, **place), tmp_path / "t2.nrrd")
        return images_digest(open_case(tmp_path))

    voxels = voxels_of(0).astype(np.int64)
    assert digest_of(voxels) == digest_of(voxels.astype(float))
    assert len({digest_of(voxels), digest_of(voxels + 1), digest_of(voxels, origin=(0, 0, 1))}) == 3


CONTOUR = [[[10.5, 21, 32], [13.5, 21, 32], [13.5, 26, 32], [10.5, 26, 32]]]
STRANGERS = [{"PatientID": "43"}, {"StudyInstanceUID": "1.2.9", "FrameOfReferenceUID": "1.2.8"}]


def dicom_study(folder):
    write_series(
        folder,
        "dyn",
        [voxels_of(0), voxels_of(1)],
        {"AcquisitionTime": ["1000", "1001"]},
        StudyDate="20200131",
        SeriesInstanceUID="1.2.3",
        **DYNAMIC,
    )
    return folder


def test_a_dicom_case_knows_whose_it_is(tmp_path):
    case = open_case(dicom_study(tmp_path))
    assert case.identity == Identity("42", "2020-01-31", "Müller, Erika", STUDY_UID, str(tmp_path))
    assert (case.series["DCE"].series_uids, case.series["DCE"].frame_of_reference) == (("1.2.3",) * 2, FRAME_UID)
    assert open_case(dce=tmp_path).identity == survey_case(files=tmp_path.iterdir()).case.identity == case.identity


@pytest.mark.parametrize("stranger", STRANGERS)
@pytest.mark.parametrize("case_id", [None, "S-12"])
def test_another_patient_s_or_examination_s_images_and_masks_are_refused(tmp_path, stranger, case_id):
    study, own = dicom_study(tmp_path / "a"), {"PatientID": "42", "StudyInstanceUID": STUDY_UID}
    case = open_case(study, case_id=case_id)
    for name, tags in (("own", own), ("other", own | stranger)):
        write_series(tmp_path / name, "t2", [voxels_of(2)], **tags)
        write_rtstruct(tmp_path / f"{name}.dcm", CONTOUR, **tags)

    def ways(name):
        yield lambda: open_case(dce=study, t2=tmp_path / name, case_id=case_id)
        yield lambda: open_case(study, mask=tmp_path / f"{name}.dcm", case_id=case_id)
        yield lambda: survey_case(files=(tmp_path / name).iterdir(), onto=case).case
        yield lambda: survey_case(files=tmp_path / f"{name}.dcm", onto=case).case

    assert [len(way().series) + len(way().lesions) for way in ways("own")] == [2] * 4
    for way in ways("other"):
        with pytest.raises(InputError, match=r"examinations? or patient"):
            way()


def test_a_study_s_own_segmentation_is_chosen_only_if_it_alone_names_a_lesion(tmp_path):
    study = dicom_study(tmp_path)
    write_rtstruct(study / "a", CONTOUR, "Breast")
    assert (open_case(study).lesions, len(survey_case(study).masks)) == ((), 1)
    write_rtstruct(study / "b", CONTOUR, "Tumour")
    assert [one.name for one in open_case(study).lesions] == ["Tumour"]
    write_rtstruct(study / "c", CONTOUR, "Mass")
    assert len(survey_case(study).masks) == 3
    with pytest.raises(InputError, match=r"2 segmentations.*--mask"):
        open_case(study)


def test_the_real_tissue_segmentation_is_offered_and_a_damaged_one_is_only_noted(data, tmp_path):
    (seg,) = real_study(data, tmp_path / "real").glob("*/mask/*")
    tags = {key: pydicom.dcmread(seg).get(key) for key in ("PatientID", "FrameOfReferenceUID")}
    write_series(tmp_path / "study", "t2", [voxels_of(0)], **tags)
    copy = shutil.copy(seg, tmp_path / "study/seg")
    survey = survey_case(tmp_path / "study")
    assert (survey.case.lesions, len(survey.masks), survey.doubts) == ((), 1, ())
    for length in (400, 700, 1501, 5003, seg.stat().st_size // 2):
        copy.write_bytes(seg.read_bytes()[:length])
        survey = survey_case(tmp_path / "study")
        assert (list(survey.certain_case().series), survey.masks) == (["T2WI"], {})
        assert "passed over" in survey.notes[0]


@pytest.mark.parametrize("changed", ["case/times.txt", "case/dwi.bval", "elsewhere/voxels.bin", "linked/slice"])
@pytest.mark.parametrize("by_folder", [True, False])
def test_a_batch_notices_a_change_in_any_file_that_a_case_is_read_from(tmp_path, changed, by_folder):
    folder = folder_with(tmp_path / "case", "dce.nrrd", "dwi.nii")
    for name in ("case/times.txt", "case/dwi.bval", "elsewhere/voxels.bin", "linked/slice"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("0")
    (folder / "t2.nhdr").write_text("NRRD0004\ndata file: ../elsewhere/voxels.bin\n")
    (folder / "adc").symlink_to(tmp_path / "linked")
    (tmp_path / "linked/loop").symlink_to(tmp_path / "linked")
    row = {"DCE": ("case/dce.nrrd",), "DWI": ("case/dwi.nii",), "T2WI": ("case/t2.nhdr",), "ADC": ("case/adc",)}
    entry = Entry("a", "Row 2", tmp_path, {"folder": ("case",)} if by_folder else row)
    before = entry.file_states()
    assert entry.file_states() == before
    (tmp_path / changed).write_text("0 1")
    assert entry.file_states() != before
