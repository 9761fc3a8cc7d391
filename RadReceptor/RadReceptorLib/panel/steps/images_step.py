"""The Images step: which volume is which sequence, and which segmentation holds the lesions."""

from functools import partial

import qt

from RadReceptorLib.panel import dialogs, widgets
from RadReceptorLib.panel.case_bar import case_titles
from RadReceptorLib.panel.context import Context
from RadReceptorLib.panel.widgets import MUTED, WARNING, column, form, label, row, section
from RadReceptorLib.scene.nodes import volumes
from RadReceptorLib.scene.nodes.origin import group_key
from RadReceptorLib.scene.nodes.volumes import Node
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.reading.survey import ListedSeries
from RadReceptorLogic.imaging.reading.volumes.frame_labels import parse_numbers
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName, by_rank

LABEL_FIELDS = {
    "times": ("Times, s", "unknown; e.g. 0 90 180"),
    "b-values": ("b-values", "unknown; e.g. 0 800"),
}
UNDECIDED = "Choose the segmentation that holds the lesions, or outline them yourself."


class ImagesStep:
    title = "Images"

    def __init__(self, context: Context) -> None:
        self._context, self._logic = context, context.logic
        self._sequences, self._series = widgets.Slot(), widgets.Slot()
        self._segmentation = context.choice("segmentation", self._choose)
        self._several = label("", WARNING)
        opening = row(
            context.button("openFolder", "Open study…", self._open_folder, "A DICOM folder, or a folder of images"),
            context.button("openFiles", "Open files…", self._open_files, "Images, masks, or both"),
            context.button("openPhantom", "Demo", self._open_phantom, "Generate a synthetic study"),
        )
        guess = context.button("guess", "Guess again", self._logic.loaded.guess, "By DICOM headers, or else by names")
        self._case_id = context.line_edit("exportedId", "The one shown above", self._logic.case.set_id)
        widgets.set_tip(self._case_id, "Reports, tables and file names carry this, and never the patient's name")
        self._id_row = form(("Case ID", self._case_id))
        self._questions = widgets.named(label("", WARNING), "doubts")
        self._confirm = context.button("confirmImages", "Use the images as they are", self._logic.doubts.confirm)
        self._doubts = section("To settle before predicting", self._questions, row(None, self._confirm))
        self._remarks = widgets.named(label("", MUTED), "remarks")
        self._whole = context.button("openWhole", "Open the whole study", self._open_whole, "From the DICOM database")
        self.widget = column(
            opening,
            self._doubts,
            self._id_row,
            section("Sequences", self._sequences, self._remarks, row(None, self._whole, guess)),
            self._series,
            section("Lesions", form(("Segmentation", self._segmentation)), self._several),
            None,
            margin=6,
        )

    def refresh(self) -> None:
        images, lesions = self._logic.images, self._logic.lesions
        nodes = self._titled(images.of_this_case(volumes.image_nodes()))
        questions, study = self._logic.doubts.questions, self._logic.open.database
        self._questions.setText("\n".join(questions))
        self._doubts.setVisible(bool(questions))
        self._confirm.setVisible(bool(images.nodes()))
        widgets.show_text(self._remarks, " ".join(filter(None, [images.times_note, *study.remarks])))
        self._whole.setVisible(study.is_incomplete)
        self._id_row.setVisible(bool(images.nodes()))
        widgets.show_in(self._case_id, images.fact("CaseID", ""))
        assigned = {sequence: (images.assigned(sequence), images.labels(sequence)) for sequence in SEQUENCES}
        self._sequences.show((nodes, assigned), lambda: self._sequence_rows(nodes))
        self._series.show(self._logic.open.series, self._series_rows)
        candidates = self._titled(lesions.candidates())
        self._segmentation.offer([("None", None), *candidates], lesions.segmentation)
        self._segmentation.widget.setEnabled(not self._logic.readings.blinded)
        undecided = candidates and lesions.segmentation is None
        widgets.show_text(self._several, UNDECIDED if undecided else "")

    def _titled(self, nodes: list[Node]) -> list[tuple[str, Node]]:
        """Name nodes for a selector. If they are of several cases, each name says of which."""
        cases = self._logic.case.in_scene()
        titles = case_titles(cases, self._logic.case.hides_patient)
        by_key = {group_key(node): title for images, title in zip(cases, titles, strict=True) for node in images}
        whose = [key and by_key.get(key) for key in map(group_key, nodes)]
        is_mixed = len(set(filter(None, whose))) > 1
        names = [node.GetName() or "" for node in nodes]
        return [
            (f"{name} — {case}" if is_mixed and case else name, node)
            for name, case, node in zip(names, whose, nodes, strict=True)
        ]

    def _open_whole(self) -> None:
        self._logic.open.loaded(self._logic.images.candidates())

    def _choose(self, node: Node | None) -> None:
        lesions = self._logic.lesions
        lesions.switch_to(node)
        if ids := lesions.ids():
            self._context.select(ids[0])

    def _sequence_rows(self, nodes: list[tuple[str, Node]]) -> qt.QWidget:
        """A row for each assigned volume, and one more where a sequence can take another."""
        images, rows = self._logic.images, []
        used = images.nodes()
        has_spare = any(node not in used for _, node in nodes)
        for sequence in by_rank():
            assigned, labels = images.assigned(sequence), SEQUENCES[sequence].frame_labels
            has_room = not assigned or (labels and has_spare)
            for index, node in enumerate([*assigned, None] if has_room else assigned):
                choice = self._context.choice(f"{sequence}{index}", partial(self._assign, sequence, index))
                choice.offer([("Add…" if index and node is None else "None", None), *nodes], node)
                rows.append((_row_title(sequence, index, assigned), choice))
            if assigned and labels:
                title, placeholder = LABEL_FIELDS[labels]
                edit = self._context.line_edit(f"{sequence}Labels", placeholder, partial(self._set_labels, sequence))
                edit.setText(" ".join(f"{value:g}" for value in images.labels(sequence) or ()))
                rows.append((title, edit))
        return form(*rows)

    def _assign(self, sequence: SequenceName, index: int, node: Node | None) -> None:
        """Put a volume in one row. If it stood in another row of the sequence, the two change places."""
        nodes = [*self._logic.images.assigned(sequence), None]
        if node is not None and node in nodes:
            nodes[nodes.index(node)] = nodes[index]
        nodes[index] = node
        self._logic.images.assign(sequence, [one for one in nodes if one is not None])

    def _set_labels(self, sequence: SequenceName, text: str) -> None:
        numbers = parse_numbers(text)
        if text and not numbers:
            raise InputError("Enter numbers with spaces between them, one for each image.")
        self._logic.images.set_labels(sequence, numbers or None)

    def _series_rows(self) -> qt.QWidget:
        """Every series of a DICOM study, so that a wrong guess can be put right."""
        if not self._logic.open.series:
            return column()
        choices, rows = {}, []
        for series in self._logic.open.series:
            choice = choices[series["number"]] = widgets.Dropdown(f"series{series['number']}")
            choice.offer([("Not used", None), *((name, name) for name in SEQUENCES)], series["sequence"])
            choice.widget.setFixedWidth(90)
            choice.widget.setEnabled(not series["problem"])
            rows.append(row(choice, label(_described(series), MUTED if series["problem"] else "")))

        def reload() -> None:
            numbers = {name: [n for n, choice in choices.items() if choice.value == name] for name in SEQUENCES}
            self._logic.open.correct_series(numbers)

        return section(
            "Series in the study", *rows, row(None, self._context.button("reload", "Load as chosen", reload))
        )

    def _open_phantom(self) -> None:
        if self._context.may_open_next():
            self._logic.open.phantom()

    def _open_folder(self) -> None:
        if folder := dialogs.folder("Open a study's folder"):
            self._context.open_folder(folder)

    def _open_files(self) -> None:
        if paths := dialogs.files_to_open("Open images or masks", dialogs.IMAGES):
            self._context.open_files(paths)


def _row_title(sequence: SequenceName, index: int, assigned: list[Node]) -> str:
    is_whole = not assigned or any(node.GetClassName() in volumes.SERIES_CLASSES for node in assigned)
    if sequence != "DCE" or is_whole:
        return "" if index else sequence
    return f"DCE post {index}" if index else "DCE pre"


def _described(series: ListedSeries) -> str:
    frames = f", {series['frames']} frames" if series["frames"] > 1 else ""
    size = " × ".join(map(str, series["size"]))
    return f"{series['description'] or 'Unnamed'}: {series['plane_name']}, {size}{frames}. {series['problem'] or ''}"
