"""AnnData's h5ad files."""

from typing import Any

import pandas as pd

from xnorm.anndata_objects import dense_frame, import_anndata, matrices_of, stored_scale
from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.size import check_size
from xnorm.io.source import Source
from xnorm.io.tables import with_missing_values
from xnorm.labels import as_text
from xnorm.matrix import first_few


def read_h5ad(source: Source) -> Reading:
    """Read ``X``, a layer or ``.raw``, as ``values`` says. The default is ``X``, or else the only matrix."""
    data = import_anndata().read_h5ad(source.path, backed="r")
    try:
        name, matrix, genes = _pick_matrix(data, source.options.values)
        check_size(data.n_obs * len(genes))
        expression = dense_frame(matrix, data.obs_names, genes.index)
    finally:
        data.file.close()
    annotation = {title: as_text(column.astype(object)).fillna("").tolist() for title, column in genes.items()}
    reading = Reading(expression, with_missing_values(data.obs), annotation)
    if name == "X":
        reading.scale = stored_scale(data, expression)
    return reading


def _pick_matrix(data: Any, values: str | None) -> tuple[str, Any, pd.DataFrame]:
    """Return a matrix's name, the matrix and the table of its genes. ``.raw`` has its own genes."""
    matrices = {name: (matrix, data.var) for name, matrix in matrices_of(data).items()}
    if data.raw is not None:
        name = ".raw" if "raw" in matrices or values == ".raw" else "raw"
        matrices[name] = (data.raw.X, data.raw.var)

    if not matrices:
        raise ValueError("It holds no expression values: no X, no layers and no raw.")
    if values is None and ("X" in matrices or len(matrices) == 1):
        values = next(iter(matrices))
    if values not in matrices:
        raise ValueError(f"Pick one of its matrices with values= (--values): {first_few(matrices, 20)}.")
    return values, *matrices[values]


LAYOUTS = [Layout("h5ad", lambda source: source.ends_with(".h5ad"), read_h5ad)]
