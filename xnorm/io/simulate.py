"""Simulated cohorts, in which the truth is known."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from xnorm.cohort import Cohort

TISSUES = ["GI", "BRCA", "KIRC", "LUAD", "LIHC", "PRAD", "COAD", "THCA", "HNSC", "BLCA", "UCEC", "CESC", "PAAD", "LUSC"]


def correlated_classes(
    sizes: tuple[int, int],
    structure: int,
    seed: Any = 0,
    genes: int = 1000,
    informative: int = 50,
    correlation: float = 0.5,
    chunk: int = 4000,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Draw two normal classes whose first genes differ in mean by 1, a chunk of samples at a time.

    Genes have variance 1, and are correlated through shared factors.

    Parameters
    ----------
    sizes : pair of int
        The samples of class 0 and of class 1.
    structure : {1, 2, 3}
        1: only the informative genes correlate. 2: the others also correlate among
        themselves. 3: all genes correlate with each other.
    seed : int or Generator
    genes, informative, correlation, chunk

    Yields
    ------
    X : array, at most ``chunk`` samples x genes
    y : array of 0 and 1
    """
    if structure not in (1, 2, 3):
        raise ValueError(f"structure must be 1, 2 or 3, not {structure!r}.")
    rng, labels = np.random.default_rng(seed), np.repeat([0, 1], sizes)
    shared = informative if structure == 1 else genes
    for y in np.split(labels, range(chunk, len(labels), chunk)):
        X = rng.standard_normal((len(y), genes))
        first, second = np.sqrt(correlation) * rng.standard_normal((2, len(y), 1))
        X[:, :shared] *= np.sqrt(1 - correlation)
        X[:, :informative] += first + y[:, None]
        X[:, informative:shared] += second if structure == 2 else first
        yield X, y


def tissue_studies(
    studies: Mapping[str, tuple[int, Any]], genes: int = 2000, seed: int = 0, dtype: Any = np.float64
) -> list[Cohort]:
    """Simulate log expression with known tissue, disease, protocol and consortium effects.

    Each effect shifts a random share of the genes, and values below zero are cut off as
    unexpressed. The first study is 90% tumours, and has its first tissue sequenced at a second
    centre, as TCGA has. The other studies hold normal tissue and a consortium effect of their own.

    Parameters
    ----------
    studies : dict
        Each study's name, with its number of samples and its weight for each tissue (up to 14).
    genes, seed, dtype

    Returns
    -------
    list of Cohort
        With the columns ``tissue``, ``disease_state`` and ``center``.
    """
    rng = np.random.default_rng(seed)

    def effects(count: int, share: float, size: float) -> np.ndarray:
        return rng.normal(0, size, (count, genes)) * (rng.random((count, genes)) < share)

    # Tissues and the variation between patients share 30 gene programmes, so tissues overlap.
    baseline, programmes = rng.normal(5, 2.5, genes), effects(30, 0.15, 0.6)
    profiles = rng.normal(0, 0.9, (len(TISSUES), 30))
    disease, protocol = effects(1, 0.2, 1) + rng.normal(0, 0.4, 30) @ programmes, effects(1, 0.4, 1)
    cohorts: list[Cohort] = []
    for name, (n, weights) in studies.items():
        edges = np.cumsum(weights) / np.sum(weights)
        tissue = np.searchsorted(edges, (np.arange(n) + 0.5) / n)
        tumour, second_centre = (rng.random(n) < 0.9) & (not cohorts), (tissue == 0) & (not cohorts)
        consortium = (effects(1, 0.6, 1) + rng.normal(0, 1.2, 30) @ programmes) * bool(cohorts)
        activity = np.column_stack([profiles[tissue] + rng.normal(size=(n, 30)), tumour, second_centre, np.ones(n)])
        loadings = np.vstack([programmes, disease, protocol, baseline + consortium])
        values = np.empty((n, genes), dtype)
        for start in range(0, n, 256):
            signal = activity[start : start + 256] @ loadings
            values[start : start + 256] = np.maximum(signal + 0.7 * rng.standard_normal(signal.shape), 0)
        ids = pd.Index([f"{name}-{i}" for i in range(n)])
        samples = pd.DataFrame({"tissue": np.array(TISSUES)[tissue]}, ids)
        samples["disease_state"] = np.where(tumour, "tumor", "normal")
        samples["center"] = np.where(second_centre, "second", "first")
        X = pd.DataFrame(values, ids, [f"gene{j}" for j in range(genes)], copy=False)
        cohorts.append(Cohort(X, samples, "log", name))
    return cohorts
