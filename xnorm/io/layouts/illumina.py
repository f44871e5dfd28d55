"""Illumina BeadChip tables, in which each sample's signal stands beside its detection p-value.

GenomeStudio writes S1.AVG_Signal and S1.Detection Pval, and BeadStudio AVG_Signal-S1 and Detection-S1.
GEO's non-normalized tables have S1, then Detection Pval.
"""

import re
from dataclasses import replace

from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.wide import read_sheet
from xnorm.io.source import Source
from xnorm.matrix import first_few

SIGNAL = re.compile(r"(?i)[-._: ]*avg[._ ]?signal[-._: ]*")
DETECTION = re.compile(r"(?i)detection[-._ ]*(p(?![b-uw-z])|score)|(^|[-._ ])detection(\.\d+)?$")
BEAD_STATISTICS = re.compile(
    r"(?i)detection|(min|max)[._ ]signal|bead[._ ]std(err|ev)|nbeads|narrays|array[._ ]stdev|diff[._ ]?(score|pval)"
)


def _is_illumina(source: Source) -> bool:
    if source.is_folder:
        return False
    titles = source.sheet.header[1:]
    if any(SIGNAL.search(title) for title in titles):
        return True
    # One column called "detection" could as well describe the samples of another table.
    n_detections = sum(DETECTION.search(title) is not None for title in titles)
    return n_detections > 1 or any(re.search(r"(?i)detection[-._ ]*p[-._ ]?val", title) for title in titles)


def _read_illumina(source: Source) -> Reading:
    header = source.sheet.header
    dropped = [title for title in header[1:] if BEAD_STATISTICS.search(title)]
    sheet = source.sheet.select([i for i, title in enumerate(header) if i == 0 or not BEAD_STATISTICS.search(title)])

    # Where no column is marked as a signal, the samples are found as in any table.
    signals = [i for i, title in enumerate(sheet.header) if SIGNAL.search(title)]
    for i in signals:
        sheet.header[i] = SIGNAL.sub("", sheet.header[i])
    reading = read_sheet(sheet, replace(source.options, genes_in="rows"), signals or None)
    if dropped:
        examples = first_few(dict.fromkeys(dropped), 3)
        reading.notes.append(
            f"left out {len(dropped):,} column(s) of detection p-values or bead statistics: {examples}"
        )
    return reading


LAYOUTS = [Layout("Illumina", _is_illumina, _read_illumina)]
