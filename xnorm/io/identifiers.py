"""Recognize, clean and map gene and sample ids."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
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
TCGA_PATIENT_LENGTH = 12
TCGA_SHORTER_LENGTHS = (16, 15, TCGA_PATIENT_LENGTH)  # the barcodes of a vial, a sample and a patient

# Headers of id columns, in their `plain` form.
GENE_HEADER = re.compile(
    r"(hugo|hgnc|gene|entrez|ensembl|probe(set)?|mirna|feature|transcript)(gene)?(id|symbol|name)?s?|symbol|idref"
)
SAMPLE_HEADER = re.compile(r"samples?([-.]?(id|name|barcode|no\.?|nr\.?|number|#))?")
PERSON = "patient|subject|donor|participant|individual|animal|mouse|case"
PATIENT_HEADER = re.compile(rf"patient|({PERSON})[-.]?(id|name|no\.?|nr\.?|number|#)")
# What R, readr, data.table, pandas, SAS and people call a column of row numbers.
ROW_NUMBER_HEADER = re.compile(
    r"|x(\.?\d)?|\.\.\.\d|v1|rn|column1|unnamed[:.]*\d(\.\d)?|index|idx|level0|obs|#|n[or]?\.?|s\.?no\.?"
    r"|row\.?(names?|id|no\.?|num(ber)?)?"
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


def is_id_header(header: str) -> bool:
    """Tell whether a `plain` header says that its column holds the ids of genes, samples or patients."""
    patterns = (GENE_HEADER, SAMPLE_HEADER, PATIENT_HEADER)
    return header in ("id", "barcode") or any(pattern.fullmatch(header) for pattern in patterns)


def are_row_numbers(header: str, cells: Iterable[str]) -> bool:
    """Tell whether a column may be row numbers, which sorting and filtering leave in any order."""
    return ROW_NUMBER_HEADER.fullmatch(header) is not None and all(re.fullmatch(r"0|[1-9]\d*|", cell) for cell in cells)


def is_patient_of(patient: str, sample: str) -> bool:
    """Tell whether, of two ids that match, the first is only the patient's part of a TCGA barcode."""
    return len(patient) == TCGA_PATIENT_LENGTH < len(sample) and sample.upper().startswith("TCGA")


class SampleMatcher:
    """Look a matrix's sample ids up in lists of ids.

    Exact ids match first, then ids that differ only in letter case or in what R does to names, provided
    that no other id on either side could be meant. A TCGA barcode also matches its shorter forms.

    Examples
    --------
    >>> SampleMatcher(["CD4+", "CD4-", "X7.b"]).find_in(["7-B", "CD4+"]).tolist()
    [1, -1, 0]
    """

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids = ids
        self.by_case = _by_unique_key(ids, str.casefold)
        self.by_r_name = _by_unique_key(ids, _r_name)
        self.barcodes = {name: _r_name(name) for name in ids if name[:5].upper() in ("TCGA-", "TCGA.")}

    def find_in(self, listed: Sequence[str]) -> np.ndarray:
        """Return the first position in ``listed`` of each sample id, or -1."""
        positions: dict[str, int] = {}
        for position, name in enumerate(listed):
            if name:
                positions.setdefault(name, position)

        # Each step overrules the looser ones before it.
        found = {}
        listed_by_r_name = _by_unique_key(positions, _r_name)
        for name, key in self.barcodes.items():
            shorter = [key[:size] for size in TCGA_SHORTER_LENGTHS if key[:size] in listed_by_r_name]
            if shorter:
                found[name] = positions[listed_by_r_name[shorter[0]]]
        for key in self.by_r_name.keys() & listed_by_r_name.keys():
            name = self.by_r_name[key]
            other = listed_by_r_name[key]
            # R turns both CD4+ and CD4- into "CD4.", but neither into the other.
            if re.fullmatch(r"[\w.]+", name) or re.fullmatch(r"[\w.]+", other):
                found[name] = positions[other]
        for key, other in _by_unique_key(positions, str.casefold).items():
            if key in self.by_case:
                found[self.by_case[key]] = positions[other]
        found.update(positions)
        return np.array([found.get(name, -1) for name in self.ids], dtype=int)


def match_samples(ids: Sequence[str], listed: Sequence[str]) -> np.ndarray:
    """Return the position in ``listed`` of each sample id, or -1, by the rules of `SampleMatcher`."""
    return SampleMatcher(ids).find_in(listed)


def _r_name(name: str) -> str:
    """Reduce an id to what survives R's make.names, which writes dots for punctuation and X before a digit."""
    return re.sub(r"^x(?=\d)", "", re.sub(r"\W", ".", name.casefold()))


def _by_unique_key(names: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    """Index names by a looser form of them, leaving out those that share it."""
    keys = {name: key(name) for name in names}
    counts = Counter(keys.values())
    return {loose: name for name, loose in keys.items() if counts[loose] == 1}


def without_version(ids: pd.Series) -> pd.Series:
    """Strip the version, and the suffix of the Y chromosome's copy, from Ensembl ids."""
    return ids.str.replace(r"^(ENS[A-Z]*\d+)\.\d+(_\d+)?(_PAR_Y)?$", r"\1", regex=True)


def tidy_genes(
    X: pd.DataFrame, mapping: pd.Series | None, notes: list[str], *, scale: str = "", human_symbols: bool = False
) -> pd.DataFrame:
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
    if len(names) < len(ids):
        X = X.iloc[:, names.index]
    X = X.copy(deep=False)  # under pandas 2, set_axis would copy the values
    X.columns = pd.Index(names, dtype=str)
    return X
