"""Recognize human gene ids of any kind, through the bundled HGNC table (Seal et al., 2023).

The table holds only ids that name exactly one gene. data/build_hgnc.py leaves out the others,
and never lets an approved symbol stand for another gene.
"""

import re
from collections.abc import Hashable, Iterable
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from xnorm.paths import DATA

ENSEMBL_ID = re.compile(r"(ENS[A-Z]*G\d{6,})(?:\.\d+(?:_\d+)?)?")  # of any species, with or without a version
# A symbol and a stable id in one: ENSG...|TP53, ENSG..._TP53, TP53|ENSG..., TP53|7157 and TP53 (7157).
COMPOUND_IDS = (
    re.compile(r"(?P<stable>ENS[A-Z]*G\d{6,})(?:\.\d+)?[|_: ](?!PAR_Y)(?P<symbol>[^|\s]+)"),
    re.compile(r"(?P<symbol>[^|\s]+?)(?:[|_:]| ?\()(?P<stable>ENS[A-Z]*G\d{6,})(?:\.\d+)?\)?"),
    re.compile(r"(?P<symbol>[^|\s]+?)(?:\|| ?\(|\.\.)(?P<stable>\d+)[).]?"),  # R writes TP53..7157.
)
PROBE_ID = re.compile(r"\S+_[as]t|ILMN_\d+|A_\d+_P\d+|AFFX-\S+|TC[\dXY]{8}\S*")
MOUSE_CASE = re.compile(r"[A-Z][a-z][a-z\d.-]*")

# A list of numbers may be Entrez ids, or row or probe numbers, many of which are some gene's Entrez id by chance.
FEWEST_TELLING_NUMBERS = 10
DENSEST_ENTREZ_LIST = 0.9  # row numbers fill their range, whereas Entrez ids skip other species' genes
LARGEST_CLASSIC_ENTREZ_ID = 30_000  # below this, nearly all the human ids in use have an approved symbol
LOWEST_KNOWN_SHARE = 0.85

# What a spreadsheet may have read as each month: SEPT2 and SEP15 become 2-Sep and 15-Sep.
MONTH_PREFIXES = {
    2: ("FEB",),
    3: ("MARCH", "MARC", "MAR"),
    4: ("APR",),
    9: ("SEPT", "SEP"),
    10: ("OCT",),
    11: ("NOV",),
    12: ("DEC",),
}


class Route(IntEnum):
    """How an id was recognized, from the surest way to the least sure."""

    EXACT = 0
    SYMBOL = 1
    ENSEMBL = 2
    ENTREZ = 3
    PREVIOUS = 4
    ALIAS = 5

    @property
    def words(self) -> str:
        """The route as it is named in messages."""
        return ("the same id", "symbol", "Ensembl id", "Entrez id", "previous symbol", "alias")[self]


class GeneId(NamedTuple):
    """What an id stands for. A gene that HGNC does not list may still be known by an Ensembl id or a name."""

    symbol: str | None = None  # approved
    route: Route = Route.EXACT
    ensembl: str | None = None
    name: str | None = None


UNKNOWN = GeneId()
HGNC_COLUMNS = {Route.ENSEMBL: "ensembl", Route.ENTREZ: "entrez", Route.PREVIOUS: "previous", Route.ALIAS: "aliases"}


def gene_symbols(ids: Iterable[Hashable], ignore_case: bool = False) -> pd.Series:
    """Give each gene id its current HGNC symbol.

    Parameters
    ----------
    ids : list of gene ids
        Current or previous symbols, aliases, Entrez ids, Ensembl ids with or without a version, or
        compounds such as ``ENSG00000141510|TP53``, ``TP53|7157`` and ``TP53 (7157)``. A list of numbers
        that looks like row or probe numbers is not read as Entrez ids.
    ignore_case : bool
        Also read symbols in mouse or rat case, such as ``Esr1``, as the human genes of that spelling.

    Returns
    -------
    Series
        Indexed by ``ids``. An unknown id, or one that could mean several genes, gets a missing value.

    Examples
    --------
    >>> gene_symbols(["KNTC2", "7157", "ENSG00000091831.24", "HER2", "Esr1"]).fillna("?").tolist()
    ['NDC80', 'TP53', 'ESR1', 'ERBB2', '?']
    """
    index = pd.Index([ids] if isinstance(ids, str) else list(ids))
    symbols = [gene.symbol for gene in identify(index, ignore_case)]
    return pd.Series(symbols, index=index, name="symbol", dtype=object)


def are_mouse_case(ids: Iterable[Hashable]) -> bool:
    """Tell whether most ids are written like Esr1 or esr1, and many would be human symbols in capitals."""
    names = [str(name) for name in ids]
    other_case = [name.upper() for name in names if MOUSE_CASE.fullmatch(name) or name.islower()]
    if len(other_case) <= len(names) / 2:
        return False
    approved = ids_of_kind(Route.SYMBOL)
    return sum(name in approved for name in other_case) > len(other_case) / 4


def are_probes(ids: Iterable[Hashable]) -> bool:
    """Tell whether most ids name the probes of an Affymetrix, Illumina or Agilent array."""
    names = [str(name) for name in ids]
    return sum(PROBE_ID.fullmatch(name) is not None for name in names) > len(names) / 2


def gene_of_date(month: int, number: int) -> str | None:
    """Return the one gene whose symbol a spreadsheet turns into this month and number, or None if not just one does.

    Examples
    --------
    >>> gene_of_date(9, 2), gene_of_date(3, 5), gene_of_date(3, 1)  # 1-Mar is MARCH1 or MARC1
    ('SEPTIN2', 'MARCHF5', None)
    """
    spellings = [f"{prefix}{number}" for prefix in MONTH_PREFIXES.get(month, ())]
    candidates = [gene for gene in map(_identify_symbol, spellings) if gene.symbol]
    official = [gene for gene in candidates if gene.route != Route.ALIAS]
    symbols = {gene.symbol for gene in official or candidates}
    return symbols.pop() if len(symbols) == 1 else None


def identify(ids: Iterable[Hashable], ignore_case: bool = False) -> list[GeneId]:
    """Identify a dataset's gene ids. They are judged together, since one alone may not show its kind."""
    names = [_as_name(gene) for gene in ids]
    if ignore_case:
        names = [name.upper() for name in names]
    elif are_mouse_case(names[:: len(names) // 500 + 1]):
        return [UNKNOWN] * len(names)  # a few of them would pass for human aliases
    numbers_are_entrez = _are_entrez_ids([int(name) for name in names if name.isdecimal()])

    approved = ids_of_kind(Route.SYMBOL)
    genes = []
    for name in names:
        if name in approved:
            genes.append(GeneId(name, Route.SYMBOL, None, name))
        elif not name.isdecimal():
            genes.append(_identify_text(name))
        else:
            genes.append(_identify_stable_id(name) if numbers_are_entrez else UNKNOWN)
    return genes


def _as_name(gene: Hashable) -> str:
    """Write an id as text. A missing value in a column of Entrez ids turns 7157 into 7157.0."""
    if isinstance(gene, float) and gene.is_integer():
        return str(int(gene))
    return str(gene).strip()


def _are_entrez_ids(numbers: list[int]) -> bool:
    distinct = set(numbers)
    if 0 in distinct and 1 in distinct:  # the column numbers of a plain array
        return False
    if len(distinct) < FEWEST_TELLING_NUMBERS:
        return True
    if len(distinct) > DENSEST_ENTREZ_LIST * (max(distinct) - min(distinct) + 1):
        return False
    classic = [str(number) for number in distinct if number <= LARGEST_CLASSIC_ENTREZ_ID]
    if len(classic) < FEWEST_TELLING_NUMBERS:
        return True
    entrez = ids_of_kind(Route.ENTREZ)
    return sum(number in entrez for number in classic) >= LOWEST_KNOWN_SHARE * len(classic)


def _identify_text(name: str) -> GeneId:
    """Identify an id that is neither an approved symbol nor a number."""
    ensembl = ENSEMBL_ID.fullmatch(name)
    if ensembl:
        return _identify_stable_id(ensembl[1])
    for pattern in COMPOUND_IDS:
        parts = pattern.fullmatch(name)
        if parts:
            return _identify_compound(parts["stable"], parts["symbol"])
    return _identify_symbol(name)


def _identify_stable_id(stable_id: str) -> GeneId:
    if stable_id.isdecimal():
        return GeneId(ids_of_kind(Route.ENTREZ).get(stable_id), Route.ENTREZ)
    return GeneId(ids_of_kind(Route.ENSEMBL).get(stable_id), Route.ENSEMBL, stable_id)


def _identify_symbol(name: str) -> GeneId:
    # R and some curators write HLA-A as HLA.A or HLA_A, and C1orf43 is often put in capitals.
    restored = name.replace(".", "-").replace("_", "-").replace("ORF", "orf")
    for spelling in dict.fromkeys([name, restored]):
        for route in (Route.SYMBOL, Route.PREVIOUS, Route.ALIAS):
            symbol = ids_of_kind(route).get(spelling)
            if symbol:
                return GeneId(symbol, route, name=name)
    return GeneId(route=Route.SYMBOL, name=name)


def _identify_compound(stable_id: str, name: str) -> GeneId:
    """Go by the stable id, since symbols change. Two parts that plainly name different genes are ambiguous."""
    by_id = _identify_stable_id(stable_id)
    if by_id.symbol is not None:
        if name != by_id.symbol and name in ids_of_kind(Route.SYMBOL):
            return UNKNOWN
        return GeneId(by_id.symbol, by_id.route, by_id.ensembl, name)
    is_other_species = by_id.ensembl is not None and not stable_id.startswith("ENSG0")
    if is_other_species or not name.isupper():
        return GeneId(None, by_id.route, by_id.ensembl, name)
    by_name = _identify_symbol(name)
    return GeneId(by_name.symbol, max(by_name.route, by_id.route), by_id.ensembl, name)


@cache
def ids_of_kind(route: Route) -> dict[str, str]:
    """Return the approved symbol of every id of one kind. Each kind is unpacked only when it is first needed."""
    symbols = _approved_symbols()
    if route == Route.SYMBOL:
        return dict(zip(symbols, symbols))
    lists = pyarrow.compute.split_pattern(_hgnc_table()[HGNC_COLUMNS[route]], "|")
    ids = pyarrow.compute.list_flatten(lists).to_numpy()
    rows = pyarrow.compute.list_parent_indices(lists).to_numpy()
    return dict(zip(ids.tolist(), symbols[rows].tolist()))


@cache
def _approved_symbols() -> np.ndarray:
    return _hgnc_table()["symbol"].to_numpy()


@cache
def _hgnc_table() -> pa.Table:
    tabs = pyarrow.csv.ParseOptions(delimiter="\t")
    as_text = pyarrow.csv.ConvertOptions(
        column_types={"entrez": pa.string()}, null_values=[""], strings_can_be_null=True
    )
    return pyarrow.csv.read_csv(DATA / "hgnc.tsv.gz", parse_options=tabs, convert_options=as_text)
