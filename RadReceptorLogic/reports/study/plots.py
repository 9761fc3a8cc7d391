"""Bars, violins, heat maps, Bland-Altman plots and the nomogram."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import setp
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from RadReceptorLogic.models.explanation.nomogram import log_odds_a_point
from RadReceptorLogic.models.odds import log_odds
from RadReceptorLogic.models.schema import Model
from RadReceptorLogic.reports.study.drawing import COLOURS, GREY, as_svg, shortened

PAGE_INCHES = 9.6
MOST_BARS = 20
NARROWEST_TICK_GAP = 4
RISKS = np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99])
Groups = Mapping[str, Sequence[float]]
Scale = tuple[str, np.ndarray, Sequence[str]]
"""A nomogram's line: its name, the ticks' positions from 0 to 100, and their texts."""


@as_svg
def bar_plot(values: Mapping[str, float], label: str, highest: float | None = None) -> Figure:
    names = list(values)[:MOST_BARS]
    figure = Figure((7.5, 0.7 + 0.2 * len(names)))
    axes = figure.subplots()
    axes.barh(range(len(names)), [values[name] for name in names], tick_label=list(map(shortened, names)))
    axes.set(xlabel=label, xlim=(0, highest), ylim=(len(names) - 0.4, -0.6))
    return figure


@as_svg
def violin_plot(panels: Mapping[str, Mapping[str, Groups]], label: str, chance: float | None = None) -> Figure:
    """Draw values that are grouped by panel, by position and by colour. `chance` marks that level of a share."""
    columns = min(len(panels), 3)
    figure = Figure((max(PAGE_INCHES / 3 * columns, 5), 0.3 + 2.5 * math.ceil(len(panels) / columns)))
    for axes, (title, positions) in zip(_grid(figure, len(panels), columns), panels.items(), strict=True):
        for position, groups in enumerate(positions.values()):
            for index, (name, values) in enumerate(groups.items()):
                at = position + (index - (len(groups) - 1) / 2) * 0.4
                if np.ptp(values) > 1e-9:
                    setp(axes.violinplot(values, [at], widths=0.38, showextrema=False)["bodies"], color=COLOURS[index])
                axes.plot([at, at], np.quantile(values, [0.25, 0.75]), color=COLOURS[index])
                named = name if position == 0 and axes is figure.axes[0] and len(groups) > 1 else None
                axes.plot(at, np.median(values), "o", color=COLOURS[index], markersize=4, label=named)
        axes.set_xticks(range(len(positions)), list(positions))
        axes.set(title=shortened(title, 40), ylabel=label)
        if chance is not None:
            axes.set_ylim(0, 1.02)
            axes.axhline(chance, color=GREY, linestyle=":", linewidth=1)
    if figure.axes[0].get_legend_handles_labels()[0]:
        figure.legend(loc="outside upper center", ncols=2)
    return figure


@as_svg
def heat_maps(
    panels: Mapping[str, tuple[np.ndarray, np.ndarray]], rows: Sequence[str], columns: Sequence[str], label: str
) -> Figure:
    """Draw heat maps side by side. A panel has its correlations, and the cells to mark with a dot."""
    names = [shortened(name, 34) for name in columns]
    longest_row = max(len(shortened(name, 48)) for name in rows)
    width = min(PAGE_INCHES, 1.4 + 0.065 * longest_row + max(0.25 * len(columns), 1.4) * len(panels))
    figure = Figure((width, 0.8 + 0.17 * max(len(rows), 8) + 0.06 * max(map(len, names))))
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, (values, marked)) in zip(grid, panels.items(), strict=True):
        cells = axes.pcolormesh(values, cmap="RdBu_r", vmin=-1, vmax=1)
        axes.plot(*(np.argwhere(marked)[:, ::-1] + 0.5).T, "o", color="black", markeredgecolor="white", markersize=4)
        axes.set_xticks(np.arange(len(columns)) + 0.5, names, rotation=90, fontsize=7.5)
        axes.set_yticks(np.arange(len(rows)) + 0.5, [shortened(name, 48) for name in rows], fontsize=7.5)
        axes.set(title=title, ylim=(len(rows), 0))
    figure.colorbar(cells, ax=grid, label=label, shrink=0.7, ticks=[-1, 0, 1])
    return figure


@as_svg
def bland_altman_plot(panels: Mapping[str, tuple[np.ndarray, np.ndarray, Sequence[float]]]) -> Figure:
    """A panel has the raw values, the normalised ones, and the bias with its limits."""
    columns = min(len(panels), 3)
    figure = Figure((PAGE_INCHES / 3 * columns, 2.6 * math.ceil(len(panels) / columns)))
    for axes, title in zip(_grid(figure, len(panels), columns), panels, strict=True):
        raw, normalised, lines = panels[title]
        axes.plot((raw + normalised) / 2, normalised - raw, ".", markersize=4, alpha=0.7)
        for line, style in zip(lines, ("-", "--", "--"), strict=True):
            axes.axhline(line, color=COLOURS[1], linestyle=style, linewidth=1)
        axes.set(title=title, xlabel="Mean of both", ylabel="Normalised − raw")
        axes.locator_params(nbins=4)
    return figure


@as_svg
def nomogram_plot(model: Model, axis_scales: Sequence[Scale], intercept: float) -> Figure:
    """`intercept` is the classifier's. The last line turns total points into the calibrated probability."""
    per_point = log_odds_a_point(model)
    most = max(sum(axis.highest - axis.lowest for axis in model.nomogram) / per_point, 1)
    totals = np.array([tick for tick in MaxNLocator(10).tick_values(0, most) if tick < most] + [most])
    odds = log_odds(RISKS)
    if model.calibration:
        odds = (odds - model.calibration.intercept) / model.calibration.slope
    at = (odds - intercept - sum(axis.lowest for axis in model.nomogram)) / per_point / most * 100
    inside = (at >= 0) & (at <= 100)
    scales = [
        ("Points", np.arange(0, 101, 10), [str(tick) for tick in range(0, 101, 10)]),
        *axis_scales,
        ("Total points", totals / most * 100, [f"{tick:.0f}" for tick in totals]),
        (f"Probability of {model.target.positive}", at[inside], [f"{risk:g}" for risk in RISKS[inside]]),
    ]
    figure = Figure((PAGE_INCHES, 0.4 + 0.5 * len(scales)))
    axes = figure.subplots()
    for line, (_, ticks, texts) in enumerate(scales):
        kept: list[tuple[float, str]] = []
        for tick, text in sorted(zip(ticks, texts, strict=True)):
            if not kept or tick == ticks.max() or min(tick - kept[-1][0], ticks.max() - tick) >= NARROWEST_TICK_GAP:
                below = kept and tick - kept[-1][0] < NARROWEST_TICK_GAP
                axes.text(tick, line + (0.3 if below else -0.2), text, ha="center", fontsize=8)
                kept.append((tick, text))
        axes.plot([tick for tick, _ in kept], [line] * len(kept), marker=2, color="black", linewidth=1)
    axes.set_yticks(range(len(scales)), [shortened(name, 40) for name, _, _ in scales])
    axes.set(xticks=[], xlim=(-3, 103), ylim=(len(scales) - 0.6, -0.6), frame_on=False)
    axes.tick_params(length=0)
    return figure


def _grid(figure: Figure, count: int, columns: int) -> list[Axes]:
    return [figure.add_subplot(math.ceil(count / columns), columns, index + 1) for index in range(count)]
