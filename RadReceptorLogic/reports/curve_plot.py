"""The time-intensity curve as a picture."""

import io
import textwrap

from RadReceptorLogic.imaging.dynamics.time_curve import PLATEAU_PERCENT
from RadReceptorLogic.imaging.enhancement import LesionCurve

CURVE_COLOUR, BAND_COLOUR = "#0072b2", "#e69f00"


def curve_png(curve: LesionCurve, with_notes: bool = False) -> bytes:
    """Draw 700 x 360 pixels. A band marks the range in which the delayed phase would be a plateau.

    A picture that will stand alone needs the curve's notes below it, and is taller by them.
    """
    from matplotlib.figure import Figure

    percent = curve["enhancement_percent"]
    times = curve["times_s"] or list(range(len(percent)))
    lines = textwrap.wrap(" ".join(curve["notes"]), 80) if with_notes else []
    figure = Figure(figsize=(3.5, 1.8 + 0.09 * len(lines)), dpi=200, layout="constrained")
    if lines:
        figure.supxlabel("\n".join(lines), fontsize=5.5, x=0.01, ha="left")
    axes = figure.subplots()
    axes.plot(times, percent, marker="o", markersize=3.5, linewidth=1.5, color=CURVE_COLOUR, clip_on=False)
    if curve["curve_type"] and (initial := curve["initial_phase"]):
        level, spread = percent[initial], (100 + percent[initial]) * PLATEAU_PERCENT / 100
        span = [times[initial], times[-1]]
        axes.fill_between(
            span, level - spread, level + spread, color=BAND_COLOUR, alpha=0.2, lw=0, label="Plateau range"
        )
        axes.legend(loc="lower right", fontsize=7, frameon=False)
    if curve["times_s"] is None:
        axes.set_xticks(times)
    axes.set_xlabel("Time, s" if curve["times_s"] else "Phase (times unknown)", fontsize=8, labelpad=1)
    axes.set_ylabel("Enhancement, %", fontsize=8)
    axes.set_title(curve["text"], fontsize=8.5, loc="left")
    axes.tick_params(labelsize=7.5)
    axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
