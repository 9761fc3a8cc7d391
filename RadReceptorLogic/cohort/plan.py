"""What is measured in each case of a cohort."""

import json
from collections.abc import Sequence

from pydantic import BaseModel

from RadReceptorLogic import __version__
from RadReceptorLogic.cohort.entry import PLAIN_IMAGE, Entry
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import FIELDS, MEASURED
from RadReceptorLogic.features.dce.names import CHICAGO_FEATURES
from RadReceptorLogic.features.measure import source_key
from RadReceptorLogic.features.protocol import ProtocolLike, load_protocol
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName
from RadReceptorLogic.models.schema import Model

DEFAULT_PROTOCOL = "breast-mri"
PLAIN_KEY = "image"
"""This keys an image of unstated sequence, whose columns have PyRadiomics' bare names and no recorded source."""


class Group(BaseModel):
    """The features that are measured from one source."""

    source: Source
    names: list[str]
    optional: bool = False
    """An optional group is left out of the table when no case has the sequence."""


class BatchPlan(BaseModel):
    """All that a case's values depend on, apart from its files. Stored cases are named by this record's JSON."""

    groups: dict[str, Group]
    """The groups are keyed by the prefix of their columns."""
    engine: str
    perturbations: int
    software: str = __version__

    def options(self) -> str:
        """Describe what the user chose. The release and the form's answered fields may change within one batch."""
        chosen = self.model_dump(mode="json", exclude={"software": True, "groups": {"clinical": {"names"}}})
        return json.dumps(chosen, sort_keys=True)

    def last_phase(self) -> int | None:
        """Return the last DCE phase that is measured, or None if all are needed."""
        sources = [group.source for group in self.groups.values()]
        phases = [source.phase for source in sources if source.sequence == "DCE"]
        needs_all = any(source.kind != "radiomics" for source in sources) or min(phases, default=0) < 0
        return None if needs_all else max(phases, default=0)

    def columns(self, key: str) -> list[str]:
        """Name a group's columns in the table."""
        return [name if key == PLAIN_KEY else f"{key}.{name}" for name in self.groups[key].names]


def groups_for(
    entries: Sequence[Entry],
    protocol: ProtocolLike | None,
    sequences: Sequence[SequenceName],
    phases: Sequence[int],
    chicago: bool,
    clinical: bool,
    models: Sequence[Model],
) -> dict[str, Group]:
    """Turn the batch's options into groups of features."""
    chosen = protocol or DEFAULT_PROTOCOL
    if any("image" in entry.cells for entry in entries):
        if sequences or phases or chicago or clinical or models:
            raise InputError("These options need to know each image's sequence. Rename the manifest's column 'image'.")
        return {PLAIN_KEY: _protocol_groups(chosen, [PLAIN_IMAGE], (), optional=False)[PLAIN_IMAGE]}
    groups = {}
    if protocol or not models:
        groups = _protocol_groups(chosen, sequences or list(SEQUENCES), phases, optional=not sequences)
    return _with_models(groups | _kinetic_groups(chicago, clinical, entries), models)


def _protocol_groups(
    protocol: ProtocolLike, sequences: Sequence[SequenceName], phases: Sequence[int], optional: bool
) -> dict[str, Group]:
    loaded = load_protocol(protocol)
    sources = [
        Source(kind="radiomics", sequence=sequence, phase=phase, protocol=loaded.as_dict())
        for sequence in sequences
        for phase in (phases if phases and sequence == "DCE" else [SEQUENCES[sequence].usual_frame])
    ]
    return {source_key(one): Group(source=one, names=loaded.feature_names(), optional=optional) for one in sources}


def _kinetic_groups(chicago: bool, clinical: bool, entries: Sequence[Entry]) -> dict[str, Group]:
    """Of the clinical form, only the fields that some case answers get a column."""
    groups = {"chicago": Group(source=Source(kind="chicago"), names=list(CHICAGO_FEATURES))} if chicago else {}
    if clinical:
        answered = [name for name in FIELDS if any(name in entry.cells for entry in entries)]
        groups["clinical"] = Group(source=Source(kind="clinical"), names=[*MEASURED, *answered])
    return groups


def _with_models(groups: dict[str, Group], models: Sequence[Model]) -> dict[str, Group]:
    """Add the models' inputs, under the models' own column names."""
    merged = dict(groups)
    for model in models:
        for key, names in model.names_by_source().items():
            source = model.sources[key]
            if source.kind == "table":
                raise InputError("A model's features are of unknown origin and cannot be measured. Leave it out.")
            earlier = merged.get(key, Group(source=source, names=[]))
            if not model.takes(key, earlier.source):
                raise InputError(
                    f"The {key} columns are asked for under two protocols or phase alignments. "
                    "Run a batch for each, into its own folder."
                )
            merged[key] = Group(source=earlier.source, names=list(dict.fromkeys([*earlier.names, *names])))
    return merged
