"""What must be settled about the images before anything is measured on them."""

from collections.abc import Sequence
from dataclasses import dataclass

from RadReceptorLib.background.queue import Steps, call
from RadReceptorLib.scene.case.images import Images
from RadReceptorLib.scene.nodes import fingerprint
from RadReceptorLib.scene.nodes.state import State
from RadReceptorLib.scene.nodes.volumes import read_attribute, write_attribute
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.case import Series
from RadReceptorLogic.imaging.identity import digest
from RadReceptorLogic.imaging.reading.survey import Doubt
from RadReceptorLogic.worker import tasks

MISLOADED = (
    "Slicer loaded these DCE images with other values or in another order than their study gives them. "
    "Press Open the whole study to use the study's own."
)


@dataclass
class _Asked:
    """The questions that have no image to be kept on, and the phases that were last checked."""

    without_images: tuple[str, ...] = ()
    checked: object = None
    started: object = None


class Doubts:
    """Doubts are kept on the images, and so are saved with the scene and stay with their case.

    One about the choice of series holds until the series are chosen again or confirmed. One about the phases holds
    for those phases alone, and other phases are checked anew.
    """

    def __init__(self, state: State, images: Images) -> None:
        self._state, self._images = state, images

    @property
    def questions(self) -> list[str]:
        """List what is in doubt, as far as it is known. The phases are checked in the background."""
        asked = self._state.of_case(_Asked)
        if not self._images.nodes():
            return list(asked.without_images)
        is_checked = asked.checked is not None and asked.checked == self._version()
        return [*self._images.fact("Doubts", []), *(self._stored().get("questions", ()) if is_checked else ())]

    def confirm(self) -> None:
        """Settle the `questions` by declaring the images right as they are assigned."""
        self._images.set_fact("Doubts", None)
        if (dce := self._dce()) and self._state.of_case(_Asked).checked == self._version():
            self._store(dce, [])
        self._state.update(guess_images=False)

    def take_over(self, doubts: Sequence[Doubt], add: bool = False) -> None:
        """Keep a survey's doubts about the images that it has just assigned. Masks are chosen in a box of their own."""
        about_images = [doubt for doubt in doubts if doubt.topic != "mask"]
        if not self._images.nodes():
            self._state.of_case(_Asked).without_images = tuple(doubt.question for doubt in about_images)
            return
        dce = self._dce()
        about_phases = [doubt.question for doubt in about_images if dce and doubt.topic == "phases"]
        others = [doubt.question for doubt in about_images if doubt.question not in about_phases]
        self._images.set_fact("Doubts", [*(self._images.fact("Doubts", []) if add else ()), *others] or None)
        if dce and about_phases:
            self._store(dce, about_phases)

    def start_check(self) -> Steps[None] | None:
        """Return the steps that check the phases, once for each change of them."""
        asked, version = self._state.of_case(_Asked), self._version()
        if version in (None, asked.started, asked.checked):
            return None
        asked.started = version
        return self._check()

    def require_settled(self) -> Steps[None]:
        """Check the phases if that has not been done, and refuse to go on while anything is in doubt."""
        yield from self._check()
        if questions := self.questions:
            raise InputError(f"{questions[0]} Settle this under Images first.")

    def _check(self) -> Steps[None]:
        asked = self._state.of_case(_Asked)
        while (dce := self._dce()) and (version := self._version()) != asked.checked:
            yield from fingerprint.read_volumes(fingerprint.volumes_of(dce))
            if self._stored().get("phases") != _digest(dce):
                questions = [doubt.question for doubt in (yield from call(tasks.phase_doubts, dce))]
                if version != self._version():
                    continue
                is_misloaded = any(read_attribute(node, "Misloaded") for node in self._images.assigned("DCE"))
                self._store(dce, [MISLOADED] if is_misloaded else questions)
            asked.checked = version
            self._state.changed.emit()

    def _dce(self) -> Series | None:
        """Return the phases, if there are any. What makes them unreadable is reported by whatever measures them."""
        try:
            return self._images.dce()
        except InputError:
            return None

    def _version(self) -> object:
        """Stand for the phases without reading their voxels."""
        dce = self._dce()
        return dce and ([frame.key for frame in fingerprint.volumes_of(dce)], dce.times_s)

    def _stored(self) -> dict[str, Sequence[str]]:
        nodes = self._images.assigned("DCE")
        return read_attribute(nodes[0], "PhaseCheck", {}) if nodes else {}

    def _store(self, dce: Series, questions: list[str]) -> None:
        write_attribute(self._images.assigned("DCE")[0], "PhaseCheck", {"phases": _digest(dce), "questions": questions})


def _digest(dce: Series) -> str:
    return digest(list(map(fingerprint.volume_digest, fingerprint.volumes_of(dce))), dce.times_s)
