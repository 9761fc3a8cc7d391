"""The top of the panel: whose case is open, the scene's other cases, and unsaved work that can be restored."""

from dataclasses import replace
from datetime import datetime

import qt

from RadReceptorLib.panel import dialogs, widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.widgets import HEADING, WARNING, column, label, row
from RadReceptorLib.scene.case.draft_files import Draft
from RadReceptorLib.scene.display import views
from RadReceptorLib.scene.nodes.origin import origin_of, place_of
from RadReceptorLib.scene.nodes.volumes import Node, shown_node
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.identity import Identity

FOREIGN = "The views show an image that is not of this case."


class CaseBar:
    """It also tells when the views show another case than the panel is about."""

    def __init__(self, context: Context) -> None:
        self._context, self._logic = context, context.logic
        self._offered_without_case: Draft | None = None
        self._patient = widgets.named(label("", HEADING), "patient")
        self._patient.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Preferred)
        self._toggle = context.button("hidePatient", "", self._toggle_patient, "Hide or show whose case this is")
        self._whose = row(self._patient, self._toggle)
        self._cases = context.choice("case", self._switch, "The scene holds several cases")
        self._offer = widgets.named(label("", WARNING), "unsavedWork")
        restore = context.button("restoreWork", "Restore", self._logic.open.unsaved_work)
        self._unsaved = column(self._offer, row(restore, context.button("discardWork", "Discard", self._discard), None))
        self._take = context.button("takeShown", "Work on that case", lambda: self._switch(self._shown_case()))
        back = context.button("showCase", "Show this case", self._show_case)
        self._foreign = column(widgets.named(label(FOREIGN, WARNING), "foreign"), row(back, self._take, None))
        self.widget = column(self._whose, self._cases, self._foreign, self._unsaved)

    def refresh(self) -> None:
        logic = self._logic
        assigned = logic.images.nodes()
        self._whose.setVisible(bool(assigned))
        self._patient.setText("The patient is hidden." if self._logic.case.hides_patient else self._title())
        self._toggle.setText("Show" if self._logic.case.hides_patient else "Hide")

        cases = logic.case.in_scene()
        own = assigned or logic.images.candidates()
        current = next((nodes for nodes in cases if any(node in nodes for node in own)), None)
        options = list(zip(case_titles(cases, logic.case.hides_patient), cases, strict=True))
        self._cases.offer(options if current else [("Choose a case", None), *options], current)
        self._cases.widget.setVisible(any(nodes is not current for nodes in cases))
        self._foreign.setVisible(not logic.images.is_shown)
        self._take.setVisible(self._shown_case() is not None)

        draft = self._offered_draft()
        self._unsaved.setVisible(draft is not None)
        if draft is not None:
            whose = (
                "this case" if assigned else "a case" if self._logic.case.hides_patient else draft.content["case_id"]
            )
            when = datetime.fromtimestamp(draft.written_s)
            self._offer.setText(f"Outlines and entries of {whose} were left unsaved on {when:%Y-%m-%d at %H:%M}.")

    def _offered_draft(self) -> Draft | None:
        """Return the work to offer. What was found while there was no case may be anyone's, and goes when one comes."""
        draft = self._logic.drafts.offered
        if not self._logic.images.nodes():
            self._offered_without_case = draft
        elif draft is self._offered_without_case:
            return None
        return draft

    def _title(self) -> str:
        try:
            return _described(self._logic.case.identity)
        except InputError:  # A volume has no image yet.
            return ""

    def _shown_case(self) -> list[Node] | None:
        """Return the images of the other case that the views show, if it is known which they are."""
        shown, case = self._logic.images.foreign_shown(), self._logic.case
        others = (
            [nodes for nodes in case.in_scene() if not set(nodes) & set(self._logic.images.nodes())] if shown else []
        )
        return next((nodes for nodes in others if shown in map(shown_node, nodes)), None)

    def _show_case(self) -> None:
        if sequences := self._logic.images.sequences():
            self._logic.lesions.show(sequences[0], fit=True)

    def _toggle_patient(self) -> None:
        self._logic.case.hides_patient = not self._logic.case.hides_patient

    def _switch(self, nodes: list[Node] | None) -> None:
        if nodes is not None:
            self._logic.readings.require_unblinded()
            self._logic.case.switch_to(nodes)
            if shown := shown_node(nodes[0]):
                views.show_volume(shown, fit=True)
            self._show_case()

    def _discard(self) -> None:
        if dialogs.confirm(dialogs.Question("Delete the unsaved outlines and entries for good?", "Delete")):
            self._logic.drafts.discard_offered()


def case_titles(cases: list[list[Node]], hides_patient: bool) -> list[str]:
    """Name each of the scene's cases so that no two read alike."""
    titles = []
    for number, nodes in enumerate(cases, 1):
        _, code = place_of(nodes[0]) or ("", "")
        identity = origin_of(nodes[0]).identity
        described = "" if hides_patient else _described(replace(identity, id=identity.id or code))
        titles.append(described or f"Case {number}")
    return [f"{title} ({number})" if titles.count(title) > 1 else title for number, title in enumerate(titles, 1)]


def _described(identity: Identity) -> str:
    """A folder's name is not repeated where the ID begins with it."""
    name = "" if identity.id.startswith(identity.name) else identity.name
    return " · ".join(filter(None, (name, identity.id, identity.date)))
