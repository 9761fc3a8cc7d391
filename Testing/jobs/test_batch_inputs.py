"""Cohorts as other tools describe them."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

from RadReceptorLogic import InputError, extract_features, run_batch
from RadReceptorLogic.cohort.manifest import list_cases
from RadReceptorLogic.imaging.case import Lesion
from support.ball import as_image, ball, ball_voxels
from support.image_files import write_lesions

MEAN = "original_firstorder_Mean"
PLAIN = {"featureClass": {"firstorder": ["Mean"]}}
BALL, BESIDE, SMALL = ball_voxels(), ball_voxels(centre=(8, 16, 19)), ball_voxels(3, (3, 5, 5))
VOXELS = sitk.GetArrayFromImage(ball()[0])


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (root / name).write_text(content)
        else:
            sitk.WriteImage(as_image(content), root / name)


def phase(number):
    return VOXELS + 100 * number * ball_voxels(8)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def batch(cohort, out, protocol=PLAIN):
    return rows_of(run_batch(cohort, out, protocol, jobs=1, replace=True)["table"])


def means(rows, prefix=""):
    return pytest.approx([float(row[prefix + MEAN]) for row in rows])


@pytest.mark.parametrize(
    ("mask", "label", "channel"),
    [("labels.nrrd", 2, 0), ("labels.nrrd", 1, 1), ("layers.seg.nrrd", 1, 0), ("layers.seg.nrrd", 2, 1),
     ("layers.seg.nrrd", 3, 0)],
)  # fmt: skip
def test_label_and_channel_choose_the_lesion_that_pyradiomics_does(cli, tmp_path, mask, label, channel):
    extractor = pytest.importorskip("radiomics.featureextractor").RadiomicsFeatureExtractor(PLAIN)
    protocol = PLAIN | {"setting": {"label": label, "label_channel": channel}}
    write(
        tmp_path, {"i.nrrd": VOXELS, "labels.nrrd": (2 * BALL + SMALL).astype(np.uint8), "p.json": json.dumps(protocol)}
    )
    segments = [Lesion(key, key, as_image(one)) for key, one in zip("310", (BALL, BESIDE, SMALL), strict=True)]
    write_lesions(segments, ball()[0], tmp_path / "layers.seg.nrrd")
    image, mask = tmp_path / "i.nrrd", tmp_path / mask
    expected = [float(extractor.execute(str(image), str(mask), label, channel)[MEAN])]

    write(tmp_path, {"a.csv": f"Image,Mask,Label,Label_channel\ni.nrrd,{mask.name},{label},{channel}\n"})
    write(tmp_path, {"b.csv": f"ID,Image,Mask\np,i.nrrd,{mask.name}\n"})
    assert expected == means(batch(tmp_path / "a.csv", tmp_path / "out", PLAIN | {"setting": {"label": 9}}))
    assert expected == means(batch(tmp_path / "b.csv", tmp_path / "out", protocol))
    cli("extract", "--image", image, "--mask", mask, "--protocol", tmp_path / "p.json", "--out", tmp_path / "o.csv")
    assert expected == means(rows_of(tmp_path / "o.csv"))
    assert expected == means([extract_features(image, mask, protocol)])
    assert expected == means([extract_features(image, sitk.ReadImage(mask), protocol)])
    with pytest.raises(InputError, match=r"holds the labels 1.*but not 9"):
        batch(tmp_path / "b.csv", tmp_path / "out", PLAIN | {"setting": {"label": 9}})


@pytest.mark.parametrize(
    "text",
    [
        "Image,Mask\np1/i.nii,p1/m.nii\np2/i.nii,p2/m.nii",
        "Patient,Reader,Image,Mask,Label\np1,A,p1/i.nii,p1/m.nii,1.0\np2,A,p2/i.nii,p2/m.nii,",
        "image,label\np1/i.nii,p1/m.nii\np2/i.nii,p2/m.nii",
        "SubjectID,Channel_0,Label\np1,p1/i.nii,p1/m.nii\np2,p2/i.nii,p2/m.nii",
        "participant_id\timg_path\tseg_path\tvolume\np1\tp1/i.nii\tp1/m.nii\t3\np2\tp2/i.nii\tp2/m.nii\t4",
    ],
)
def test_other_tools_manifests_name_the_same_cases(tmp_path, text):
    write(tmp_path, {"p1/i.nii": VOXELS, "p1/m.nii": BALL, "p2/i.nii": VOXELS, "p2/m.nii": SMALL, "m.csv": text})
    cases = [entry.read() for entry in list_cases(tmp_path / "m.csv", tmp_path / "out")]
    found = [(case.identity.id, sitk.GetArrayFromImage(case.lesions[0].outline).sum()) for case in cases]
    assert found == [("p1", 455), ("p2", SMALL.sum())]


def test_mama_mia_gives_the_experts_masks_on_the_first_phase_after_contrast(tmp_path):
    files = {f"images/DUKE_00{n}/duke_00{n}_000{p}.nii.gz": phase(p) for n in (1, 2, 3) for p in range(3)}
    del files["images/DUKE_003/duke_003_0001.nii.gz"]
    files |= {f"segmentations/expert/duke_00{n}.nii.gz": BALL for n in (1, 3)}
    files |= {f"segmentations/automatic/DUKE_00{n}.nii.gz": SMALL for n in (1, 2, 3)}
    write(tmp_path, files | {"patient_info_files/DUKE_001.json": "{}"})
    rows = batch(tmp_path, tmp_path / "out")
    assert ([row["patient"] for row in rows], [phase(1)[BALL].mean()]) == (["DUKE_001"], means(rows, "DCE1."))
    lacks_mask, lacks_phase = (row["problem"] for row in rows_of(tmp_path / "out/problems.csv"))
    assert ("no mask" in lacks_mask, "phase is missing" in lacks_phase) == (True, True)


def test_nnunet_s_channels_and_labels_mean_what_dataset_json_says(tmp_path):
    described = {
        "channel_names": {"0": "T2", "1": "post1", "2": "pre", "3": "subtraction"},
        "labels": {"background": 0, "breast": 1, "whole tumor": [2, 3], "lymph node": 4},
    }
    labels = np.select([SMALL, ball_voxels(3), BALL, ball_voxels(9)], [4, 3, 2, 1]).astype(np.uint8)
    channels = (2 * VOXELS, phase(1), phase(0), phase(1) - phase(0))
    files = {f"images{part}/b_{part}_000{n}.nii.gz": one for part in ("Tr", "Ts") for n, one in enumerate(channels)}
    write(tmp_path, files | {"labelsTr/b_Tr.nii.gz": labels, "dataset.json": json.dumps(described)})
    rows = batch(tmp_path, tmp_path / "out")
    assert [(row["patient"], row["lesion"], row["kind"]) for row in rows] == [
        ("b_Tr", "whole tumor", "tumour"),
        ("b_Tr", "lymph node", "node"),
    ]
    assert [phase(1)[BALL].mean(), phase(1)[SMALL].mean()] == means(rows, "DCE1.")
    assert [2 * VOXELS[BALL].mean()] == means(rows[:1], "T2WI.")
    write(tmp_path, {"dataset.json": json.dumps(described | {"channel_names": {"0": "zscore", "1": "zscore"}})})
    with pytest.raises(InputError, match="do not tell the sequences"):
        batch(tmp_path, tmp_path / "out")


@pytest.mark.parametrize("name", ["a_0000.nii.gz", "a.nii.gz"])
def test_a_lone_channel_is_measured_as_it_is(tmp_path, name):
    described = {"modality": {"0": "MRI"}, "labels": {"0": "background", "1": "foreground"}}
    write(tmp_path, {f"imagesTr/{name}": VOXELS, "labelsTr/a.nii.gz": BALL, "dataset.json": json.dumps(described)})
    assert [VOXELS[BALL].mean()] == means(batch(tmp_path, tmp_path / "out"))


def test_bids_gives_a_case_for_each_session_with_its_derived_lesion_mask(tmp_path):
    runs = {"a": ("T1w", "ce-gad_run-1_T1w", "ce-gad_run-2_T1w"), "pre": [f"acq-dce_run-{n}_T1w" for n in range(3)]}
    files = {"dataset_description.json": "{}"}
    for (session, names), mask in zip(runs.items(), (BALL, BESIDE), strict=True):
        start = f"sub-01/ses-{session}/anat/sub-01_ses-{session}"
        files |= {f"{start}_{name}.nii.gz": phase(number) for number, name in enumerate(names)}
        files[f"{start}_T2w.nii.gz"] = 2 * VOXELS
        files[f"derivatives/manual/{start}_label-L_mask.nii.gz"] = mask
        files[f"derivatives/auto/{start}_desc-breast_mask.nii.gz"] = ball_voxels(12)
    files["sub-02/anat/sub-02_T2w.nii.gz"] = VOXELS
    files |= {f"derivatives/{who}/sub-02/anat/sub-02_dseg.nii.gz": BALL for who in ("manual", "auto")}
    write(tmp_path, files)
    rows = batch(tmp_path, tmp_path / "derivatives/radiomics")
    assert [(row["patient"], row["lesion"]) for row in rows] == [("sub-01", f"Label 1 (ses-{one})") for one in runs]
    assert [phase(1)[BALL].mean(), phase(1)[BESIDE].mean()] == means(rows, "DCE1.")
    assert [2 * VOXELS[BALL].mean(), 2 * VOXELS[BESIDE].mean()] == means(rows, "T2WI.")
    assert "Several files could be the case's mask" in (tmp_path / "derivatives/radiomics/problems.csv").read_text()


def test_a_resumed_batch_notices_a_change_in_a_sequence_s_own_outlines(tmp_path):
    write(tmp_path, {"t2.nrrd": VOXELS, "m.csv": "id,t2,mask\np,t2.nrrd,m.seg.nrrd"})
    for name, own in (("m", BESIDE), ("other", ball_voxels(4))):
        lesion = Lesion("1", "Mass", as_image(BALL), own_outlines={"T2WI": as_image(own)})
        write_lesions([lesion], ball()[0], tmp_path / f"{name}.seg.nrrd")
    assert [VOXELS[BESIDE].mean()] == means(batch(tmp_path / "m.csv", tmp_path / "out"), "T2WI.")
    (tmp_path / "other_t2.seg.nrrd").replace(tmp_path / "m_t2.seg.nrrd")
    assert [VOXELS[ball_voxels(4)].mean()] == means(batch(tmp_path / "m.csv", tmp_path / "out"), "T2WI.")


@pytest.mark.parametrize(
    "names",
    ["pre early late", "dce_pre post_1 post_2", "dce_pre dce_early dce_delayed", "pre post_90s post_3min",
     "pre_contrast first_post_contrast post_contrast_2"],
)  # fmt: skip
def test_no_column_of_a_phase_is_passed_over(tmp_path, names):
    phases = dict(zip(names.split(), ("a.nii", "b.nii", "c.nii"), strict=True))
    row = {"patient": "A", **dict(reversed(phases.items())), "post_sub": "s.nii", "mask": "m.nii"}
    (entry,) = list_cases(pd.DataFrame([row]), tmp_path)
    assert entry.cells["DCE"] == ("a.nii", "b.nii", "c.nii")


def test_phase_columns_of_unclear_order_are_refused(tmp_path):
    row = {"patient": "A", "pre": "a.nii", "post_90s": "b.nii", "post2": "c.nii", "mask": "m.nii"}
    with pytest.raises(InputError, match="do not tell their order"):
        list_cases(pd.DataFrame([row]), tmp_path)
