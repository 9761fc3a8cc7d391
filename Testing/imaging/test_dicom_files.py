"""DICOM files as scanners, archives and discs hand them over."""

import csv
import shutil
import tarfile
import tempfile
import zipfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.fileset import FileSet

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.reading import open_case, read_image, survey_case
from RadReceptorLogic.imaging.reading.dicom import scan_files
from RadReceptorLogic.imaging.reading.dicom.loading import load_frame
from RadReceptorLogic.jobs.opening import list_series
from support.dicom_study import voxels_of, write_series
from support.image_files import write_image

VOXELS = voxels_of(0)


def t2_of(study):
    return sitk.GetArrayFromImage(open_case(study).frame("T2WI"))


def spoil(path, keyword, vr, stored):
    dataset, tag = pydicom.dcmread(path), pydicom.tag.Tag(keyword)
    dataset[tag] = RawDataElement(tag, vr, len(stored), stored, 0, False, True)
    dataset.save_as(path)


def test_scanners_series_have_dcm2niix_s_values(data, tmp_path):
    with tarfile.open(data / "images/vendors/series.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with (data / "images/vendors/expected.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    folders = {row["folder"] for row in rows}
    assert len(folders) == 12
    for folder in folders:
        found = []
        for one in scan_files([tmp_path / folder], "the study").series:
            frames = [load_frame(stack, one) for stack in one.stacks]
            centre_mm = frames[0].TransformContinuousIndexToPhysicalPoint([(size - 1) / 2 for size in one.size])
            total = sum(sitk.GetArrayViewFromImage(frame).sum(dtype=float) for frame in frames)
            found.append((total, one, centre_mm))
        expected = sorted((row for row in rows if row["folder"] == folder), key=lambda row: float(row["sum_of_voxels"]))
        for (total, one, centre_mm), row in zip(sorted(found, key=lambda one: one[0]), expected, strict=True):
            assert ("x".join(map(str, sorted(one.size))), one.frames) == (row["shape_sorted"], int(row["frames"]))
            assert total == pytest.approx(float(row["sum_of_voxels"]), rel=1e-5), folder
            assert centre_mm == pytest.approx(list(map(float, row["centre_lps_mm"].split())), abs=0.02), folder
            if row["b_values"]:
                assert one.b_values == pytest.approx(list(map(float, row["b_values"].split())), abs=0.5)


@pytest.mark.parametrize("form", ["bare implicit", "bare explicit", "no preamble", "deflated", "big endian", "rle"])
def test_every_encoding_gives_the_same_voxels(tmp_path, form):
    for path in write_series(tmp_path, "t2", [VOXELS]):
        dataset = pydicom.dcmread(path)
        if form.startswith("bare"):
            del dataset.file_meta
        if form.startswith(("bare", "no")):
            dataset.preamble = None
        if form == "deflated":
            dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
        if form == "big endian":
            dataset.PixelData = dataset.pixel_array.astype(">i2").tobytes()
            dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
        if form == "rle":
            dataset.compress(uid.RLELossless)
        pydicom.dcmwrite(path, dataset, implicit_vr=form == "bare implicit", little_endian=form != "big endian")
    np.testing.assert_array_equal(t2_of(tmp_path), VOXELS)


def test_bits_beyond_those_stored_are_ignored_as_pydicom_ignores_them(tmp_path):
    paths = write_series(tmp_path, "t2", [VOXELS * 20], BitsStored=12, HighBit=11)
    np.testing.assert_array_equal(t2_of(tmp_path), [pydicom.dcmread(path).pixel_array for path in paths])


def test_names_are_read_in_the_file_s_character_set(tmp_path):
    write_series(tmp_path, "T2 左", [VOXELS], SpecificCharacterSet=["", "ISO 2022 IR 87"], PatientName="山田^太郎")
    assert (list_series(tmp_path).series[0]["description"], open_case(tmp_path).identity.name) == (
        "T2 左",
        "山田, 太郎",
    )


@pytest.mark.parametrize(
    ("keyword", "vr", "stored"),
    [
        ("SpecificCharacterSet", "CS", b"WINDOWS 1252"),
        ("AcquisitionDate", "DA", b"00000000"),
        ("AcquisitionTime", "TM", b"99:99 "),
        ("StudyDate", "DA", b"unknown "),
        ("InstanceNumber", "IS", b"one "),
        ("SeriesNumber", "IS", b"1\\2 "),
        ("RepetitionTime", "DS", b"4000,5"),
        ("TriggerTime", "DS", b"NaN "),
        ("SliceThickness", "DS", b"n/a "),
        ("DiffusionBValue", "FD", b"\0\0"),
        ("RescaleSlope", "DS", b""),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_an_odd_field_does_not_refuse_a_study(tmp_path, keyword, vr, stored):
    for path in write_series(tmp_path, "t2", [VOXELS]):
        if keyword == "SpecificCharacterSet":
            path.write_bytes(path.read_bytes().replace(b"ISO_IR 100", stored[:10]))
        else:
            spoil(path, keyword, vr, stored)
    np.testing.assert_array_equal(t2_of(tmp_path), VOXELS)


def test_stray_files_do_not_refuse_a_study(tmp_path):
    first = write_series(tmp_path, "t2", [VOXELS])[0]
    (tmp_path / "0 cut copy").write_bytes(first.read_bytes()[:-20])
    (tmp_path / "cut early").write_bytes(first.read_bytes()[:300])
    (tmp_path / "empty.dcm").touch()
    (tmp_path / "viewer.zip").write_bytes(b"PK")
    (tmp_path / "blob").write_bytes(b"\x08\0" + bytes(range(256)))
    write_series(tmp_path, "t2", [VOXELS[:1]], PatientID="43", StudyInstanceUID="1.2")
    spoil(write_series(tmp_path, "localizer", [VOXELS])[0], "ImageOrientationPatient", "DS", b"0\\0 ")
    np.testing.assert_array_equal(t2_of(tmp_path), VOXELS)
    assert "another examination" in " ".join(survey_case(tmp_path).notes)


def test_an_outer_slice_is_never_lost_in_silence_and_only_a_damaged_file_is_called_so(tmp_path):
    last = write_series(tmp_path, "t2", [VOXELS])[-1]
    whole = last.read_bytes()
    spoil(last, "ImagePositionPatient", "DS", b"1\\2 ")
    with pytest.raises(InputError, match=r"^(?!.*damaged).*makes no sense"):
        open_case(tmp_path)
    last.write_bytes(whole[:-100])
    with pytest.raises(InputError, match="damaged, cut short"):
        open_case(tmp_path)


def test_a_dicomdir_opens_its_disc(tmp_path):
    disc = FileSet()
    tags = {"StudyDate": "20200101", "StudyTime": "1000", "StudyID": "1", "SeriesNumber": 1, "InstanceNumber": 1}
    for path in write_series(tmp_path / "files", "t2", [VOXELS], **tags):
        disc.add(path)
    disc.write(tmp_path / "disc")
    np.testing.assert_array_equal(t2_of(tmp_path / "disc/DICOMDIR"), VOXELS)
    assert len(list_series(tmp_path / "disc/DICOMDIR").series) == len(list_series(tmp_path / "disc").series) == 1


def test_a_zipped_study_opens_and_leaves_nothing_behind(tmp_path, monkeypatch):
    write_series(tmp_path / "all/study", "t2", [VOXELS])
    write_image(sitk.GetImageFromArray(VOXELS), tmp_path / "plain/t2.nrrd")
    dicom = shutil.make_archive(tmp_path / "dicom", "zip", tmp_path / "all")
    plain = shutil.make_archive(tmp_path / "P07", "zip", tmp_path / "plain")
    (scratch := tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    np.testing.assert_array_equal([t2_of(dicom), t2_of(plain), sitk.GetArrayFromImage(read_image(dicom))], [VOXELS] * 3)
    assert (open_case(plain).identity.name, survey_case(files=[dicom]).case.identity.folder) == ("P07", dicom)
    assert list_series(dicom).series[0]["sequence"] == "T2WI"
    with zipfile.ZipFile(tmp_path / "cut.zip", "w") as archive:
        archive.writestr("a", "text")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "cut.zip").read_bytes()[:-9])
    with pytest.raises(InputError, match="zip file is damaged"):
        open_case(tmp_path / "cut.zip")
    assert not list(scratch.iterdir())
