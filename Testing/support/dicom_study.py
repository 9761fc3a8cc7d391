"""DICOM series written as scanners write them."""

import tarfile

import numpy as np
import pydicom
from pydicom.uid import EnhancedMRImageStorage, ExplicitVRLittleEndian, MRImageStorage, generate_uid

STUDY_UID, FRAME_UID = "1.2.826.0.1.3680043.8.498.1", "1.2.826.0.1.3680043.8.498.2"
AXIAL = [1, 0, 0, 0, 1, 0]
DYNAMIC = {"RepetitionTime": 5, "EchoTime": 2, "FlipAngle": 10, "ScanningSequence": "GR", "ScanOptions": "FS"}
PATIENT = "Müller^Erika"


def real_study(data, folder):
    with tarfile.open(data / "images/ucsf-br-06/dicom.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def item(**tags):
    dataset = pydicom.Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def voxels_of(seed, shape=(4, 6, 5)):
    return np.random.default_rng(seed).integers(1, 1000, shape).astype(np.int16)


def _image(pixels, sop_class, **tags):
    dataset = item(
        SpecificCharacterSet="ISO_IR 100",
        SOPClassUID=sop_class,
        Modality="MR",
        PatientName=PATIENT,
        PatientID="42",
        StudyInstanceUID=STUDY_UID,
        FrameOfReferenceUID=FRAME_UID,
        ImageType=["ORIGINAL", "PRIMARY", "M"],
    )
    dataset.set_pixel_data(pixels, "MONOCHROME2", 16)
    dataset.update(item(**tags))
    return dataset


def write_series(folder, description, frames, each_frame=None, syntax=ExplicitVRLittleEndian, private=None, **tags):
    """One file a slice, with pixels 1 mm wide and 1.5 mm high, 2 mm apart, under names that tell nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    origin_mm = np.array(tags.pop("origin_mm", (10, 20, 30)))
    common = {"SeriesInstanceUID": generate_uid(), "SeriesDescription": description, "ImageOrientationPatient": AXIAL}
    common |= {"PixelSpacing": [1.5, 1], "SliceThickness": 2} | tags
    normal = np.cross(*np.reshape(common["ImageOrientationPatient"], (2, 3)))
    paths = []
    for number, frame in enumerate(frames):
        for k, pixels in enumerate(frame):
            position = [round(float(value), 5) for value in origin_mm + 2 * k * normal]
            own = {name: values[number] for name, values in (each_frame or {}).items()}
            dataset = _image(pixels, MRImageStorage, ImagePositionPatient=position, **common | own)
            if private:
                group, creator, offset, vr, values = private
                dataset.private_block(group, creator, create=True).add_new(offset, vr, values[number])
            dataset.file_meta.TransferSyntaxUID = syntax
            paths.append(folder / dataset.SOPInstanceUID[-12:])
            dataset.save_as(paths[-1], enforce_file_format=True)
    return paths


def write_enhanced(path, description, frames, stamps):
    """All frames in one enhanced MR file, slice by slice."""
    order = [(number, k) for k in range(len(frames[0])) for number in range(len(frames))]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
        PixelMeasuresSequence=[item(PixelSpacing=[1.5, 1], SliceThickness=2)],
    )
    per_frame = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[10, 20, 30 + 2 * k])],
            FrameContentSequence=[item(FrameAcquisitionDateTime=stamps[number])],
        )
        for number, k in order
    ]
    _image(
        np.stack([frames[number][k] for number, k in order]),
        EnhancedMRImageStorage,
        SeriesInstanceUID=generate_uid(),
        SeriesDescription=description,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=per_frame,
    ).save_as(path, enforce_file_format=True)


def write_rtstruct(path, polygons, name="Lymph node", **tags):
    contours = [item(ContourGeometricType="CLOSED_PLANAR", ContourData=np.ravel(one).tolist()) for one in polygons]
    dataset = item(
        SOPClassUID=pydicom.uid.RTStructureSetStorage,
        SOPInstanceUID=generate_uid(),
        Modality="RTSTRUCT",
        StructureSetROISequence=[item(ROINumber=7, ROIName=name)],
        ROIContourSequence=[item(ReferencedROINumber=7, ContourSequence=contours)],
        **tags,
    )
    dataset.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path
