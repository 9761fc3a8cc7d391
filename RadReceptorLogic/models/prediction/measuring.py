"""Measuring what several models need, with each source measured once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from RadReceptorLogic.errors import describe
from RadReceptorLogic.features.measure import measure
from RadReceptorLogic.features.source import Measurement, Source
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.models.schema import Model
from RadReceptorLogic.progress import Progress, silent


@dataclass
class _Wanted:
    key: str
    source: Source
    names: dict[str, None] = field(default_factory=dict)


@dataclass(frozen=True)
class Measured:
    """What a `MeasuringPlan` found."""

    results: list[tuple[_Wanted, Measurement]]

    def of(self, source: Source) -> Measurement:
        return next(measurement for request, measurement in self.results if request.source == source)

    def of_model(self, model: Model) -> dict[str, Measurement]:
        return {key: self.of(model.sources[key]) for key in model.names_by_source()}

    def columns(self) -> dict[str, float | None]:
        """Name every feature ``key.name``. One that recurs under other settings becomes ``key.name (2)``."""
        columns: dict[str, float | None] = {}
        for request, measurement in self.results:
            for name in request.names:
                column, number = f"{request.key}.{name}", 1
                while column in columns:
                    number += 1
                    column = f"{request.key}.{name} ({number})"
                columns[column] = measurement.values.get(name)
        return columns

    def engines(self) -> list[str]:
        return sorted({measurement.engine for _, measurement in self.results if measurement.engine})

    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for _, measurement in self.results for note in measurement.notes))


class MeasuringPlan:
    """The features to measure, gathered by source."""

    def __init__(self) -> None:
        self._requests: list[_Wanted] = []

    def add(self, key: str, source: Source, names: Iterable[str]) -> None:
        request = next((request for request in self._requests if request.source == source), None)
        if request is None:
            request = _Wanted(key, source)
            self._requests.append(request)
        request.names.update(dict.fromkeys(names))

    def add_model(self, model: Model) -> None:
        for key, names in model.names_by_source().items():
            self.add(key, model.sources[key], names)

    def measure(self, case: Case, lesion: Lesion, engine: str, progress: Progress = silent) -> Measured:
        results = []
        for index, request in enumerate(self._requests):
            progress(index / len(self._requests), f"Measuring {request.source.sequence or 'the lesion'}")
            try:
                measurement = measure(case, lesion, request.source, list(request.names), engine)
            except Exception as error:  # The other sources, and the models that need only those, go on.
                measurement = Measurement({}, dict.fromkeys(request.names, describe(error)))
            results.append((request, measurement))
        return Measured(results)
