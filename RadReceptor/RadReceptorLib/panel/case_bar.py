"""The top of the panel: whose case is open, the scene's other cases, and unsaved work that can be restored."""

from datetime import datetime

import qt

from RadReceptorLib.panel import dialogs, widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.widgets import HEADING, WARNING, column, label, row
from RadReceptorLib.scene.nodes.origin import origin_of
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.identity import Identity


class CaseBar:
    """Once the patient is hidden, as for teaching, they stay hidden for every case until the application ends."""

    def __init__(self, context: Context) -> None:
        self._context, self._logic = context, context.logic
        self._is_hidden = False
        self._patient = widgets.named(label("", HEADING), "patient")
        self._patient.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Preferred)
        self._toggle = context.button("hidePatient", "", self._toggle_patient, "Hide or show whose case this is")
        self._whose = row(self._patient, self._toggle)
        self._cases = context.choice("case", self._switch, "The scene holds several cases")
        self._offer = widgets.named(label("", WARNING), "unsavedWork")
        restore = context.button("restoreWork", "Restore", self._logic.open.unsaved_work)
        self._unsaved = column(self._offer, row(restore, context.button("discardWork", "Discard", self._discard), None))
        self.widget = column(self._whose, self._cases, self._unsaved)

    def refresh(self) -> None:
        logic = self._logic
        assigned = logic.images.nodes()
        self._whose.setVisible(bool(assigned))
        self._patient.setText("The patient is hidden." if self._is_hidden else self._title())
        self._toggle.setText("Show" if self._is_hidden else "Hide")

        cases = logic.case.in_scene()
        current = next((nodes for nodes in cases if any(node in nodes for node in assigned)), None)
        options = [(self._case_title(number, nodes), nodes) for number, nodes in enumerate(cases, 1)]
        self._cases.offer(options if current else [("Choose a case", None), *options], current)
        self._cases.widget.setVisible(len(cases) > 1)

        draft = logic.drafts.offered
        self._unsaved.setVisible(draft is not None)
        if draft is not None:
            whose = "this case" if assigned else "a case" if self._is_hidden else draft.content["case_id"]
            when = datetime.fromtimestamp(draft.written_s)
            self._offer.setText(f"Outlines and entries of {whose} were left unsaved on {when:%Y-%m-%d at %H:%M}.")

    def _title(self) -> str:
        try:
            return _described(self._logic.case.identity)
        except InputError:  # A volume has no image yet.
            return ""

    def _case_title(self, number: int, nodes: list[Node]) -> str:
        described = "" if self._is_hidden else _described(origin_of(nodes[0]).identity)
        return described or f"Case {number}"

    def _toggle_patient(self) -> None:
        self._is_hidden = not self._is_hidden

    def _switch(self, nodes: list[Node] | None) -> None:
        if nodes is not None:
            self._logic.case.switch_to(nodes)
            if sequences := self._logic.images.sequences():
                self._logic.lesions.show(sequences[0], fit=True)

    def _discard(self) -> None:
        if dialogs.confirm(dialogs.Question("Delete the unsaved outlines and entries for good?", "Delete")):
            self._logic.drafts.discard_offered()


def _described(identity: Identity) -> str:
    return " · ".join(dict.fromkeys(filter(None, (identity.name, identity.id, identity.date))))
