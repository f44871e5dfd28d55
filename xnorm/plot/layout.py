"""Panels, colours and labels that all figures share."""

import textwrap
from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999"]
MARKERS = "os^Dv<>P"

# Names that keep their place in COLOURS and MARKERS in every figure.
FIXED = {"SVM": 0, "LASSO": 1, "RF": 2, "XGB": 3, "MLP": 4, "LR": 5}
FIXED |= {"QN": 0, "RUV": 1, "QN, frozen": 5, "Individual": 7, "none": 7}
FIXED |= {"TransferClassifier": 2, "k-TSP": 4, "nst": 5, "z": 1, "combat": 3, "ideal": 6}

WORDS = {
    "deg": "DEG threshold",
    "ndeg": "NDEG threshold",
    "mcc": "MCC",
    "auc": "AUC",
    "auc_micro": "Micro AUROC",
}
WORDS |= {
    "f1_weighted": "Weighted F1",
    "f1_macro": "Macro F1",
    "n_genes": "Genes",
    "shap_importance": "SHAP importance",
}


def title(name: Any) -> str:
    """Turn a column name into an axis label."""
    text = WORDS.get(name, str(name).replace("_", " "))
    return literal(text[:1].upper() + text[1:])


def literal(text: Any) -> str:
    """Keep matplotlib from reading a user's label as a formula."""
    return str(text).replace("$", r"\$")


def levels(column: pd.Series) -> list:
    """Return a column's values in order of appearance, or of its categories."""
    found = column.dropna().unique()
    return list(found.sort_values() if isinstance(found, pd.Categorical) else found)


def styles(table: pd.DataFrame, hue: str | None) -> dict[Any, dict]:
    """Give each value of ``hue`` a colour and a marker."""
    names = levels(table[hue]) if hue else [None]
    taken = {FIXED[name] for name in names if name in FIXED}
    free = (place for place in range(len(names) + len(COLOURS)) if place not in taken)
    places = {name: FIXED[name] if name in FIXED else next(free) for name in names}
    return {name: {"color": COLOURS[i % 8], "marker": MARKERS[(i + i // 8) % 8]} for name, i in places.items()}


def by_hue(table: pd.DataFrame, hue: str | None, name: Any) -> pd.DataFrame:
    """Return the rows with one value of ``hue``, or all rows without one."""
    return table[table[hue] == name] if hue else table


def panels(
    table: pd.DataFrame, row: str | None, col: str | None, size: tuple[float, float], share: tuple[Any, Any]
) -> tuple[Figure, Iterator[tuple[Axes, pd.DataFrame]]]:
    """Make one panel for each combination of ``row`` and ``col``, paired with its part of the table."""
    if table.empty:
        raise ValueError("There is nothing to plot: the table is empty.")
    rows, cols = (levels(table[name]) if name else [None] for name in (row, col))
    figure = Figure(figsize=(size[0] * len(cols) + 2.2, size[1] * len(rows) + 0.7), layout="constrained")
    axes = figure.subplots(len(rows), len(cols), squeeze=False, sharex=share[0], sharey=share[1])

    def fill() -> Iterator[tuple[Axes, pd.DataFrame]]:
        for i, row_name in enumerate(rows):
            for j, col_name in enumerate(cols):
                ax, part = axes[i, j], by_hue(by_hue(table, row, row_name), col, col_name)
                heading = ", ".join(literal(name) for name in (row_name, col_name) if name is not None)
                ax.set_title(textwrap.fill(heading, int(size[0] * 12)), fontsize=10)
                ax.spines[["top", "right"]].set_visible(False)
                ax.tick_params(labelsize=9)
                if part.empty:
                    ax.set_axis_off()
                else:
                    yield ax, part

    return figure, fill()


def finish(figure: Figure, x: str, y: str, hue: str | None = None, style: dict | None = None) -> Figure:
    """Label the outer axes, and put one legend beside the panels."""
    for ax in figure.axes:
        if (place := ax.get_subplotspec()) and ax.get_label() != "<colorbar>":
            ax.set_xlabel(title(x) if place.is_last_row() else "")
            ax.set_ylabel(title(y) if place.is_first_col() else "")
    if hue and style:
        handles = [Line2D([], [], linestyle="", **look) for look in style.values()]
        names = [textwrap.fill(literal(name), 22) for name in style]
        figure.legend(handles, names, title=title(hue), loc="outside right center", frameon=False, fontsize=9)
    return figure
