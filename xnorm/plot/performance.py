"""Figures of scores. ``row`` and ``col`` name the columns that split a table into panels."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from xnorm.plot.layout import by_hue, finish, levels, literal, panels, styles, title


def dots(
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str | None = None,
    row: str | None = None,
    col: str | None = None,
    reference: float | None = None,
) -> Figure:
    """Plot the mean score ``x`` for each name in ``y``, with bars if the table has ``low`` and ``high``.

    ``reference`` draws a dashed line, for example at chance.
    """
    names, style = levels(table[y]), styles(table, hue)
    height = max(1.5, len(names) * (0.2 + 0.035 * len(style)) + 0.4)
    figure, parts = panels(table, row, col, (3.3, height), (True, True))
    for ax, part in parts:
        for i, (name, look) in enumerate(style.items()):
            shown = by_hue(part, hue, name).groupby(y, observed=True).mean(numeric_only=True).reindex(names)
            places = np.arange(len(names)) + 0.7 * (i - (len(style) - 1) / 2) / len(style)
            if "low" in shown:
                ax.hlines(places, shown.low, shown.high, color=look["color"], linewidth=1)
            ax.plot(shown[x], places, linestyle="", markersize=4.5, **look)
        for band in range(0, len(names), 2):
            ax.axhspan(band - 0.5, band + 0.5, color="0.95", linewidth=0, zorder=0)
        if reference is not None:
            ax.axvline(reference, color="0.4", linestyle="--", linewidth=0.8)
        ax.set_yticks(range(len(names)), map(literal, names))
        ax.set_ylim(len(names) - 0.5, -0.5)
    return finish(figure, x, y, hue, style)


def boxes(
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str | None = None,
    row: str | None = None,
    col: str | None = None,
) -> Figure:
    """Draw box plots of the score ``y`` for each name in ``x``."""
    import seaborn

    style = styles(table, hue)
    palette = {name: look["color"] for name, look in style.items()} if hue else None
    figure, parts = panels(table, row, col, (4.2, 2.8), (False, True))
    for ax, part in parts:
        order = levels(part[x])
        seaborn.boxplot(part, x=x, y=y, hue=hue, order=order, palette=palette, fliersize=2, legend=False, ax=ax)
        ax.set_xticks(range(len(order)), map(literal, order), rotation=30, ha="right", rotation_mode="anchor")
    return finish(figure, x, y, hue, style)


def lines(
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str | None = None,
    row: str | None = None,
    col: str | None = None,
) -> Figure:
    """Join the points (``x``, ``y``) in the table's order, with one line for each value of ``hue``."""
    style = styles(table, hue)
    figure, parts = panels(table, row, col, (3.3, 2.8), (True, True))
    for ax, part in parts:
        for name, look in style.items():
            shown = by_hue(part, hue, name)
            ax.plot(shown[x], shown[y], markersize=4, markevery=1 if len(shown) < 20 else 0.15, **look)
    return finish(figure, x, y, hue, style)


def heatmaps(
    table: pd.DataFrame,
    x: str,
    y: str,
    value: str,
    row: str | None = None,
    col: str | None = None,
    digits: int = 2,
    centred: bool = False,
) -> Figure:
    """Show the mean ``value`` for each ``x`` and ``y``, on one colour scale. ``centred`` suits differences."""
    keys = [name for name in (row, col, y, x) if name]
    means = table.groupby(keys, sort=False, observed=True)[value].mean().reset_index()
    size = (0.42 * means[x].nunique() + 0.9, 0.27 * means[y].nunique() + 1.1)
    figure, parts = panels(means, row, col, (max(size[0], 2.4), size[1]), (False, False))
    reach = means[value].abs().max() or 1
    low, high = (-reach, reach) if centred else (means[value].min(), means[value].max())
    for ax, part in parts:
        grid = part.pivot(index=y, columns=x, values=value).reindex(index=levels(part[y]), columns=levels(part[x]))
        image = ax.imshow(grid, cmap="RdBu_r" if centred else "viridis", vmin=low, vmax=high, aspect="auto")
        for (i, j), cell in np.ndenumerate(grid.to_numpy(dtype=float)):
            if not np.isnan(cell):
                ink = "white" if np.dot(image.cmap(image.norm(cell))[:3], [0.3, 0.6, 0.1]) < 0.5 else "black"
                text = f"{round(cell, digits) + 0.0:.{digits}f}"
                ax.text(j, i, text, ha="center", va="center", fontsize=8, color=ink, in_layout=False)
        ax.set_xticks(range(grid.shape[1]), map(literal, grid), rotation=45, ha="right", rotation_mode="anchor")
        ax.set_yticks(range(len(grid)), map(literal, grid.index))
    figure.colorbar(image, ax=figure.axes, label=title(value), shrink=0.8, aspect=30)
    return finish(figure, x, y)
