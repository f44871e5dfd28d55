"""Take AnnData objects apart and build them. Only building one imports anndata."""

import sys
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import pandas as pd

from xnorm.labels import as_text
from xnorm.matrix import as_values, first_few
from xnorm.scale import LINEAR_SCALES, scale_of_values

if TYPE_CHECKING:
    from anndata import AnnData

UNS_KEY = "xnorm"  # where a cohort's name and scale are kept in ``uns``


def is_anndata(X: object) -> TypeGuard["AnnData"]:
    """Tell whether ``X`` is an AnnData. It cannot be one unless anndata has been imported."""
    return isinstance(X, getattr(sys.modules.get("anndata"), "AnnData", ()))


def import_anndata() -> Any:
    """Return the anndata module, or say how to get it."""
    try:
        import anndata
    except ImportError:
        raise ValueError("AnnData and h5ad files need anndata. Install xnorm with its h5ad extra.") from None
    return anndata


def matrices_of(data: "AnnData") -> dict[str, Any]:
    """Return ``X`` and the layers by name, without loading them."""
    matrices = {}
    has_x = "X" in data.file if data.isbacked else data.X is not None
    if has_x:
        matrices["X"] = data.X
    for layer in filter(None, data.layers):  # anndata lists X as the layer None
        matrices[layer] = data.layers[layer]
    return matrices


def dense_frame(matrix: Any, samples: pd.Index, genes: pd.Index) -> pd.DataFrame:
    """Return a dense or sparse matrix, in memory or on disk, as a DataFrame. It may share the matrix's memory."""
    if hasattr(matrix, "to_memory"):  # a sparse matrix on disk
        matrix = matrix.to_memory()
    if hasattr(matrix, "toarray"):
        matrix = matrix.toarray()
    return pd.DataFrame(np.asarray(matrix), samples.copy(), genes.copy(), copy=False)


def expression_of(data: "AnnData") -> pd.DataFrame:
    """Return ``X``, or else the only layer, as samples x genes."""
    matrices = matrices_of(data)
    if "X" not in matrices and len(matrices) != 1:
        raise ValueError(
            f"This AnnData has no X, and its layers are: {first_few(matrices, 20) or 'none'}. "
            "To use a layer, pass xnorm.Cohort(adata.to_df(layer), adata.obs)."
        )
    matrix = next(iter(matrices.values()))
    if isinstance(matrix, np.ndarray):
        matrix = np.array(matrix)  # a copy, since pandas cannot see an edit that is made through the AnnData
    expression = dense_frame(matrix, data.obs_names, data.var_names)

    # anndata calls unnamed genes "0", "1", "2"..., which as text would pass for Entrez ids.
    if all(name == str(number) for number, name in enumerate(data.var_names)):
        expression.columns = pd.RangeIndex(data.n_vars)
    return expression


def stored_name(data: "AnnData") -> str:
    """Return the cohort's name that `build_anndata` kept, or an empty string."""
    return str(data.uns.get(UNS_KEY, {}).get("name", ""))


def stored_scale(data: "AnnData", expression: pd.DataFrame) -> str:
    """Return the stated scale that `build_anndata` kept, or an empty string if the scale is to be inferred.

    ``uns`` outlives a change to ``X``, so the scale holds only while the values look as they did then.
    """
    record = data.uns.get(UNS_KEY, {})
    if not record.get("scale_stated"):
        return ""
    if "log1p" in data.uns and record["scale"] in LINEAR_SCALES:  # scanpy has taken logs since
        return ""
    if scale_of_values(as_values(expression.to_numpy())) != record["inferred_scale"]:
        return ""
    return str(record["scale"])


def build_anndata(
    expression: pd.DataFrame, samples: pd.DataFrame, name: str, scale: str, scale_stated: bool
) -> "AnnData":
    """Copy a cohort's parts into an AnnData, in types that an h5ad file can hold."""
    values = expression.to_numpy(copy=True)
    obs = pd.DataFrame(index=_text_index(expression.index))
    for title, column in samples.items():
        obs.insert(obs.shape[1], str(title), _storable(column), allow_duplicates=True)
    var = pd.DataFrame(index=_text_index(expression.columns))

    inferred_scale = scale_of_values(values)
    record = {
        "name": name,
        "scale": scale,
        "scale_stated": scale_stated or scale != inferred_scale,  # a few samples may not show their cohort's scale
        "inferred_scale": inferred_scale,
    }
    return import_anndata().AnnData(values, obs=obs, var=var, uns={UNS_KEY: record})


def _text_index(names: pd.Index) -> pd.Index:
    return pd.Index([str(name) for name in names], dtype=object)


def _storable(column: pd.Series) -> Any:
    """Keep numbers and categories, and make categories of the rest: h5ad has no dates or mixed columns."""
    column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.copy()
    text = as_text(column.astype(object))
    return pd.Categorical(text, categories=_text_index(pd.Index(sorted(text.dropna().unique()))))
