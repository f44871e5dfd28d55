"""Build gene maps, which give each probe, transcript or other id its gene, and look ids up in them."""

import re
from collections.abc import Sequence

import pandas as pd

from xnorm.gene_ids import ENSEMBL_ID, are_probes
from xnorm.genes import match_genes
from xnorm.io.gene_dates import genes_of_dates
from xnorm.io.identifiers import (
    TRANSCRIPT_HEADER,
    are_row_numbers,
    are_transcripts,
    examined,
    is_id_header,
    is_symbol,
    share_of_symbols,
    without_version,
)
from xnorm.labels import canonical_name
from xnorm.matrix import first_few

SYMBOL_COLUMNS = ("genesymbol", "hugosymbol", "hgncsymbol", "symbol", "genename", "externalgenename", "gene")
# What annotations, spreadsheets and pandas write for "no gene". NA is left out, since a gene may be called that.
NO_GENE = r"[-?.]+|#?[Nn]/[Aa]|#NV|#[A-Z]+[!?]|<NA>|NaN|nan|NULL|null|None"
GENE_SEPARATOR = re.compile(r"\s*(?:///|[,;])\s*")
SPARSE = 10  # numbers that run to over ten times a table's length are ids, not row numbers
TRANSCRIPTS = "transcript"  # the name of a map's index, if its header said that the ids are transcripts


def gene_map_in(table: pd.DataFrame) -> pd.Series:
    """Find the ids and their genes in a GPL annotation, a probe map, a tx2gene table or any two-column table.

    Returns
    -------
    Series
        Genes by id. The ids are those of the first column that does not hold the genes, and of any
        column of transcripts. Ids that name no gene or several are left out.
    """
    # The header counts as a row too, since many maps have none.
    columns = [[str(header), *cells.tolist()] for header, cells in table.items()]
    if _starts_with_row_numbers(columns):
        columns = columns[1:]

    gene_column = _find_gene_column(columns)
    if gene_column is None:
        raise ValueError(f"A gene map needs two columns, or one named 'symbol'. It has {first_few(table, 20)}.")
    genes = columns.pop(gene_column)
    id_columns = columns[:1]
    if not are_transcripts(columns[0][1:]):
        id_columns += filter(_holds_transcripts, columns[1:])
    mapping = gene_map([cell for column in id_columns for cell in column], genes * len(id_columns))
    if TRANSCRIPT_HEADER.fullmatch(canonical_name(columns[0][0])):
        return mapping.rename_axis(TRANSCRIPTS)
    return mapping


def _starts_with_row_numbers(columns: list[list[str]]) -> bool:
    """Tell whether R's or pandas' row numbers come before a column of ids."""
    header, *cells = columns[0]
    if len(columns) < 3 or not are_row_numbers(canonical_name(header), cells):
        return False
    next_header = canonical_name(columns[1][0])
    if _holds_transcripts(columns[1]) or are_probes(examined(columns[1])):
        return True
    are_dense = all(int(cell or 0) <= SPARSE * len(cells) for cell in cells)
    return are_dense and is_id_header(next_header) and next_header not in SYMBOL_COLUMNS


def _holds_transcripts(column: list[str]) -> bool:
    return TRANSCRIPT_HEADER.fullmatch(canonical_name(column[0])) is not None or are_transcripts(column[1:])


def _find_gene_column(columns: list[list[str]]) -> int | None:
    """Go by the header, or else take the second of two columns, or the genes beside a column of transcripts."""
    if len(columns) < 2:
        return None
    headers = [canonical_name(column[0]) for column in columns]
    for header in SYMBOL_COLUMNS:
        if header in headers:
            return headers.index(header)

    others = [position for position, column in enumerate(columns) if not _holds_transcripts(column)]
    if len(others) < len(columns):
        symbols = [position for position in others if share_of_symbols(columns[position][1:]) > 0.25]
        gene_ids = [position for position in others if _holds_gene_ids(columns[position])]
        if symbols or gene_ids:
            return (symbols or gene_ids)[0]
    if len(columns) == 2 or (_holds_transcripts(columns[0]) and 1 in others):
        return 1
    return None


def _holds_gene_ids(column: list[str]) -> bool:
    return canonical_name(column[0]) == "geneid" or any(map(ENSEMBL_ID.fullmatch, examined(column)))


def gene_map(ids: Sequence[str] | pd.Index, names: Sequence[str]) -> pd.Series:
    """Pair ids with genes, leaving out those that name no gene or several."""
    genes = without_version(single_genes(pd.Series(list(names), dtype=str).fillna("")))
    pairs = pd.DataFrame({"id": without_version(pd.Series(list(ids), dtype=str)), "gene": genes}).dropna()
    # Here NA is R's missing value, and a comma parts genes whether or not HGNC lists them.
    names_no_gene = pairs.gene.isin(["", "NA"]) | pairs.gene.str.fullmatch(NO_GENE)
    pairs = pairs[~names_no_gene & ~pairs.gene.str.contains(",")]
    return _unambiguous(pairs.set_index("id").gene)


def single_genes(names: pd.Series) -> pd.Series:
    """Leave out the names that list several genes. One that repeats a gene, as ``TP53 /// TP53``, becomes that gene."""
    lists = names[names.str.contains("///|[,;]")]
    if lists.empty:
        return names
    names = names.copy()
    names[lists.index] = [_single_gene(name) for name in lists]
    return names.dropna()


def _single_gene(name: str) -> str | None:
    parts = {part for part in GENE_SEPARATOR.split(name) if part and not re.fullmatch(NO_GENE, part)}
    # Other ids, such as those of metabolites, may hold a comma.
    if "///" not in name and not any(map(is_symbol, parts)):
        return name
    if len(parts) == 1:
        return parts.pop()
    return None


def look_up(ids: pd.Series, mapping: pd.Series, notes: list[str]) -> pd.Series:
    """Return each id's gene in a map, or a missing value.

    Equal ids match first. Then transcripts match whatever their versions, and genes by `match_genes`.
    """
    genes = ids.map(mapping).astype(object)
    if genes.notna().all() or are_probes(examined(ids.tolist())):
        return genes

    if are_transcripts(ids.tolist()):
        by_accession = _unambiguous(mapping.set_axis(_accessions(mapping.index.to_series())))
        return genes.where(genes.notna(), _accessions(ids).map(by_accession))

    dates = genes_of_dates(mapping.index.tolist())
    mapping = _unambiguous(mapping.rename({text: gene for text, gene in dates.items() if gene}))
    match = match_genes(pd.Index(ids.unique()), mapping.index)
    if len(match.renamed):
        pairs = first_few(f"{own} as {listed}" for own, listed in match.renamed.items())
        notes.append(f"found {len(match.renamed):,} gene(s) in the gene map under another id: {pairs}")
    matched = mapping.iloc[match.columns[match.found]].set_axis(match.wanted[match.found])
    return genes.where(genes.notna(), ids.map(matched))


def _accessions(transcripts: pd.Series) -> pd.Series:
    """Reduce transcript ids to their Ensembl or RefSeq accession, without a version or GENCODE's further fields."""
    return transcripts.str.replace(r"^(?:rna-)?(ENS[A-Z]*T\d+|[NX][MR]_\d+)[.|].*$|^rna-", r"\1", regex=True)


def _unambiguous(mapping: pd.Series) -> pd.Series:
    """List each id once, leaving out those that are given several genes."""
    pairs = pd.DataFrame({"id": mapping.index, "gene": mapping.to_numpy()}).drop_duplicates()
    return pairs.drop_duplicates("id", keep=False).set_index("id").gene
