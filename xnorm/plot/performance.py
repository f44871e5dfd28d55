"""Figures of scores, from a table with one score in each row. Sizes are in inches."""

import warnings

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from xnorm.plot.layout import add_legend, axis_label, hue_styles, label_axes, levels, literal, make_panels, rows_with

DOT_SPREAD = 0.7  # the share of a name's band over which its dots are spread
MANY_POINTS = 20  # a line with this many gets only a few markers
MARKER_SPACING = 0.15  # between those markers, as a share of the panel's diagonal
BRIGHTNESS_WEIGHTS = [0.3, 0.6, 0.1]  # how bright red, green and blue look


def dots(
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str | None = None,
    row: str | None = None,
    col: str | None = None,
    reference: float | None = None,
) -> Figure:
    """Plot each name's mean score as a dot.

    Parameters
    ----------
    table : DataFrame
        If it has the columns ``low`` and ``high``, each dot gets a bar between their means.
    x : str
        The column of scores.
    y : str
        The column of names, such as methods.
    hue : str, optional
        The column that colours the dots.
    row, col : str, optional
        The columns that split the table into panels.
    reference : float, optional
        Where to draw a dashed line, for example at chance.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> scores = pd.DataFrame({"method": ["qn", "qn", "z"], "mcc": [0.5, 1.0, 0.25]})
    >>> figure = dots(scores, x="mcc", y="method")
    >>> figure.axes[0].lines[0].get_xdata().tolist()
    [0.75, 0.25]
    """
    names = levels(table, y)
    styles = hue_styles(table, hue)
    band_height = 0.2 + 0.035 * len(styles)
    height = max(1.5, len(names) * band_height + 0.4)
    figure, panels = make_panels(table, row, col, width=3.3, height=height, sharex=True, sharey=True)

    for ax, panel_table in panels:
        for number, (level, style) in enumerate(styles.items()):
            scores = rows_with(panel_table, hue, level)
            means = scores.groupby(y, observed=True).mean(numeric_only=True).reindex(names)
            # The colours lie side by side, centred on their name's band.
            offset = DOT_SPREAD * (number - (len(styles) - 1) / 2) / len(styles)
            positions = np.arange(len(names)) + offset
            if "low" in means:
                ax.hlines(positions, means.low, means.high, color=style["color"], linewidth=1)
            ax.plot(means[x], positions, linestyle="", markersize=4.5, **style)
        _draw_bands(ax, names)
        if reference is not None:
            ax.axvline(reference, color="0.4", linestyle="--", linewidth=0.8)

    label_axes(figure, x, y)
    add_legend(figure, hue, styles)
    return figure


def _draw_bands(ax: Axes, names: list) -> None:
    """List the names from the top down, and shade every second one's band."""
    for band in range(0, len(names), 2):
        ax.axhspan(band - 0.5, band + 0.5, color="0.95", linewidth=0, zorder=0)
    ax.set_yticks(range(len(names)), map(literal, names))
    ax.set_ylim(len(names) - 0.5, -0.5)


def boxes(
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str | None = None,
    row: str | None = None,
    col: str | None = None,
) -> Figure:
    """Draw a box plot of each name's scores.

    Parameters
    ----------
    table : DataFrame
    x : str
        The column of names, such as methods.
    y : str
        The column of scores.
    hue : str, optional
        The column that colours the boxes.
    row, col : str, optional
        The columns that split the table into panels.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> scores = pd.DataFrame({"method": ["qn", "qn", "z", "z"], "mcc": [0.5, 1.0, 0.25, 0.5]})
    >>> (panel,) = boxes(scores, x="method", y="mcc").axes
    >>> [label.get_text() for label in panel.get_xticklabels()], panel.get_ylabel()
    (['qn', 'z'], 'MCC')
    """
    import seaborn  # slow to import, and only needed here

    styles = hue_styles(table, hue)
    palette = None
    if hue:
        palette = {level: style["color"] for level, style in styles.items()}
    figure, panels = make_panels(table, row, col, width=4.2, height=2.8, sharey=True)

    for ax, panel_table in panels:
        names = levels(panel_table, x)
        with warnings.catch_warnings():
            # seaborn 0.13 passes an argument that matplotlib is retiring, which no caller can change.
            warnings.filterwarnings("ignore", message="vert: bool")
            seaborn.boxplot(
                panel_table, x=x, y=y, hue=hue, order=names, palette=palette, fliersize=2, legend=False, ax=ax
            )
        ax.set_xticks(range(len(names)), map(literal, names), rotation=30, ha="right", rotation_mode="anchor")

    label_axes(figure, x, y)
    add_legend(figure, hue, styles)
    return figure


def lines(
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str | None = None,
    row: str | None = None,
    col: str | None = None,
) -> Figure:
    """Join points in the table's order.

    Parameters
    ----------
    table : DataFrame
    x, y : str
        The columns that place each point.
    hue : str, optional
        The column whose values each get a line.
    row, col : str, optional
        The columns that split the table into panels.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> scores = pd.DataFrame({"n_genes": [10, 100], "auc": [0.7, 0.9]})
    >>> figure = lines(scores, x="n_genes", y="auc")
    >>> figure.axes[0].lines[0].get_xydata().tolist()
    [[10.0, 0.7], [100.0, 0.9]]
    """
    styles = hue_styles(table, hue)
    figure, panels = make_panels(table, row, col, width=3.3, height=2.8, sharex=True, sharey=True)

    for ax, panel_table in panels:
        for level, style in styles.items():
            points = rows_with(panel_table, hue, level)
            mark_every = 1 if len(points) < MANY_POINTS else MARKER_SPACING
            ax.plot(points[x], points[y], markersize=4, markevery=mark_every, **style)

    label_axes(figure, x, y)
    add_legend(figure, hue, styles)
    return figure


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
    """Show the mean score of each pair of names, with one colour scale for all panels.

    Parameters
    ----------
    table : DataFrame
    x, y : str
        The columns of names along each axis.
    value : str
        The column of scores.
    row, col : str, optional
        The columns that split the table into panels.
    digits : int
        The decimals of the number on each tile.
    centred : bool
        Run the colours from blue through white at zero to red, which suits differences.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> scores = pd.DataFrame({"method": ["qn", "qn", "z"], "model": "SVM", "mcc": [0.5, 1.0, 0.25]})
    >>> figure = heatmaps(scores, x="method", y="model", value="mcc")
    >>> [text.get_text() for text in figure.axes[0].texts]
    ['0.75', '0.25']
    """
    keys = [column for column in (row, col, y, x) if column]
    means = table.groupby(keys, sort=False, observed=True)[value].mean().reset_index()
    width = max(2.4, 0.42 * means[x].nunique() + 0.9)
    height = 0.27 * means[y].nunique() + 1.1
    figure, panels = make_panels(means, row, col, width, height)
    colour_scale = _colour_scale(means[value], centred)

    for ax, panel_table in panels:
        grid = panel_table.pivot(index=y, columns=x, values=value)
        grid = grid.reindex(index=levels(panel_table, y), columns=levels(panel_table, x))
        image = ax.imshow(grid, aspect="auto", **colour_scale)
        _write_on_tiles(ax, image, grid, digits)
        ax.set_xticks(range(grid.shape[1]), map(literal, grid.columns), rotation=45, ha="right", rotation_mode="anchor")
        ax.set_yticks(range(len(grid)), map(literal, grid.index))

    figure.colorbar(image, ax=figure.axes, label=axis_label(value), shrink=0.8, aspect=30)
    label_axes(figure, x, y)
    return figure


def _colour_scale(values: pd.Series, centred: bool) -> dict:
    """Return the colour map and its limits, as ``imshow`` takes them."""
    if not centred:
        return {"cmap": "viridis", "vmin": values.min(), "vmax": values.max()}
    limit = values.abs().max()
    if limit == 0:  # any range will show zeros as white
        limit = 1
    return {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}


def _write_on_tiles(ax: Axes, image: AxesImage, grid: pd.DataFrame, digits: int) -> None:
    """Write each value on its tile, in white where the tile is dark."""
    for (row, column), value in np.ndenumerate(grid.to_numpy(dtype=float)):
        if np.isnan(value):
            continue
        red_green_blue = image.cmap(image.norm(value))[:3]
        is_dark = np.dot(red_green_blue, BRIGHTNESS_WEIGHTS) < 0.5
        colour = "white" if is_dark else "black"
        text = f"{round(value, digits):z.{digits}f}"  # z prints -0.00 as 0.00
        ax.text(column, row, text, ha="center", va="center", fontsize=8, color=colour, in_layout=False)
