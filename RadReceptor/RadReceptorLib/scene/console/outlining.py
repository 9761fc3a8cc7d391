"""Semi-automatic outlines, and carrying an outline to other sequences."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import SimpleITK as sitk

from RadReceptorLib.background.queue import Job, JobQueue, Steps, call
from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.case.lesions import Lesions
from RadReceptorLib.scene.case.readings import Readings
from RadReceptorLib.scene.case.snapshot import Snapshots
from RadReceptorLib.scene.nodes import segments
from RadReceptorLib.scene.nodes.fingerprint import outline_digest
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import Node, flip_point
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import LesionKind, Making
from RadReceptorLogic.imaging.sequences import SequenceName
from RadReceptorLogic.worker import tasks

DEFAULT_SENSITIVITY = 0.5
CHANGED = "The images or the outline changed meanwhile, so the new outline was dropped. Try again."


@dataclass(frozen=True)
class _Seed:
    """What an outline was grown from, and what came of it."""

    sequence: SequenceName
    points_lps_mm: list[list[float]]
    lesion_id: str | None
    own: SequenceName | None
    kind: LesionKind
    sensitivity: float
    written: object = None


@dataclass
class _LastSeeds:
    """The slider tunes the outline that grew from the last click or box. Each position so far has a seed."""

    seeds: list[_Seed] = field(default_factory=list)


class Outlining:
    """A new outline is dropped if the images, or the outline that it would replace, changed while it grew."""

    def __init__(
        self, state: State, images: Images, lesions: Lesions, readings: Readings, snapshots: Snapshots, jobs: JobQueue
    ) -> None:
        self._readings = readings
        self._state, self._images, self._lesions, self._snapshots, self._jobs = state, images, lesions, snapshots, jobs

    def prepare(self) -> Job[None]:
        """Pass the images to the worker ahead of the first outline, as while the user aims."""
        return self._jobs.submit("Preparing to outline", call(tasks.hold, self._snapshots.images_only()), quiet=True)

    def outline(
        self,
        point_ras: Sequence[float] | None = None,
        box_ras: Sequence[Sequence[float]] | None = None,
        *,
        sequence: SequenceName | None = None,
        lesion_id: str | None = None,
        own: bool = False,
        kind: LesionKind = "tumour",
        sensitivity: float = DEFAULT_SENSITIVITY,
    ) -> Job[str]:
        """Outline a lesion from a point in it, or from two opposite corners of a box, and return its ID.

        Without `lesion_id` a lesion is added. With `own`, the outline holds for that sequence alone.
        """
        self._images.require()
        if (point_ras is None) == (box_ras is None) or (own and lesion_id is None):
            raise InputError("Give either a point or a box, and for a sequence's own outline also the lesion.")
        sequence = sequence or self._images.sequences()[0]
        points = [flip_point(point) for point in ([point_ras] if box_ras is None else box_ras)]
        seed = _Seed(sequence, points, lesion_id, sequence if own else None, kind, sensitivity)
        return self._jobs.submit("Outlining", self._grow(seed))

    @property
    def sensitivity(self) -> float | None:
        """That of the last outline. None once it is edited by hand, so that tuning never wipes a correction."""
        last = self._tunable()
        return last.sensitivity if last else None

    def tune(self, sensitivity: float, drag: object = None) -> Job[str]:
        """Grow the last outline again: tighter towards 0, wider towards 1. Calls with one `drag` object undo as one."""
        return self._jobs.submit("Tuning the outline", self._tune(sensitivity, drag), supersede=True, quiet=True)

    def _tune(self, sensitivity: float, drag: object) -> Steps[str]:
        last = self._tunable()
        if last is None:
            raise InputError("Only the last automatic outline can be tuned, until it is edited. Outline it again.")
        return (yield from self._grow(replace(last, sensitivity=sensitivity), drag))

    def _tunable(self) -> _Seed | None:
        """Return the last outline's seed, with the sensitivity of the outline as it is now, as after Undo."""
        seeds = self._state.of_case(_LastSeeds).seeds
        target = self._target(seeds[0]) if seeds else None
        return next((seed for seed in reversed(seeds) if seed.written == target), None)

    def _grow(self, seed: _Seed, drag: object = None) -> Steps[str]:
        self._readings.start_if_due()
        there = self._lesions.at(flip_point(seed.points_lps_mm[0]), seed.own) if len(seed.points_lps_mm) == 1 else None
        if there not in (None, seed.lesion_id):
            name = self._lesions.name(there)
            raise InputError(f"That is {name}, which is outlined already. Correct it, or remove it first.")
        before, taken = self._target(seed), self._lesions.others(seed.lesion_id, seed.own)
        case = self._snapshots.images_only()
        outline = yield from call(tasks.grow, case, seed.sequence, seed.points_lps_mm, seed.sensitivity, taken)
        if self._target(seed) != before or _digest(taken) != _digest(self._lesions.others(seed.lesion_id, seed.own)):
            raise InputError(CHANGED)
        self._lesions.begin()
        with self._lesions.change(drag):
            lesion_id = seed.lesion_id or self._lesions.add(seed.kind)
            made = Making("click" if len(seed.points_lps_mm) == 1 else "box")
            self._lesions.set_outline(lesion_id, outline, seed.own, made)
        last, grown = self._state.of_case(_LastSeeds), replace(seed, lesion_id=lesion_id)
        earlier = last.seeds if seed.written else []
        last.seeds = [*earlier, replace(grown, written=self._target(grown))]
        return lesion_id

    def _target(self, seed: _Seed) -> tuple[list[Node], Node | None, str | None]:
        """What a new outline would replace, and on which images."""
        digest = None
        if seed.lesion_id is not None and seed.lesion_id in self._lesions.ids():
            lesion = self._lesions.lesion(seed.lesion_id)
            digest = outline_digest(lesion.outline_on(seed.own) if seed.own else lesion.outline)
        return self._images.nodes(), self._lesions.segmentation, digest

    def carry(self, lesion_id: str, register: bool = False) -> Job[list[SequenceName]]:
        """Give the other sequences an outline of their own, by position or rigid registration, to correct there.

        Sequences that have one keep it. ADC shares DWI's. Returns those that got one.
        """
        return self._jobs.submit("Carrying the outline", self._carry(lesion_id, register))

    def _carry(self, lesion_id: str, register: bool) -> Steps[list[SequenceName]]:
        case, digest = yield from self._snapshots.take()
        lesion = self._lesions.lesion(lesion_id)
        others = self._images.sequences()[1:]
        targets = [s for s in others if s not in lesion.own_outlines and not (s == "ADC" and "DWI" in case.series)]
        if segments.is_empty(lesion.outline) or not targets:
            raise InputError("Carrying needs a drawn outline, and another sequence that has no outline of its own yet.")
        carried = yield from call(tasks.carry, case, lesion.outline, targets, register)
        self._snapshots.require_unchanged(digest)
        with self._lesions.change():
            for sequence, outline in carried.items():
                self._lesions.set_outline(lesion_id, outline, sequence)
        return targets


def _digest(outlines: list[sitk.Image]) -> str:
    return outline_digest(*(outline for outline in outlines if not segments.is_empty(outline)))
