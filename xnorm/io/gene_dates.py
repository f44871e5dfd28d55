"""Recover the gene symbols that a spreadsheet turned into dates, such as 2-Sep for SEPT2.

A date may be read in several ways: 03/09/2024 is SEPT3 or MARCH9, and 2002-09-01 is SEPT1 or, as a month
and a year, SEPT2. A spreadsheet treats a whole column alike, so the way that explains most dates is taken.
"""

import re
from collections import Counter
from datetime import date, timedelta

import pandas as pd

from xnorm.gene_ids import Route, are_mouse_case, gene_of_date, identify
from xnorm.io.identifiers import examined, is_symbol, share_of_symbols
from xnorm.matrix import first_few

# In English, German, French, Spanish, Italian, Portuguese, Dutch, the Nordic languages, Polish, Turkish and Russian.
MONTH_NAMES = {
    1: "jan january januar janv ene gen sty oca янв",
    2: "feb february februar fév févr fev fevr helmi lut şub фев",
    3: "mar march mär märz mrz mars marzo mrt maalis мар",
    4: "apr april avr abr huhti kwi nis апр",
    5: "may mai mag mei maj май",
    6: "jun june juni juin giu cze haz июн",
    7: "jul july juli juil lug июл",
    8: "aug august août ago авг",
    9: "sep sept september septembre septiembre set syys wrz eyl сен сент",
    10: "oct october okt oktober ott out loka paź eki окт",
    11: "nov november marras lis kas ноя",
    12: "dec december dez dezember déc dic des joulu gru ara дек",
}
MONTHS = {name: month for month, names in MONTH_NAMES.items() for name in names.split()}
MONTHS_THAT_ARE_SYMBOLS = ("ago", "mei")  # AGO2 is a date in Spanish, and MEI1 in Dutch
# MARCH1 or MARC1, and so on. OCT1 to OCT4 are POU or SLC22 genes.
DATES_OF_SEVERAL_GENES = {(3, 1), (3, 2), (10, 1), (10, 2), (10, 3), (10, 4)}

_DAY = r"(?P<day>\d\d?)"
_MONTH = r"(?P<month>\d\d?)"
_NAME = rf"(?P<month>{'|'.join(MONTHS)})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = r"(?:[ T]\d\d?:00(?::00(?:\.0+)?)?(?: ?(?:AM|Z|UTC|\+00:00))?)?"
DATE_FORMS = {
    form: re.compile(pattern + _TIME, re.IGNORECASE)
    for form, pattern in {
        "2-Sep": rf"{_DAY}[-./ ]+{_NAME}(?:[-./ ]{_YEAR})?",
        "Sep-02": rf"{_NAME}[-./ ]{_DAY}(?:[-, ]+{_YEAR})?",  # as a day or as a year, the number is the gene's
        "Sep-2002": rf"{_NAME}[-./ ](?P<year>20\d\d)",
        "2024-09-02": rf"(?P<year>\d{{4}})[-./]{_MONTH}[-./]{_DAY}",
        "02/09/2024": rf"{_DAY}[-./]{_MONTH}[-./]{_YEAR}",
        "09/02/2024": rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}",
        "02/09": rf"{_DAY}(?:/|\.(?=\d+\.)){_MONTH}\.?",
        "09/02": rf"{_MONTH}/{_DAY}",
        "9月2日": rf"(?:(?P<year>\d{{4}})[年년] ?)?{_MONTH}[月월] ?{_DAY}[日일]",
    }.items()
}
MAY_BE_DATE = re.compile(r"\d|[^\W\d]{3,10}[-./ ]+\d")  # spares most ids the patterns above
TYPED_SYMBOL = re.compile(r"([A-Z]+|[a-z]+)[-.][1-9]\d?")  # OCT-4 and the worm's set-2 are genes as typed
SERIAL_NUMBER = re.compile(r"(3[6-9]|4\d)\d{3}(\.0+)?")  # the days from SERIAL_ORIGIN to the years 1998 to 2036
SERIAL_ORIGIN = date(1899, 12, 30)

MonthAndNumber = tuple[int, int]


def recover_dates(ids: pd.Series, notes: list[str], keep_repeats: bool = True) -> pd.Series:
    """Replace each date with the one gene that it can stand for, and drop the other dates.

    Parameters
    ----------
    ids : Series of str
    notes : list of str
        Gains a line for the dates that were recovered, and one for those that were dropped.
    keep_repeats : bool
        Whether to recover a gene that is also among ``ids`` under a symbol.

    Returns
    -------
    Series
        What is left of ``ids``, under the same index.
    """
    genes = genes_of_dates(ids.tolist())
    if not genes:
        return ids
    if not keep_repeats:
        present = _current_symbols(ids[~ids.isin(genes)].tolist())
        for text, gene in genes.items():
            if gene is not None and gene.upper() in present:
                genes[text] = None

    recovered = {text: gene for text, gene in genes.items() if gene is not None}
    is_lost = ids.isin(genes.keys() - recovered.keys())
    if recovered:
        changes = first_few(f"{text} as {gene}" for text, gene in recovered.items())
        notes.append(f"recovered {len(recovered):,} id(s) that a spreadsheet turned into a date: {changes}")
    if is_lost.any():
        notes.append(
            f"dropped {is_lost.sum():,} row(s) whose id a spreadsheet turned into a date: {first_few(ids[is_lost])}. "
            "Each could be several genes, none, or one that has a row already"
        )
    return ids[~is_lost].replace(recovered)


def genes_of_dates(ids: list[str]) -> dict[str, str | None]:
    """Find the dates among gene ids, and give each its gene's current symbol, or None if not just one can be meant.

    Examples
    --------
    >>> genes_of_dates(["TP53", "2-Sep", "1-Mar"])
    {'2-Sep': 'SEPTIN2', '1-Mar': None}
    """
    readings = _find_dates(ids)
    distinct_readings = {reading for of_one_date in readings.values() for reading in of_one_date.items()}
    n_explained = Counter(way for way, _ in distinct_readings)

    genes: dict[str, str | None] = {}
    for text, of_one_date in readings.items():
        most = max((n_explained[way] for way in of_one_date), default=0)
        meanings = {meaning for way, meaning in of_one_date.items() if n_explained[way] == most}
        if len(meanings) == 1:
            genes[text] = gene_of_date(*meanings.pop())
        else:
            genes[text] = _symbol_spelt_as_month(text)

    if genes and are_mouse_case(examined([name for name in ids if name not in genes])):
        return {text: gene and gene.capitalize() for text, gene in genes.items()}
    return genes


def _find_dates(ids: list[str]) -> dict[str, dict[str, MonthAndNumber]]:
    """Return each date's month and number, under every way of reading it that could give a gene."""
    candidates = list(dict.fromkeys(filter(MAY_BE_DATE.match, ids)))
    readings: dict[str, dict[str, MonthAndNumber]] = {}
    for text in candidates:
        if text.isdecimal() or text.endswith("_at"):  # a whole array's probes need no closer look
            continue
        for form, pattern in DATE_FORMS.items():
            parts = pattern.fullmatch(text)
            if parts:
                readings.setdefault(text, {}).update(_read_written_date(form, parts.groupdict()))
    if all(TYPED_SYMBOL.fullmatch(text) for text in readings):
        readings = {}

    # Only among symbols is a number out of place. One that gives no gene stays, since it may be an Entrez id.
    serials = list(filter(SERIAL_NUMBER.fullmatch, candidates))
    if serials and _are_mostly_symbols(ids, ignored={*serials, *readings}):
        for text in serials:
            day = SERIAL_ORIGIN + timedelta(days=float(text))
            meanings = _possible_genes("serial", day.month, day.day, day.year)
            if meanings:
                readings[text] = meanings
    return readings


def _are_mostly_symbols(ids: list[str], ignored: set[str]) -> bool:
    return share_of_symbols([name for name in ids if name not in ignored]) >= 0.5


def _read_written_date(form: str, parts: dict[str, str]) -> dict[str, MonthAndNumber]:
    month = MONTHS.get(parts["month"].lower(), 0)
    if parts["month"].isdecimal():
        month = int(parts["month"])
    return _possible_genes(form, month, int(parts.get("day") or 0), int(parts.get("year") or 0))


def _possible_genes(form: str, month: int, day: int, year: int) -> dict[str, MonthAndNumber]:
    """Take the gene's number from the day or, on the first of a month, from the year."""
    meanings = {f"day in {form}": (month, day)}
    if day <= 1:
        meanings[f"year in {form}"] = (month, year % 100)
    return {
        way: meaning for way, meaning in meanings.items() if meaning in DATES_OF_SEVERAL_GENES or gene_of_date(*meaning)
    }


def _symbol_spelt_as_month(text: str) -> str | None:
    """Read 2-ago or ago-02 as AGO2."""
    numbers = re.findall(r"\d+", text)
    for month in MONTHS_THAT_ARE_SYMBOLS:
        symbol = f"{month.upper()}{int(numbers[0])}"
        if month in text.lower() and len(numbers) == 1 and is_symbol(symbol):
            return symbol
    return None


def _current_symbols(ids: list[str]) -> set[str | None]:
    """Return the genes that ids name in any letter case. An alias is too weak a sign that a gene is present."""
    genes = identify(pd.Index(ids), ignore_case=True)
    return {gene.symbol for gene in genes if gene.route != Route.ALIAS}
