"""Every feature's ICC in one picture."""

import io
import textwrap
from collections.abc import Sequence

import numpy as np

from RadReceptorLogic.agreement.icc import CUTOFFS, ON_PERTURBED, IccRow
from RadReceptorLogic.agreement.near_copies import NOT_JUDGED, NOT_RECORDED

PASS_COLOUR, FAIL_COLOUR = "#0072b2", "#d55e00"
MOST_WHISKERS = 60


def icc_plot(rows: Sequence[IccRow], picture_format: str = "png") -> bytes:
    """Draw the defined ICCs in falling order with their intervals, as "png" (700 pixels wide) or "svg"."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    defined = sorted((row for row in rows if row["icc"] is not None), key=lambda row: -(row["icc"] or 0))
    values = np.array([[row["icc"], row["ci_low"], row["ci_high"]] for row in defined], float).reshape(-1, 3)
    value, low, high = np.clip(np.nan_to_num(values), 0, 1).T
    rank, passes = np.arange(1, len(defined) + 1), np.array([row["passes"] for row in defined], bool)
    few, cutoff = len(defined) <= MOST_WHISKERS, rows[0]["cutoff"]

    failing = "not judged or fail" if any(row["note"] == NOT_JUDGED for row in rows) else "fail"

    lines = textwrap.wrap(_basis(rows), 80)
    figure = Figure(figsize=(3.5, 2 + 0.13 * len(lines)), dpi=200, layout="constrained")
    axes = figure.subplots()
    for shown, colour, word in ((passes, PASS_COLOUR, "pass"), (~passes, FAIL_COLOUR, failing)):
        axes.vlines(rank[shown], low[shown], high[shown], colour, alpha=0.5 if few else 0.15, linewidth=0.8)
        label = f"{shown.sum():,} {word}"
        axes.plot(rank[shown], value[shown], "o", markersize=3 if few else 1, color=colour, label=label, clip_on=False)
    if undefined := len(rows) - len(defined):
        axes.plot([], [], "x", color="0.4", markersize=2, label=f"{undefined:,} undefined")
    for level in {*CUTOFFS, cutoff}:
        axes.axhline(level, color="0.1" if level == cutoff else "0.6", linewidth=0.6, linestyle="--")
    axes.set(ylim=(0, 1.02), xlim=(0.5, max(len(defined), 1) + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set_xlabel("Features, by falling ICC", fontsize=8, labelpad=1)
    axes.set_ylabel(f"{rows[0]['form']}, 95% interval", fontsize=8)
    axes.set_title(f"Cut-off {cutoff:.2f}; values below 0 are drawn at 0", fontsize=8, loc="left")
    if lines:
        figure.supxlabel("\n".join(lines), fontsize=5.5, x=0.01, ha="left")
    axes.legend(loc="lower left", fontsize=7, markerscale=1 if few else 3, handletextpad=0, edgecolor="none")
    axes.tick_params(labelsize=7.5)
    axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    with rc_context({"svg.hashsalt": "icc"}):
        figure.savefig(picture, format=picture_format, metadata={"Date": None})
    return picture.getvalue()


def _basis(rows: Sequence[IccRow]) -> str:
    """Say what the ICCs rest on, as far as the rows do."""
    sentences = []
    if "making" in rows[0]:
        dice = NOT_RECORDED if rows[0]["dice"] is None else f"{rows[0]['dice']:.3f}"
        sentences.append(f"Median Dice between readings: {dice}. Outlines: {rows[0]['making']}.")
    if any(row["note"] == NOT_JUDGED for row in rows):
        sentences.append("The readings are near copies, so this is no agreement.")
    if perturbed := sum(row["note"] == ON_PERTURBED for row in rows):
        sentences.append(f"{perturbed:,} of the ICCs are on perturbed outlines.")
    return " ".join(sentences)
