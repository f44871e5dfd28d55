from pathlib import Path

import numpy as np
import pandas as pd

import xnorm

REFERENCE = Path(__file__).parent / "reference"


def reference(name, index_col=0):
    (file,) = REFERENCE.glob(f"{name}.tsv*")
    return pd.read_csv(file, sep="\t", index_col=index_col)


def frame(values, prefix="s"):
    n, genes = np.shape(values)
    return pd.DataFrame(values, [f"{prefix}{i}" for i in range(n)], [f"g{j}" for j in range(genes)])


def cohort(name="a", n=60, genes=80, classes=2, effect=1.5, shift=0.0, seed=0):
    """Simulate a cohort in which each class raises five genes of its own."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    values = 8 + rng.normal(size=(n, genes)) + shift * rng.normal(size=genes)
    values += effect * (np.arange(genes) // 5 == y[:, None])
    X = frame(values, name)
    return xnorm.Cohort(X, pd.DataFrame({"y": [f"c{c}" for c in y]}, X.index), name=name)


def assert_close(found, expected, tolerance=1e-9):
    np.testing.assert_allclose(np.asarray(found, float), np.asarray(expected, float), rtol=0, atol=tolerance)


def study(shares, seed, shift=0.0, n=100, prefix="s"):
    """Simulate a platform with its own shift in every gene; the biology is the same in every study."""
    biology, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    level, effects = biology.normal(8, 2, 600), biology.normal(size=(3, 600)) * (biology.random((3, 600)) < 0.3)
    y = np.repeat(np.arange(len(shares)), np.round(n * np.array(shares)).astype(int))
    programmes = rng.normal(size=(len(y), 4)) @ biology.normal(0, 0.3, (4, 600))
    X = frame(level + effects[y] + programmes + rng.normal(0, 0.7, (len(y), 600)) + rng.normal(0, shift, 600), prefix)
    return X, pd.Series(np.array(list("abc"))[y], X.index)
