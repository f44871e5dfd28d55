"""AnnData files."""

from pathlib import Path
from typing import Any

import pandas as pd
from scipy import sparse

from xnorm.io.layouts.base import Reading
from xnorm.io.size import check_size
from xnorm.io.tables import with_missing_values
from xnorm.labels import as_text
from xnorm.matrix import first_few


def read_h5ad(path: Path, values: str | None) -> Reading:
    """Read ``X``, a layer or ``.raw``, as ``values`` says. The default is ``X``, or else the only matrix."""
    try:
        import anndata
    except ImportError:
        raise ValueError("Reading h5ad needs anndata. Install xnorm with its h5ad extra.") from None
    data = anndata.read_h5ad(path, backed="r")
    try:
        matrix, genes = _pick_matrix(data, values)
        check_size(data.n_obs * len(genes))
        matrix = matrix[:]  # from the disk
    finally:
        data.file.close()
    if sparse.issparse(matrix):
        matrix = matrix.toarray()
    expression = pd.DataFrame(matrix, data.obs_names, genes.index, copy=False)
    annotation = {name: as_text(column.astype(object)).fillna("").tolist() for name, column in genes.items()}
    return Reading(expression, with_missing_values(data.obs), annotation)


def _pick_matrix(data: Any, values: str | None) -> tuple[Any, pd.DataFrame]:
    """Return a matrix and the table of its genes. ``.raw`` has its own genes, often more than ``X``."""
    matrices = {}
    if "X" in data.file:
        matrices["X"] = (data.X, data.var)
    for layer in filter(None, data.layers):  # anndata lists X as the layer None
        matrices[layer] = (data.layers[layer], data.var)
    if data.raw is not None:
        name = ".raw" if "raw" in matrices or values == ".raw" else "raw"
        matrices[name] = (data.raw.X, data.raw.var)

    if not matrices:
        raise ValueError("It holds no expression values: no X, no layers and no raw.")
    if values is None and ("X" in matrices or len(matrices) == 1):
        values = next(iter(matrices))
    if values not in matrices:
        raise ValueError(f"Pick one of its matrices with values= (--values): {first_few(matrices, 20)}.")
    return matrices[values]
