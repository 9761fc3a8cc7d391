"""One image and a mask to a table of features."""

from typing import Any

import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.engines import check_engine
from RadReceptorLogic.features.extraction import remarks
from RadReceptorLogic.features.measure import measure_image
from RadReceptorLogic.features.protocol import ProtocolLike, load_protocol
from RadReceptorLogic.files import PathLike, write_csv
from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.reading import read_image, read_lesions, read_series
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.progress import Progress, silent


def extract_table(
    image: PathLike,
    mask: PathLike,
    protocol: ProtocolLike,
    out: PathLike,
    engine: str = "auto",
    sequence: SequenceName | None = None,
    phase: int | None = None,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """Write a row for each lesion of the mask, and return each one's name, number of features, engine and notes.

    A lesion that cannot be measured has empty cells and a note. If none can, nothing is written.
    """
    check_engine(engine)
    protocol, frame = load_protocol(protocol), _frame(image, sequence, phase)
    lesions, rows, summary = read_lesions(mask, frame), [], []
    for done, lesion in enumerate(lesions):
        progress(done / len(lesions), f"Lesion {done + 1} of {len(lesions)}")
        outline = lesion.outline_on(sequence) if sequence else lesion.outline
        measurement = measure_image(frame, outline, protocol, protocol.plan(), engine, sequence)
        about = {"lesion": lesion.name, "engine": measurement.engine, "notes": " ".join(remarks(measurement))}
        rows.append(about | measurement.values)
        summary.append(about | {"features": len(measurement.values)})
    if not any(lesion["features"] for lesion in summary):
        reasons = " ".join(dict.fromkeys(str(lesion["notes"]) for lesion in summary))
        raise InputError(reasons or "The mask is empty: it has 0 voxels. Outline the lesion first.")
    write_csv(out, rows, ["lesion", *protocol.feature_names(), "engine", "notes"])
    return summary


def _frame(path: PathLike, sequence: SequenceName | None, phase: int | None) -> sitk.Image:
    if phase is None:
        return read_image(path)
    name = sequence or "DCE"
    return Case({name: read_series(path, name)}).frame(name, phase)
