"""How one lesion's features vary with its outline."""

import zlib
from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.agreement.near_copies import BETWEEN_READERS, Likeness, likeness_of
from RadReceptorLogic.agreement.perturbation import PERTURBATIONS, perturbed_outlines
from RadReceptorLogic.features.measure import measure_outlines
from RadReceptorLogic.features.source import Measurement, Source
from RadReceptorLogic.imaging.case import Case, Lesion


class Variation:
    """A lesion's perturbed outlines, made once however many sources are measured in them."""

    def __init__(self, case: Case, lesion: Lesion, count: int = PERTURBATIONS, seed: int = 0, scale: float = 1) -> None:
        self._case, self._lesion, self._count, self._seed, self._scale = case, lesion, count, seed, scale
        self._perturbed: dict[int, list[sitk.Image]] = {}
        self.other_readings = [other for other in lesion.other_readings if sitk.GetArrayViewFromImage(other).any()]

    @classmethod
    def as_second_reader(cls, case: Case, lesion: Lesion, count: int, subject: str) -> "Variation":
        """Perturb as far as two readers differ. `subject` names the lesion, so that each gets other noise."""
        return cls(case, lesion, count, zlib.crc32(subject.encode()), BETWEEN_READERS)

    def likeness(self) -> Likeness | None:
        """Compare the lesion's readings, if it has several."""
        return likeness_of([self._lesion.outline, *self.other_readings]) if self.other_readings else None

    def perturbed(self, source: Source, names: Sequence[str], engine: str = "kernels") -> np.ndarray:
        """Measure the named features, with a row for each perturbed outline."""
        outline = self._own(source)
        if id(outline) not in self._perturbed:
            images = [series.frames[0] for series in self._case.series.values()]
            self._perturbed[id(outline)] = perturbed_outlines(outline, self._count, self._seed, images, self._scale)
        return _usable(
            measure_outlines(self._case, self._perturbed[id(outline)], source, names, engine, outline), names
        )

    def read(self, source: Source, names: Sequence[str], engine: str = "kernels") -> np.ndarray:
        """Measure the named features in the lesion's own outline, and then in each other reading."""
        outlines = [self._own(source), *self.other_readings]
        return _usable(measure_outlines(self._case, outlines, source, names, engine), names)

    def _own(self, source: Source) -> sitk.Image:
        return self._lesion.outline_on(source.sequence or "DCE")


def usable_values(measurement: Measurement) -> dict[str, float]:
    """Keep the values that a model may use."""
    return {name: value for name, value in measurement.values.items() if name not in measurement.degenerate}


def _usable(measurements: Sequence[Measurement], names: Sequence[str]) -> np.ndarray:
    return np.array([[values.get(name, np.nan) for name in names] for values in map(usable_values, measurements)])
