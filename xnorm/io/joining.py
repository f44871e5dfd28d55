"""Find the column of a sample table that holds the matrix's sample ids, and join on it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

from xnorm.io.identifiers import PATIENT_HEADER, PERSON, SAMPLE_HEADER, are_row_numbers, is_id_header
from xnorm.io.sample_ids import SampleMatcher, is_patient_of, match_samples
from xnorm.labels import as_text, canonical_name, is_placeholder
from xnorm.matrix import first_few, refuse_repeats

INDEX_HEADER = "row label"  # the header given to a DataFrame's unnamed index of text
ID_HEADER = re.compile(r".*(id|barcode|accession)|name|array|specimen|library|run|rowlabel|row\.?names?|")
NEARLY_DISTINCT = 0.9  # a column of ids may hold a few repeats by mistake
SPARSE = 10  # numbers that run to over ten times the table's length are codes, if they name most samples
REMEDY = "Give the column that holds the matrix's ids the header sample_id"


class Kind(IntEnum):
    """What a column is, going by its header. Of two columns that fit equally well, the later kind is joined on."""

    ROW_NUMBERS = 0
    OTHER = 1
    PATIENT_ID = 2
    ID = 3
    SAMPLE_ID = 4


@dataclass(eq=False)
class Candidate:
    """A column that may hold the sample ids, and the join that it would give."""

    position: int
    header: str
    kind: Kind
    cells: pd.Series  # as text, "" where empty
    rows: np.ndarray  # each sample's first row in the table, or -1
    repeated: np.ndarray  # whether the column has that sample's id more than once
    is_first: bool  # only row numbers come before it

    def __str__(self) -> str:
        if self.header:
            return f"column {self.header!r}"
        return "row names"

    @property
    def n_named(self) -> int:
        """The number of samples that it names."""
        return int((self.rows >= 0).sum())

    @property
    def names_most(self) -> bool:
        """Whether it names more than half of the samples."""
        return 2 * self.n_named > len(self.rows)

    @property
    def is_unexplained_number(self) -> bool:
        """Whether it holds numbers under a header that does not call them ids, as an age or a run order would."""
        return self.kind == Kind.OTHER and _are_numbers(self.cells)

    @property
    def is_usable(self) -> bool:
        """Whether it names samples, and gives a reason to believe that this is no coincidence."""
        if self.kind == Kind.ROW_NUMBERS or self.n_named == 0:
            return False
        if self.is_unexplained_number:
            return self.is_first
        # Numbers under a header such as batch_id repeat, and name a few samples by chance.
        is_code = _are_numbers(self.cells) and not _nearly_distinct(self.cells)
        named_as_id = is_id_header(canonical_name(self.header)) or self.kind == Kind.PATIENT_ID
        return self.names_most or not is_code or named_as_id


def index_as_column(table: pd.DataFrame) -> pd.DataFrame:
    """Move a DataFrame's index into its columns, where a saved file would have it."""
    headers = []
    for level, name in enumerate(table.index.names):
        if name is not None:
            headers.append(name)
        elif pd.api.types.is_numeric_dtype(table.index.get_level_values(level)):
            headers.append("")
        else:
            headers.append(INDEX_HEADER)
    return table.reset_index(names=headers, allow_duplicates=True)


def share_named(table: pd.DataFrame, ids: Sequence[str], by_row_numbers: bool = False) -> float:
    """Return the largest share of ``ids`` that one id column of a sample table names, or that its row numbers do."""
    candidates = _candidates(table, ids)
    if by_row_numbers:
        counts = [column.n_named for column in candidates if column.kind == Kind.ROW_NUMBERS]
    else:
        counts = [column.n_named for column in candidates if column.is_usable]
    return max(counts, default=0) / len(ids)


def join_samples(ids: pd.Index, table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Line a sample table up with a matrix's samples, in the table's spelling of their ids.

    Parameters
    ----------
    ids : Index
        The matrix's sample ids.
    table : DataFrame
        One of its columns holds the ids. docs/formats.md says how that column is chosen.
    notes : list of str
        Gains a line if the table lacks some samples, or if other columns name samples too.

    Returns
    -------
    DataFrame
        One row for each of ``ids``, empty for a sample that the table lacks.
    """
    if table.empty:
        raise ValueError("The sample table has no rows.")
    table = table.reset_index(drop=True)
    candidates = _candidates(table, ids.tolist())
    chosen = _choose(candidates, ids)

    # Rows for samples outside the matrix may repeat, since they are not used.
    listed = chosen.cells
    is_used = listed.isin(listed.iloc[chosen.rows[chosen.rows >= 0]])
    refuse_repeats(pd.Index(listed[is_used]), "sample", "Keep one row for each in the sample table.")

    passed_over = [str(column) for column in candidates if column.names_most and _disagree(chosen, column)]
    if passed_over:
        notes.append(f"joined the sample table on its {chosen}, not its {' or '.join(passed_over)}")
    absent = ids[chosen.rows < 0]
    if len(absent):
        notes.append(f"{len(absent):,} sample(s) are not in the sample table: {first_few(absent)}")

    joined = _other_columns(table, chosen).reindex(chosen.rows)
    joined.index = _respelt(ids, chosen)
    return joined


def _candidates(table: pd.DataFrame, ids: Sequence[str]) -> list[Candidate]:
    """Match the samples against each column that could hold ids."""
    matcher = SampleMatcher(ids)
    candidates = []
    is_first = True
    for position, (name, column) in enumerate(table.items()):
        cells = _id_text(column, ids)
        kind = _kind(canonical_name(name), cells)
        if kind != Kind.OTHER or _nearly_distinct(cells) or (is_first and not _are_numbers(cells)):
            rows = matcher.find_in(cells.tolist())
            repeated = (rows >= 0) & np.isin(rows, np.flatnonzero(cells.duplicated(keep=False)))
            candidates.append(Candidate(position, str(name), kind, cells, rows, repeated, is_first))
        is_first = is_first and kind == Kind.ROW_NUMBERS
    return candidates


def _id_text(column: pd.Series, ids: Sequence[str]) -> pd.Series:
    """Return a column as text, with "" for missing values and placeholders."""
    cells = as_text(column.astype(object)).fillna("").reset_index(drop=True)
    # Otherwise one "Unknown" would hide that a column holds numbers. A sample may still be called NA.
    placeholders = {cell for cell in cells.unique() if is_placeholder(cell)}.difference(ids)
    cells = cells.mask(cells.isin(placeholders), "")
    # One missing value makes pandas write the id 3 as 3.0.
    if all(re.fullmatch(r"(\d+\.0)?", cell) for cell in cells) and not cells.isin(ids).any():
        return cells.str.removesuffix(".0")
    return cells


def _kind(header: str, cells: pd.Series) -> Kind:
    if are_row_numbers(header, cells.tolist()):
        return Kind.ROW_NUMBERS
    if SAMPLE_HEADER.fullmatch(header):
        return Kind.SAMPLE_ID
    if PATIENT_HEADER.fullmatch(header) or re.fullmatch(PERSON, header):
        return Kind.PATIENT_ID
    if ID_HEADER.fullmatch(header):
        return Kind.ID
    return Kind.OTHER


def _are_numbers(cells: pd.Series) -> bool:
    return all(re.fullmatch(r"[-\d.]*", cell) for cell in cells)


def _nearly_distinct(cells: pd.Series) -> bool:
    filled = cells[cells != ""]
    return filled.nunique() >= NEARLY_DISTINCT * len(filled)


def _choose(candidates: list[Candidate], ids: pd.Index) -> Candidate:
    """Take the column that names the most samples, unless another has as good a claim to a different join."""
    usable = [column for column in candidates if column.is_usable]
    row_numbers = [column for column in candidates if column.kind == Kind.ROW_NUMBERS and column.n_named]
    if not usable and not row_numbers:
        id_columns = [column for column in candidates if column.kind != Kind.ROW_NUMBERS]
        cause = "it has no column of ids"
        if id_columns:
            likeliest = max(id_columns, key=lambda column: column.kind)
            cause = f"its {likeliest} reads {first_few(likeliest.cells, 3)}"
        raise ValueError(
            f"The sample table names none of the samples. They read {first_few(ids, 3)}; {cause}. {REMEDY}."
        )

    chosen = max(usable or row_numbers, key=lambda column: _fit(column, ids))
    for rival in candidates:
        if rival is not chosen and _is_contested(chosen, rival):
            raise _ambiguous(chosen, rival)
    if chosen.kind == Kind.ROW_NUMBERS or chosen.is_unexplained_number:
        _check_bare_numbers(chosen, candidates, ids)
    return chosen


def _fit(column: Candidate, ids: pd.Index) -> tuple[float, bool, Kind]:
    """Rank a column. Naming only a TCGA sample's patient counts half, since that row may describe another sample."""
    listed = column.cells.to_numpy()
    n_by_patient = sum(is_patient_of(listed[row], name) for name, row in zip(ids, column.rows) if row >= 0)
    return column.n_named - n_by_patient / 2, not column.repeated.any(), column.kind


def _disagree(first: Candidate, second: Candidate) -> bool:
    """Tell whether two columns give one sample different rows, or one row to different samples."""
    differs = (first.rows != second.rows) & ~first.repeated & ~second.repeated
    in_first = differs & (first.rows >= 0)
    in_second = differs & (second.rows >= 0)
    return bool((in_first & in_second).any() or np.isin(first.rows[in_first], second.rows[in_second]).any())


def _is_contested(chosen: Candidate, rival: Candidate) -> bool:
    """Tell whether ``rival`` may be the true id column, and would give another join."""
    if rival.kind == Kind.ROW_NUMBERS and chosen.kind > Kind.OTHER:
        # Row numbers lose to an id column, unless that fits so badly that they may be the ids after all.
        if chosen.kind == Kind.SAMPLE_ID or rival.n_named == 0:
            return False
        return bool(chosen.repeated.any()) or (not chosen.names_most and rival.n_named > chosen.n_named)

    if rival.n_named == 0 or not _disagree(chosen, rival):
        return False
    if rival.kind == Kind.SAMPLE_ID:
        return True
    if rival.kind == Kind.OTHER and 2 * rival.n_named <= chosen.n_named:
        return False  # a few matches by chance, or a column such as replicate_of
    if not _nearly_distinct(rival.cells) and rival.n_named < chosen.n_named:
        return False  # it groups the samples, as a batch or a patient does
    if chosen.kind == Kind.SAMPLE_ID:
        return rival.kind == Kind.ID and not _counts_rows(rival.cells)
    if chosen.kind > Kind.OTHER and rival.is_unexplained_number:
        return rival.is_first
    return True


def _counts_rows(cells: pd.Series) -> bool:
    """Tell whether a column reads 0, 1, 2... or 1, 2, 3..."""
    numbers = [str(number) for number in range(len(cells) + 1)]
    return cells.tolist() in (numbers[:-1], numbers[1:])


def _check_bare_numbers(chosen: Candidate, candidates: list[Candidate], ids: pd.Index) -> None:
    """Refuse to join on numbers that no header calls ids, where they may match the samples by chance."""
    numbers = pd.to_numeric(chosen.cells, errors="coerce")
    if numbers.max() > SPARSE * len(numbers) and chosen.names_most:
        return

    for column in candidates:
        if column.kind == Kind.SAMPLE_ID or (column.kind > Kind.OTHER and _spells_another_join(column, chosen, ids)):
            raise ValueError(
                f"The samples read {first_few(ids, 3)}, but the sample table's {column} reads "
                f"{first_few(column.cells, 3)}. The numbers in its {chosen} may only count its rows. "
                f"{REMEDY}, and spell them as the matrix does."
            )

    # pandas counts from 0, so its row numbers name all but one of the samples 1 to n, each wrongly.
    starts_early = numbers.min() == 0 and numbers.idxmin() not in chosen.rows
    overlaps_partly = chosen.n_named < min(len(ids), len(numbers))
    if chosen.kind == Kind.ROW_NUMBERS and (starts_early or overlaps_partly):
        raise ValueError(
            f"The sample table has no column of ids. The numbers in its {chosen} name {chosen.n_named:,} of the "
            f"{len(ids):,} samples, but may only count its rows. {REMEDY}."
        )


def _spells_another_join(column: Candidate, chosen: Candidate, ids: pd.Index) -> bool:
    """Tell whether ids such as P3 or 003, if taken for sample 3, would name most samples and give another join."""
    numbers = column.cells.str.replace(r"^\D*0*(?=\d+$)", "", regex=True)
    rows = match_samples(ids.tolist(), numbers.tolist())
    is_named = rows >= 0
    return bool(2 * is_named.sum() > len(ids) and (rows != chosen.rows)[is_named].any())


def _ambiguous(chosen: Candidate, rival: Candidate) -> ValueError:
    return ValueError(
        f"The sample table's {chosen} and its {rival} both name samples ({chosen.n_named:,} and {rival.n_named:,} "
        f"of {len(chosen.rows):,}), but give them different rows. {REMEDY}, and remove the other, or rename it "
        "so that it does not read as an id."
    )


def _other_columns(table: pd.DataFrame, chosen: Candidate) -> pd.DataFrame:
    """Drop the id column and unnamed columns. A patient_id stays, since it also ties samples to patients."""
    positions = []
    for position, name in enumerate(table.columns):
        if name != "" and (position != chosen.position or canonical_name(name) == "patientid"):
            positions.append(position)
    rest = table.iloc[:, positions]
    if not rest.columns.is_unique:
        repeated = rest.columns[rest.columns.duplicated()]
        raise ValueError(f"The sample table repeats the column(s) {first_few(repeated)}.")
    return rest


def _respelt(ids: pd.Index, chosen: Candidate) -> pd.Index:
    """Undo what R did to the matrix's ids by taking the table's spelling. TCGA barcodes keep their full length."""
    listed = chosen.cells.to_numpy()
    names = []
    for name, row in zip(ids, chosen.rows):
        if row >= 0 and len(name) - len(listed[row]) in (0, 1) and not name.upper().startswith("TCGA-"):
            names.append(listed[row])
        else:
            names.append(name)
    return pd.Index(names, dtype=str)
