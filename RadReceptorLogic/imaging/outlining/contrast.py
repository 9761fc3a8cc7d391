"""What sets a lesion apart from its surroundings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.imaging.outlining.window import SearchBox

BORDER = 0.5


@dataclass(frozen=True, eq=False)
class Contrast:
    """A weighted sum of frames, the likeness: about 0 around the lesion, BORDER at its margin and 1 within it."""

    frames: Sequence[sitk.Image]
    weights: Sequence[float]
    offset: float
    extent: SearchBox
    """Where the lesion was found."""

    def likeness(self, window: SearchBox) -> np.ndarray:
        terms = (float(weight) * window.read(frame) for weight, frame in zip(self.weights, self.frames, strict=True))
        return sum(terms, np.array(self.offset, np.float32))
