"""A case's images as named volume nodes. They are copied first, and enter the scene only when all are ready."""

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import slicer

from RadReceptorLib.background.queue import Steps
from RadReceptorLib.scene.nodes import volumes
from RadReceptorLib.scene.nodes.fingerprint import volumes_of
from RadReceptorLib.scene.nodes.frames import title
from RadReceptorLib.scene.nodes.volumes import Node, write_attribute
from RadReceptorLogic.imaging.case import Series
from RadReceptorLogic.imaging.reading.survey import Survey
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.worker.wire import Volume


@dataclass(frozen=True, eq=False)
class PreparedVolume:
    """One image in VTK's memory, with all that its node will say about it."""

    name: str
    data: Any
    index_to_lps: np.ndarray
    window: tuple[float, float]
    sequence: SequenceName | None = None
    attributes: dict[str, object] = field(default_factory=dict)

    def add_to_scene(self) -> Node:
        """Make the volume's node."""
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", self.name)
        for name, value in self.attributes.items():
            write_attribute(node, name, value or None)
        return volumes.fill(node, self.data, self.index_to_lps, self.window)


def prepare_volumes(survey: Survey) -> Steps[list[PreparedVolume]]:
    """Copy every image of a survey whose frames are `Volume`s, pausing between pieces."""
    case, prepared = survey.case, []
    for sequence, series in case.series.items():
        frames, labels = volumes_of(series), series.times_s or series.b_values
        shared_window = volumes.grey_window(frames)
        for index, frame in enumerate(frames):
            name = "ADC from DWI" if is_computed(sequence, series) else title(sequence, index, len(frames), labels)
            attributes = frame_attributes(sequence, series, slice(index, index + 1)) | {"Synthetic": case.synthetic}
            window = volumes.grey_window([frame]) if sequence == "DWI" else shared_window
            data = yield from volumes.image_data(frame)
            name = f"Phantom {name}" if case.synthetic else name
            prepared.append(PreparedVolume(name, data, frame.index_to_lps, window, sequence, attributes))
    for name, frame in cast(dict[str, Volume], survey.unnamed).items():
        data = yield from volumes.image_data(frame)
        prepared.append(PreparedVolume(name, data, frame.index_to_lps, volumes.grey_window([frame])))
    return prepared


def is_computed(sequence: SequenceName, series: Series) -> bool:
    """Tell an ADC map that was computed from DWI from the scanner's own."""
    return sequence == "ADC" and series.b_values is not None


def frame_attributes(sequence: SequenceName, series: Series, held: slice) -> dict[str, object]:
    """Return what a node that holds some frames of a series says about them."""
    labels = () if is_computed(sequence, series) else series.times_s or series.b_values or ()
    return {
        f"{sequence}Labels": labels[held],
        "TimesNote": series.times_note,
        "Computed": is_computed(sequence, series),
        "SeriesUID": " ".join(series.series_uids[held]),
        "FrameOfReference": series.frame_of_reference,
    }
