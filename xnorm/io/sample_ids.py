"""Match sample ids across letter case, R's renaming and the lengths of TCGA barcodes."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

TCGA_PATIENT_LENGTH = 12
TCGA_SHORTER_LENGTHS = (16, 15, TCGA_PATIENT_LENGTH)  # the barcodes of a vial, a sample and a patient


def restore_barcodes(ids: Iterable[str]) -> pd.Index:
    """Undo R's dots in TCGA and GTEx barcodes."""
    restored = []
    for name in ids:
        if name.startswith(("TCGA.", "GTEX.")):
            name = name.replace(".", "-")
        restored.append(name)
    return pd.Index(restored, dtype=str)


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
