"""DepMap's expression files: a row for each cell line, a few columns about it, and genes such as TP53 (7157)."""

import re
from dataclasses import replace

from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.wide import read_sheet
from xnorm.io.source import Source

GENE = re.compile(r".+( ?\(|\.\.)(\d+|ENS[GT][\d.]+|Unknown)[).]")  # R writes TP53..7157.
MODEL_COLUMNS = ("modelid", "depmapid")
DEFAULT_ENTRY_COLUMNS = ("isdefaultentryformodel", "isdefaultentrymodel")


def _position(source: Source, wanted: tuple[str, ...]) -> int | None:
    return next((i for i, name in enumerate(source.column_names) if name in wanted), None)


def _is_depmap(source: Source) -> bool:
    """Older releases, whose only other column is the unnamed first one, are read as any table."""
    return _position(source, MODEL_COLUMNS) is not None and any(map(GENE.fullmatch, source.sheet.header))


def _read_depmap(source: Source) -> Reading:
    sheet = source.sheet
    notes = []

    # A model that was sequenced several times has one row marked as its default.
    default_column = _position(source, DEFAULT_ENTRY_COLUMNS)
    if default_column is not None:
        is_kept = [cell.lower() not in ("no", "false", "0") for cell in sheet.text(default_column)]
        n_others = is_kept.count(False)
        if n_others:
            sheet = replace(sheet, table=sheet.table.filter(is_kept))
            notes.append(f"dropped {n_others:,} row(s) that are not their model's default entry")

    model_column = _position(source, MODEL_COLUMNS) or 0
    sheet = sheet.select([model_column, *(i for i in range(len(sheet.header)) if i != model_column)])
    sheet.header[0] = "sample_id"
    reading = read_sheet(sheet, replace(source.options, genes_in="columns"))
    reading.notes += notes
    return reading


LAYOUTS = [Layout("DepMap", _is_depmap, _read_depmap)]
