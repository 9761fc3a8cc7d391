"""The Check step: review each outline, compare readers, and look at the lesion's kinetics."""

from functools import partial
from typing import TYPE_CHECKING, Any

import qt

from RadReceptorLib.panel import widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.kinetics_box import KineticsBox
from RadReceptorLib.panel.widgets import HEADING, MUTED, WARNING, column, form, label, row, section
from RadReceptorLogic.models.prediction.result import Finding

if TYPE_CHECKING:
    from RadReceptorLogic.jobs.checking import ReaderPair


class CheckStep:
    title = "Check"

    def __init__(self, context: Context) -> None:
        self._context, logic = context, context.logic
        self._logic = logic
        self._checked: Any = None
        self._name, self._verdict = label("", HEADING), widgets.named(label(), "verdict")
        self._findings = widgets.named(label(), "findings")
        self._reader = context.line_edit("reviewer", "Name or initials", lambda name: logic.set(reader=name))
        self._author = context.line_edit(
            "author", "Name or initials", lambda name: logic.readings.add(logic.lesions.require(), name)
        )
        self._others = context.choice("addReading", self._add_reading, "Count a loaded segmentation as a reading")
        self._pairs = widgets.Slot()
        self._method = widgets.Choice("consensusMethod").offer([("Majority", "majority"), ("STAPLE", "staple")])
        self._disagreement = context.button("compare", "", self._compare)
        self._readings = label("", MUTED)
        self._kinetics = KineticsBox(context)
        steps = [context.button(name, text, partial(self._step, by)) for name, text, by in STEPS]
        for button in steps:
            button.setFixedWidth(32)
        self._name.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Preferred)
        verdicts = row(
            form(("Reader", self._reader)),
            context.button("accept", "Accept", partial(self._review, True)),
            context.button("reject", "Reject", partial(self._review, False)),
        )
        consensus = context.button("consensus", "Use consensus", lambda: logic.checks.consensus(self._method.value))
        self.widget = column(
            section("Review", row(self._name, *steps), self._findings, verdicts, self._verdict),
            section(
                "Agreement between readers",
                self._readings,
                form(("Outlined by", self._author)),
                row(self._disagreement, self._others),
                self._pairs,
                row(consensus, self._method),
            ),
            self._kinetics.widget,
            None,
            margin=6,
        )

    def refresh(self) -> None:
        logic, lesion_id = self._logic, self._context.lesion_id
        ids = logic.lesions.ids()
        if lesion_id is None:
            self._name.setText("No lesion yet")
        else:
            self._name.setText(f"{logic.lesions.name(lesion_id)} ({ids.index(lesion_id) + 1} of {len(ids)})")
        accepted, verdict = logic.lesions.verdict(lesion_id) if lesion_id else (None, "")
        self._verdict.setText(verdict)
        widgets.restyle(self._verdict, {True: HEADING, False: HEADING + WARNING, None: MUTED}[accepted])
        widgets.show_in(self._reader, logic.settings.reader)
        self._check(lesion_id)

        readings, chosen = logic.readings.all(), logic.lesions.segmentation
        widgets.show_in(self._author, logic.readings.reader(chosen)[0] if chosen else "")
        self._author.setEnabled(chosen in readings)
        titles = "; ".join(map(logic.readings.title, readings))
        self._readings.setText(f"Readings: {titles}" if readings[1:] else "Start a second reading under Outline.")
        others = [node for node in logic.lesions.candidates() if node not in [*readings, logic.lesions.segmentation]]
        self._others.offer([("Add a reading…", None), *((node.GetName() or "", node) for node in others)], None)
        self._others.widget.setVisible(bool(others))
        self._disagreement.setText("Hide disagreement" if logic.checks.shows_disagreement else "Compare readings")
        pairs = logic.checks.comparison(lesion_id) if lesion_id else []
        self._pairs.show(pairs, lambda: _pairs_table(pairs))
        self._kinetics.refresh()

    def _check(self, lesion_id: str | None) -> None:
        """Look for findings whenever the lesion at hand or its outline is another."""
        wanted = (lesion_id, self._logic.snapshots.digest(), self._logic.settings.minimum_voxels)
        if wanted == self._checked:
            return
        self._checked = wanted
        can_check = lesion_id is not None and wanted[1] is not None and self._logic.interpreter.is_ready
        self._findings.setText("Checking…" if can_check else "")
        if lesion_id is not None and can_check:
            self._context.then(self._logic.checks.findings(lesion_id), partial(self._show_findings, wanted))

    def _show_findings(self, checked: Any, findings: list[Finding]) -> None:
        if checked == self._checked:
            self._findings.setText("\n".join(f"• {one['text']}" for one in findings) or "No findings.")
            widgets.restyle(self._findings, WARNING if findings else "")

    def _step(self, by: int) -> None:
        current, ids = self._context.require_lesion(), self._logic.lesions.ids()
        self._context.select(ids[(ids.index(current) + by) % len(ids)])

    def _review(self, accepted: bool) -> None:
        self._logic.lesions.review(self._context.require_lesion(), accepted, self._reader.property("text"))

    def _add_reading(self, node: Any) -> None:
        if node is not None:
            self._logic.readings.add(node, self._logic.readings.reader(node)[0] or node.GetName())

    def _compare(self) -> None:
        if self._logic.checks.shows_disagreement:
            self._logic.checks.hide_disagreement()
        else:
            self._logic.maps.hide()
            self._logic.checks.compare(self._context.require_lesion())


STEPS = (("previousLesion", "‹", -1), ("nextLesion", "›", 1))


def _pairs_table(pairs: list["ReaderPair"]) -> qt.QWidget:
    rows = [
        (
            " / ".join(pair["readers"]),
            pair["dice"],
            round(pair["hausdorff95_mm"], 1),
            round(pair["mean_surface_distance_mm"], 1),
        )
        for pair in pairs
    ]
    if not rows:
        return column()
    table = widgets.table("pairs", ("Readers", "Dice", "HD95", "Mean"), rows)
    return column(table, label("95% Hausdorff and mean surface distance, in mm.", MUTED))
