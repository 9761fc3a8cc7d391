"""The Rad-score's formula and the nomogram of a stored model."""

from typing import Any, cast

import numpy as np
from matplotlib.ticker import MaxNLocator

from RadReceptorLogic.models.classifiers import Logistic
from RadReceptorLogic.models.explanation.nomogram import axis_sums, points
from RadReceptorLogic.models.normalisers import Scaling
from RadReceptorLogic.reports.study import plots
from RadReceptorLogic.reports.study.document import Figure, Section, Table
from RadReceptorLogic.training.statistics.univariate import is_coded
from RadReceptorLogic.training.study import RAD_SCORE, Study


def nomogram_section(study: Study) -> Section:
    model, data = study.model, study.table.data
    classifier, raw = cast(Logistic, model.classifier), data.matrix[:, study.fit.inputs]
    normalised = model.normalised(raw, data.row_sites)
    scales, formula = [], []
    sums, all_points = axis_sums(model, normalised), points(model, normalised)
    for index, axis in enumerate(model.nomogram):
        if axis.label == RAD_SCORE:
            values = sums[:, index]
            formula = [_term(study, classifier, term) for term in axis.terms]
        else:
            values = raw[:, model.classifier_inputs[axis.terms[0]]]
        scales.append(_scale(axis.label, values, all_points[:, index]))
    paragraphs = [
        "Read each variable's points from the top line, add them, and read the probability under the total. "
        "The panel shows a patient's points."
    ]
    if formula:
        paragraphs.append("The Rad-score is the sum of each normalised feature below times its coefficient.")
    if not (model.stable and study.validation.beats_chance and study.validation.calibrated):
        paragraphs.append("Validation does not bear out this model's probabilities, so do not rely on the last line.")
    svg = plots.nomogram_plot(model, scales, classifier.intercept)
    drawn = Figure("nomogram", "The stored model as a nomogram.", svg)
    return Section("Nomogram", paragraphs, [drawn], [Table("rad-score", RAD_SCORE, formula)])


def _term(study: Study, classifier: Logistic, term: int) -> dict[str, Any]:
    row = {"Feature": study.fit.features[term], "Coefficient": classifier.coefficients[term]}
    if isinstance(normaliser := study.model.normaliser, Scaling):
        row |= {"Normalised as (x − a) / b: a": normaliser.centre[term], "b": normaliser.scale[term]}
    return row


def _scale(label: str, values: np.ndarray, own_points: np.ndarray) -> plots.Scale:
    known = ~np.isnan(values)
    distinct, first = np.unique(values[known], return_index=True)
    ticks = distinct
    if not is_coded(distinct):
        inner = np.array(MaxNLocator(1 + int(np.ptp(own_points) / 10)).tick_values(distinct[0], distinct[-1]))
        ticks = np.r_[distinct[0], inner[(inner > distinct[0]) & (inner < distinct[-1])], distinct[-1]]
    return label, np.interp(ticks, distinct, own_points[known][first]), [f"{round(tick, 12):.3g}" for tick in ticks]
