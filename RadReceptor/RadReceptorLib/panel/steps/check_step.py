"""The Check step: review each outline, compare readers, and look at the lesion's kinetics."""

from functools import partial
from typing import TYPE_CHECKING, Any

import qt

from RadReceptorLib.panel import widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.steps.kinetics_box import KineticsBox
from RadReceptorLib.panel.steps.review_box import ReviewBox
from RadReceptorLib.panel.widgets import HEADING, MUTED, WARNING, column, form, label, row, section
from RadReceptorLogic.agreement.near_copies import NEAR_COPY_DICE, making_text

if TYPE_CHECKING:
    from RadReceptorLogic.jobs.checking import ReaderPair


class CheckStep:
    title = "Check"

    def __init__(self, context: Context) -> None:
        self._context, logic = context, context.logic
        self._logic = logic
        self._name, self._review = label("", HEADING), ReviewBox(context)
        self._author = context.line_edit(
            "author", "Name or initials", lambda name: logic.readings.add(logic.lesions.require(), name)
        )
        self._others = context.choice("addReading", self._add_reading, "Count a loaded segmentation as a reading")
        self._pairs = widgets.Slot()
        self._method = widgets.Dropdown("consensusMethod").offer([("Majority", "majority"), ("STAPLE", "staple")])
        self._disagreement = context.button("compare", "", self._compare)
        self._readings = label("", MUTED)
        self._kinetics = KineticsBox(context)
        steps = [context.button(name, text, partial(self._step, by)) for name, text, by in STEPS]
        for button in steps:
            button.setFixedWidth(32)
        self._name.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Preferred)
        consensus = context.button("consensus", "Use consensus", lambda: logic.checks.consensus(self._method.value))
        self.widget = column(
            section("Review", row(self._name, *steps), self._review.widget),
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
        self._review.refresh()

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
        makings = self._makings(lesion_id) if lesion_id and pairs else []
        self._pairs.show((pairs, makings), lambda: _pairs_table(pairs, makings))
        self._kinetics.refresh()

    def _makings(self, lesion_id: str) -> list[str]:
        readings = self._logic.readings
        return [f"{readings.title(node)}: {making_text(read.making)}" for node, read in readings.by_lesion()[lesion_id]]

    def _step(self, by: int) -> None:
        current, ids = self._context.require_lesion(), self._logic.lesions.ids()
        self._context.select(ids[(ids.index(current) + by) % len(ids)])

    def _add_reading(self, node: Any) -> None:
        if node is not None:
            self._logic.readings.add(node, self._logic.readings.reader(node)[0] or node.GetName())

    def _compare(self) -> None:
        if self._logic.checks.shows_disagreement:
            self._logic.checks.hide_disagreement()
        else:
            self._logic.maps.hide()
            self._logic.checks.compare(self._context.require_lesion())


NEAR_COPIES = "These are near copies, as when both readers take one automatic outline. That says little about readers."
STEPS = (("previousLesion", "‹", -1), ("nextLesion", "›", 1))


def _pairs_table(pairs: list["ReaderPair"], makings: list[str]) -> qt.QWidget:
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
    copies = widgets.named(label("", WARNING), "nearCopies")
    made = widgets.named(label("\n".join(makings)), "makings")
    shown = column(table, label("95% Hausdorff and mean surface distance, in mm.", MUTED), made, copies)
    widgets.show_text(copies, NEAR_COPIES if any(pair["dice"] >= NEAR_COPY_DICE for pair in pairs) else "")
    return shown
