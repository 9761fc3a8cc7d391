"""The four MRI sequences, and all that differs between them. The command line reads this at start, so it is light."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

SequenceName = Literal["T2WI", "DCE", "DWI", "ADC"]


@dataclass(frozen=True)
class SequenceKind:
    """What the product needs to know about one sequence."""

    option: str
    """This names the sequence as a command-line option, a keyword, a manifest's column and a file."""
    description: str
    rank: int
    """The sequence of lowest rank leads a case: lesions are outlined and sized on it."""
    usual_frame: int = 0
    """This frame is measured unless another is asked for."""
    frame_labels: Literal["times", "b-values"] | None = None
    """These tell the frames of a sequence apart. Without them, a sequence is a single image."""


SEQUENCES: dict[SequenceName, SequenceKind] = {
    "T2WI": SequenceKind("t2", "The T2-weighted image.", rank=1),
    "DCE": SequenceKind(
        "dce",
        "DCE phases in order, pre-contrast first, or one 4D file or DICOM folder.",
        rank=0,
        usual_frame=1,
        frame_labels="times",
    ),
    "DWI": SequenceKind(
        "dwi",
        "Diffusion-weighted images, or one 4D file or DICOM folder.",
        rank=2,
        usual_frame=-1,
        frame_labels="b-values",
    ),
    "ADC": SequenceKind("adc", "The ADC map. Without it, one is computed from DWI.", rank=3),
}
"""Tables list their features in this order."""


def by_rank(present: Container[SequenceName] = SEQUENCES) -> list[SequenceName]:
    """List the sequences that are present, with the leading one first."""
    return sorted((name for name in SEQUENCES if name in present), key=lambda name: SEQUENCES[name].rank)
