"""The scene as a plain `Case`, and whether something computed from it still holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from RadReceptorLib.background.queue import Steps
from RadReceptorLib.scene.case.doubts import Doubts
from RadReceptorLib.scene.case.entries import Entries
from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.case.lesions import Lesions
from RadReceptorLib.scene.case.readings import Readings
from RadReceptorLib.scene.nodes import fingerprint
from RadReceptorLib.scene.nodes.volumes import Node, shown_node
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging import identity
from RadReceptorLogic.imaging.case import Case, Lesion


class Snapshots:
    def __init__(self, images: Images, lesions: Lesions, readings: Readings, entries: Entries, doubts: Doubts) -> None:
        self._doubts = doubts
        self._images, self._lesions, self._readings, self._entries = images, lesions, readings, entries
        self._held: dict[bool, str | None] | None = None

    def nodes(self) -> list[Node]:
        """Every node that a case is read from."""
        readings = [node for node in (self._lesions.segmentation, *self._readings.all()) if node]
        own = [node for reading in readings for node in self._lesions.own_nodes(reading).values()]
        images = self._images.nodes()
        return [*images, *filter(None, map(shown_node, images)), *readings, *own]

    def images_only(self) -> Case:
        """Return the case without its lesions."""
        self._images.require()
        return Case(self._images.series(), synthetic=self._images.synthetic, identity=self._images.identity)

    def case(self) -> Case:
        """Return the whole case, which must have a lesion. Its frames are `Volume`s."""
        case, chosen = self.images_only(), self._lesions.require()
        lesions = [
            replace(
                self._lesions.lesion(lesion_id),
                other_readings=tuple(read.outline for node, read in readings if node != chosen),
                clinical=self._entries.clinical(lesion_id),
            )
            for lesion_id, readings in self._readings.by_lesion().items()
        ]
        if not lesions:
            raise InputError("The chosen segmentation has no lesion. Outline one first.")
        return replace(case, lesions=tuple(lesions))

    def take(self, lesions: bool = True) -> Steps[tuple[Case, str]]:
        """Return the case and its digest, without blocking the window for large images.

        Lesions are given out only once nothing is in doubt about the images.
        """
        if lesions:
            yield from self._doubts.require_settled()
        yield from fingerprint.read_volumes(fingerprint.volumes_of(*self._images.series().values()))
        case = self.case() if lesions else self.images_only()
        return case, self._digest(case)

    def take_lesion(self, lesion_id: str) -> Steps[tuple[Case, Lesion, str]]:
        """Return the case, one of its lesions, and the case's digest."""
        case, digest = yield from self.take()
        self._lesions.name(lesion_id)  # This refuses an ID that no lesion has.
        return case, next(lesion for lesion in case.lesions if lesion.id == lesion_id), digest

    def digest(self, lesions: bool = True) -> str | None:
        """The digest of the scene as it is now; None if it holds no complete case."""
        known = {} if self._held is None else self._held
        if lesions not in known:
            try:
                known[lesions] = self._digest(self.case() if lesions else self.images_only())
            except InputError:
                known[lesions] = None
        return known[lesions]

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """Take each digest only once in a block that edits nothing."""
        self._held = {}
        try:
            yield
        finally:
            self._held = None

    @property
    def site(self) -> str | None:
        """Where the images were made, for a model that corrects for that."""
        return self._images.fact("Site", None)

    def _digest(self, case: Case) -> str:
        return identity.digest(fingerprint.case_digest(case), self.site)

    def require_unchanged(self, digest: str) -> None:
        if self.digest() != digest:
            raise InputError("The outline or the images changed meanwhile, so the outcome was dropped. Try again.")
