"""The section of the Ki-67 paper's signatures."""

from typing import Any

from RadReceptorLogic.reports.study import performance_plots
from RadReceptorLogic.reports.study.document import Figure, Section, Table
from RadReceptorLogic.reports.study.methods import CLASSIFIER_NAMES, tested_cells
from RadReceptorLogic.training.papers import signatures


def signatures_section(analysis: signatures.SignatureResults) -> Section:
    test, tested = analysis.test, analysis.tested
    rows = [
        {"Signature": name, **tested_cells(each, test), "Features": len(each.features)}
        for (name, _), each in tested.items()
    ]
    kinds = list(dict.fromkeys(kind for _, kind in tested))
    curves = {kind: {name: each.scores for (name, own), each in tested.items() if own == kind} for kind in kinds}
    figures = [
        Figure(f"roc-{kind}", f"Test set, {CLASSIFIER_NAMES[kind]}.", performance_plots.roc_plot(test, curves[kind]))
        for kind in kinds
    ]
    main = (signatures.COMBINED, signatures.ALL_SEQUENCES, signatures.CLINICAL)
    three = {name: curves[kinds[0]][name] for name in main if name in curves[kinds[0]]}
    where = f"on the test set, {CLASSIFIER_NAMES[kinds[0]]}."
    figures += [
        Figure("test-calibration", f"Calibration {where}", performance_plots.calibration_plot(test.labels, three)),
        Figure("test-decision-curve", f"Decision curves {where}", performance_plots.decision_plot(test.labels, three)),
    ]
    pairs: dict[str, dict[str, Any]] = {}
    for row in analysis.comparisons():
        pair, name = f"{row['first']} − {row['second']}", CLASSIFIER_NAMES[row["classifier"]]
        pairs.setdefault(pair, {"Signatures": pair}).update({f"{name} z": row["z"], f"{name} p": row["p"]})
    first_kind = {name: each for (name, kind), each in tested.items() if kind == kinds[0]}
    chosen = [{"Signature": name, "Feature": feature} for name, each in first_kind.items() for feature in each.features]
    paragraphs = [
        f"{len(set(test.patients))} patients were held out once; selection and tuning used the others. With "
        "logistic regression, the combined signature is a nomogram. The best of these rows is too high as an "
        "estimate: report the validated AUC.",
        *(f"{name} is left out: none of its features is usable." for name in analysis.skipped),
    ]
    tables = [
        Table("signatures", "Each signature and classifier", rows),
        Table("delong", "DeLong's tests on the test set, uncorrected", list(pairs.values())),
        Table("signature-features", "", chosen, 0),
    ]
    return Section("Signatures", paragraphs, figures, tables)
