"""Figures of expression values."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from xnorm.plot.layout import by_hue, finish, panels, styles


def densities(matrices: Mapping[str, Mapping[str, pd.DataFrame]], samples: int = 15) -> Figure:
    """Draw the distribution of values in the first few samples of each cohort.

    ``matrices`` maps a panel's title, such as "before", to matrices by cohort name.
    """
    table = pd.DataFrame([(p, c) for p in matrices for c in matrices[p]], columns=["panel", "cohort"])
    style = styles(table, "cohort")
    figure, parts = panels(table, None, "panel", (3.2, 2.6), (False, False))
    for ax, part in parts:
        shown = {name: np.asarray(X)[:samples] for name, X in matrices[part.panel.iloc[0]].items()}
        low, high = np.nanquantile(np.concatenate([v.ravel() for v in shown.values()]), [0.001, 0.999])
        edges = np.linspace(low, high, 70)
        for name, values in shown.items():
            heights = [np.histogram(row, edges)[0] / len(row) / (edges[1] - edges[0]) for row in values]
            ax.plot(
                (edges[1:] + edges[:-1]) / 2,
                np.transpose(heights),
                color=style[name]["color"],
                lw=0.7,
                alpha=0.5,
            )
    return finish(figure, "expression", "density", "cohort", style)


def embedding(X: pd.DataFrame, method: str = "PCA", seed: int = 0) -> pd.DataFrame:
    """Place the samples in two dimensions, ``x`` and ``y``, by ``PCA``, ``t-SNE`` or ``UMAP``.

    t-SNE and UMAP start from the first 50 principal components. Genes with gaps are left out.
    """
    from sklearn.decomposition import PCA

    if method not in ("PCA", "t-SNE", "UMAP"):
        raise ValueError(f"method must be PCA, t-SNE or UMAP, not {method!r}.")
    values = X.dropna(axis=1).to_numpy()
    points = PCA(2 if method == "PCA" else min(50, *values.shape), random_state=seed).fit_transform(values)
    if method == "t-SNE":
        from sklearn.manifold import TSNE

        points = TSNE(perplexity=min(30, len(X) / 4), max_iter=500, random_state=seed).fit_transform(points)
    elif method == "UMAP":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # it warns that a seed rules out threads
            from umap import UMAP

            points = UMAP(random_state=seed).fit_transform(points)
    return pd.DataFrame(points, index=X.index, columns=["x", "y"])


def scatter(table: pd.DataFrame, hue: str, row: str | None = None, col: str | None = None) -> Figure:
    """Draw the ``x`` and ``y`` of `embedding`, coloured by ``hue``, in panels by ``row`` and ``col``."""
    style = styles(table, hue)
    figure, parts = panels(table, row, col, (3.1, 2.9), (False, False))
    for ax, part in parts:
        for name, look in style.items():
            shown = by_hue(part, hue, name)
            ax.scatter(shown.x, shown.y, s=12, alpha=0.7, linewidths=0, rasterized=True, **look)
    return finish(figure, "first dimension", "second dimension", hue, style)
