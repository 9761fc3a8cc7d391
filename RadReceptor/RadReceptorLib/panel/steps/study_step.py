"""The Study step: from a folder of cases and a label sheet to a validated model."""

import itertools
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt

from RadReceptorLib.panel import dialogs, widgets
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.steps.icc_box import IccBox
from RadReceptorLib.panel.steps.path_field import PathField
from RadReceptorLib.panel.widgets import MUTED, column, fold, form, label, row, section
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.resources import shipped

if TYPE_CHECKING:
    from RadReceptorLogic.jobs.batch import BatchSummary

LISTED_FAILURES = 5
PERTURBATIONS = 5


class StudyStep:
    title = "Study"

    def __init__(self, context: Context) -> None:
        self._context, self._logic = context, context.logic

        def table_field(name: str, what: str, changed: Any = lambda: None) -> PathField:
            return PathField(context, name, what, lambda: dialogs.file_to_open(what, dialogs.TABLES), changed)

        self._cases = PathField(context, "cases", "Folder of cases, or manifest", lambda: dialogs.folder("The cases"))
        self._out = PathField(context, "out", "Folder for the results", lambda: dialogs.folder("The results' folder"))
        self._protocol = widgets.Dropdown("batchProtocol").offer(
            ((name, name) for name in shipped("Protocols")), "breast-mri"
        )
        self._kinetics = widgets.named(qt.QCheckBox("Kinetics and clinical"), "batchKinetics")
        self._perturbed = widgets.named(qt.QCheckBox("ICC by perturbation"), "batchPerturbed")
        self._extracted, self._trained = (widgets.named(label(), name) for name in ("batchText", "trainText"))

        self._table = table_field("table", "Feature table", self._read_columns)
        self._labels = table_field("labels", "Label sheet, if separate", self._read_columns)
        self._icc = table_field("iccFile", "ICC table, to keep stable features")
        self._id, self._target = widgets.Dropdown("idColumn"), widgets.Dropdown("target")
        self._recipe = widgets.Dropdown("recipe").offer(((name, name) for name in shipped("Recipes")), "default")
        self._report: Path | None = None
        self._open_report = context.button("openReport", "Open the report", self._show_report)
        self._model = widgets.Dropdown("siteModel")
        self._icc_box = IccBox(context, self._icc.set)
        self.widget = column(
            self._icc_box.widget,
            section(
                "Extract a cohort",
                form(("Cases", self._cases.widget), ("Results", self._out.widget)),
                row(self._kinetics, self._perturbed),
                row(self._protocol, context.button("batch", "Extract", self._extract)),
                self._extracted,
            ),
            section(
                "Train a model",
                form(
                    ("Features", self._table.widget),
                    ("Labels", self._labels.widget),
                    ("Stable", self._icc.widget),
                    ("Patient ID", row(self._id, label("Target", wrap=False), self._target)),
                ),
                row(self._recipe, context.button("train", "Train", self._train)),
                self._trained,
                self._open_report,
            ),
            fold(
                "site",
                "Check a stored model at this site",
                label("Uses the table and labels above, and saves a new model file with the results.", MUTED),
                self._model,
                row(
                    context.button("validate", "Validate", partial(self._validate, False)),
                    context.button("recalibrate", "Fit to this site", partial(self._validate, True)),
                ),
            ),
            None,
            margin=6,
        )
        for hidden in (self._extracted, self._trained, self._open_report):
            hidden.hide()

    def refresh(self) -> None:
        self._icc_box.refresh()
        if self._logic.interpreter.is_ready:
            self._logic.models.load_if_needed()
        self._model.offer((model["title"], model["name"]) for model in self._logic.models.offered())

    def _extract(self) -> None:
        kinetics = self._kinetics.isChecked()
        batch = partial(
            self._logic.study.batch,
            self._cases.require(),
            self._out.require(),
            protocol=self._protocol.value,
            chicago=kinetics,
            clinical=kinetics,
            perturbations=PERTURBATIONS if self._perturbed.isChecked() else 0,
        )
        self._context.write(lambda replace: batch(replace=replace), self._show_extraction)

    def _show_extraction(self, summary: "BatchSummary") -> None:
        failures = [f"{one['case']}: {one['reason']}" for one in summary["failed"][:LISTED_FAILURES]]
        widgets.show_text(self._extracted, "\n".join([summary["text"], *failures]))
        widgets.reveal(self._extracted)
        self._table.set(summary["table"])

    def _read_columns(self) -> None:
        """Offer the feature table's columns as the ID, and the label sheet's as the target."""
        for field, choice in (
            (self._table, self._id),
            (self._labels if self._labels.path else self._table, self._target),
        ):
            if field.path:
                self._context.then(self._logic.study.columns(field.path), partial(self._offer_columns, choice))

    def _offer_columns(self, choice: widgets.Dropdown, names: list[str]) -> None:
        options: list[tuple[str, str | None]] = [(name, name) for name in names]
        choice.offer(options if choice is self._id else [("Choose…", None), *options])

    def _labelled_table(self) -> dict[str, Any]:
        table = self._table.require()
        if self._id.value is None or self._target.value is None:
            raise InputError("The patient ID or the target is not chosen. Choose both columns.")
        return {
            "table": table,
            "id_column": self._id.value,
            "target": self._target.value,
            "labels": self._labels.path or None,
        }

    def _new_place(self, *words: str, suffix: str = "") -> Path:
        """A path in the results' folder, or beside the table, that replaces nothing."""
        folder = Path(self._out.path) if self._out.path else Path(self._table.require()).parent
        stem = re.sub(r"\W+", "-", "-".join(words))
        names = itertools.chain([f"{stem}{suffix}"], (f"{stem}-{number}{suffix}" for number in itertools.count(2)))
        return next(folder / name for name in names if not (folder / name).exists())

    def _train(self) -> None:
        table = self._labelled_table()
        out = self._new_place("model", table["target"], self._recipe.value)
        job = self._logic.study.train(**table, out=out, recipe=self._recipe.value, icc=self._icc.path or None)
        self._context.then(job, lambda summary: self._show_model(summary["conclusion"], out, out / "report.html"))

    def _validate(self, refit: bool) -> None:
        table = self._labelled_table()
        out = self._new_place(Path(self._model.value).stem, "recalibrated" if refit else "validated", suffix=".json")
        job = self._logic.study.validate(self._model.value, **table, out=out, refit=refit)
        self._context.then(job, lambda summary: self._show_model(summary["card"], out, None))

    def _show_model(self, text: str, saved_as: Path, report: Path | None) -> None:
        widgets.show_text(self._trained, f"{text}\nSaved as {saved_as.name}, and ticked under Predict.")
        widgets.reveal(self._trained)
        self._report = report
        self._open_report.setVisible(report is not None)

    def _show_report(self) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._report)))
