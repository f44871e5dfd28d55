"""Recognize, clean and map gene and sample ids."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from xnorm.matrix import first_few
from xnorm.paths import DATA

GENE_ID = re.compile(
    r"ENS[A-Z]*[GT]\d{6}|\S+_at$|ILMN_\d|A_\d+_P\d|[a-z]{3}[-_](mir|let)|MIMAT\d|[NX][MR]_\d|gene.?\d", re.I
)
SAMPLE_ID = re.compile(
    r"(TCGA|GTEX|TARGET)[-._]|GSM\d|[SED]R[RSX]\d{4}|(sample|patient)\W?_?\d|.*\.(bam|cel)(\.gz)?$", re.I
)
MONTH = "(jan|feb|m[aä]r|mrz|apr|may|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
DATE = rf"(?i)\d\d?[-. ]+{MONTH}([-. ]\d+)?|{MONTH}[- ]\d\d?|\d{{4}}-\d\d-\d\d( 00:00:00)?|\d\d?[./]\d\d?[./]\d{{2,4}}"


@cache
def _symbols() -> frozenset[str]:
    """Return common human symbols, less the short ones such as C2 that could name a sample."""
    return frozenset(name for name in (DATA / "gene_symbols.txt").read_text(encoding="utf-8").split() if len(name) > 2)


def gene_likeness(ids: Sequence[str]) -> float:
    """Return the share of ids that look like genes, less the share that look like samples."""
    ids = ids[:: max(1, len(ids) // 500)]
    genes = sum(bool(GENE_ID.match(name)) or name.upper().partition("|")[0] in _symbols() for name in ids)
    return (genes - sum(bool(SAMPLE_ID.match(name)) for name in ids)) / max(len(ids), 1)


def restore_barcodes(ids: Sequence[str]) -> pd.Index:
    """Undo R's dots in TCGA and GTEx barcodes."""
    return pd.Index(
        [name.replace(".", "-") if name.startswith(("TCGA.", "GTEX.")) else name for name in ids], dtype=str
    )


def match_samples(ids: Sequence[str], listed: Sequence[str]) -> np.ndarray:
    """Return the position in ``listed`` of each sample id, or -1.

    Exact ids match first, then ids that differ only in letter case or in what R does to names.
    A TCGA barcode also matches its sample's or its patient's shorter one.
    """

    def loose(name: str) -> str:
        return re.sub(r"^x(?=\d)", "", re.sub(r"\W", ".", name.casefold()))

    exact = {name: i for i, name in enumerate(listed)}
    keys = pd.Series(range(len(listed)), [loose(name) for name in listed])
    near = keys[~keys.index.duplicated(keep=False)].to_dict()

    def find(name: str) -> int:
        key = loose(name)
        shorter = [key[:size] for size in (16, 15, 12)] if key.startswith("tcga.") else []
        return exact.get(name, next((near[k] for k in (key, *shorter) if k in near), -1))

    return np.array([find(name) for name in ids], dtype=int)


def without_version(ids: pd.Series) -> pd.Series:
    """Strip the version, and the suffix of the Y chromosome's copy, from Ensembl ids."""
    return ids.str.replace(r"^(ENS[A-Z]*\d+)\.\d+(_\d+)?(_PAR_Y)?$", r"\1", regex=True)


def tidy_genes(X: pd.DataFrame, mapping: pd.Series | None, notes: list[str]) -> pd.DataFrame:
    """Leave one column for each usable gene id, and add to ``notes`` what was dropped.

    Of a gene's repeated rows, the one with the highest mean is kept.
    """
    ids = without_version(pd.Series(X.columns, dtype=str).fillna(""))
    reasons = {"with a blank id": ids == "", "whose id a spreadsheet turned into a date": ids.str.fullmatch(DATE)}
    reasons["of totals"] = ids.str.fullmatch(
        r"__\w+|(?i:(grand )?total|sum)|N_(unmapped|multimapping|noFeature|ambiguous)"
    )
    names = ids
    if mapping is not None:
        names = ids.map(mapping)
        if names.isna().all():
            raise ValueError(
                f"The gene map covers none of the ids. They read {first_few(ids, 3)}; "
                f"its own read {first_few(mapping.index, 3)}."
            )
        reasons["that map to no gene or to several"] = names.isna() & ~np.any(list(reasons.values()), axis=0)
    for reason, dropped in reasons.items():
        if dropped.any():
            notes.append(
                f"dropped {dropped.sum():,} row(s) {reason}"
                + (f": {first_few(ids[dropped])}" if any(ids[dropped]) else "")
            )
    names = names[~np.any(list(reasons.values()), axis=0)]
    repeated = names[names.duplicated(keep=False)]
    if len(repeated):
        means = X.iloc[:, repeated.index].mean().fillna(-np.inf).set_axis(repeated.index)
        names = names.drop(repeated.index.difference(means.groupby(repeated).idxmax()))
        notes.append(
            f"collapsed {len(repeated):,} rows into {repeated.nunique():,} repeated gene(s), keeping the row with "
            f"the highest mean: {first_few(repeated.unique())}"
        )
    X = X if len(names) == len(ids) else X.iloc[:, names.index]
    return X.set_axis(pd.Index(names, dtype=str), axis=1)
