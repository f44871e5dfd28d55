"""Turn clinical columns into numbers, however each cohort spells them."""

import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from xnorm.labels import as_text, canonical_name, is_placeholder

ROMAN = {"0": 0, "I": 1, "II": 2, "III": 3, "IV": 4, "1": 1, "2": 2, "3": 3, "4": 4}
UNASSESSED = re.compile(r"x|\[.*\]")  # stage X, and TCGA's remarks in brackets


def _is_unknown(text: object) -> bool:
    """Tell whether a value, after `plain`, is a placeholder."""
    return isinstance(text, str) and (is_placeholder(text) or UNASSESSED.fullmatch(text) is not None)


def stage_number(stage: Any) -> float:
    """Read a tumour stage as 0 to 4. A range gives its middle, and an unknown stage NaN.

    Examples
    --------
    >>> [stage_number(s) for s in ("STAGE IIA", "Stage IIa", "II", 2, "I/II (NOS)", "Stage X")]
    [2.0, 2.0, 2.0, 2.0, 1.5, nan]
    """
    text = "" if pd.isna(stage) else re.sub(r"stage|\(nos\)|\.0$", "", canonical_name(stage))
    if _is_unknown(text):
        return np.nan
    parts = [re.fullmatch(r"(IV|I{1,3}|[0-4])([ABCS]\d?|IS)?", part) for part in re.split("[/-]", text.upper())]
    if not all(parts):
        raise ValueError(
            f"Cannot read {stage!r} as a stage. Write it like 'Stage IIA', 'II' or '2', or leave it empty."
        )
    return float(np.mean([ROMAN[part[1]] for part in parts if part]))


class ClinicalEncoder(TransformerMixin, BaseEstimator):
    """Encode columns of a sample table as standardized numbers, learning only from the training samples.

    ``stage`` is read by `stage_number`, ``tmb`` is logged, and ``sex`` accepts F and M. Other
    text gives one column per value but the first. Gaps get the training median, or for text the
    training share. Pass it to `sweep` as ``covariates``.

    Parameters
    ----------
    columns : list of str
    """

    def __init__(self, columns: Sequence[str] = ("age", "sex", "stage", "tmb")) -> None:
        self.columns = columns

    def fit(self, table: pd.DataFrame, y: Any = None) -> Self:
        """Learn the categories, the values for gaps, and each column's mean and SD."""
        read = self._read(table)
        text = read.select_dtypes(exclude="number")
        self.levels_ = {name: sorted(column.dropna().unique()) for name, column in text.items()}
        numbers = self._numbers(read)
        self.fill_ = numbers.median().where(numbers.columns.isin(read.columns), numbers.mean()).fillna(0)
        filled = numbers.fillna(self.fill_)
        self.mean_, self.sd_ = filled.mean(), filled.std().where(lambda sd: sd > 0, np.inf)
        return self

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        """Encode a sample table. A column that was constant in training becomes 0."""
        return (self._numbers(self._read(table)).fillna(self.fill_) - self.mean_) / self.sd_

    def _read(self, table: pd.DataFrame) -> pd.DataFrame:
        present, read = {canonical_name(name): name for name in table}, {}
        for name in self.columns:
            if canonical_name(name) not in present:
                raise ValueError(f"The sample table has no column {name!r}. It has: {', '.join(map(str, table))}.")
            column = table[present[canonical_name(name)]]
            text = as_text(column.astype(object).map(canonical_name, na_action="ignore"))
            text = text.mask(text.map(_is_unknown).astype(bool))
            numbers = pd.to_numeric(text, errors="coerce")
            if canonical_name(name) == "stage":
                read[name] = column.astype(object).map(stage_number).astype(float)
            elif numbers.notna().any() and (odd := text[numbers.isna()].dropna()).size:
                raise ValueError(f"Column {name!r} holds numbers, but sample {odd.index[0]!r} has {odd.iloc[0]!r}.")
            elif numbers.notna().any() or text.isna().all():
                read[name] = np.log1p(numbers.astype(float)) if canonical_name(name) == "tmb" else numbers.astype(float)
            else:
                read[name] = text.replace({"f": "female", "m": "male"}) if canonical_name(name) == "sex" else text
        return pd.DataFrame(read, index=table.index)

    def _numbers(self, read: pd.DataFrame) -> pd.DataFrame:
        numbers = read.drop(columns=list(self.levels_))
        if len(text := numbers.select_dtypes(exclude="number").columns):
            raise ValueError(f"Column {text[0]!r} held numbers in training, but holds text here.")
        for name, levels in self.levels_.items():
            if pd.api.types.is_numeric_dtype(read[name]) and read[name].notna().any():
                raise ValueError(f"Column {name!r} held {', '.join(levels)} in training, but holds numbers here.")
            for level in levels[1:]:
                numbers[f"{name}={level}"] = (read[name] == level).astype(float).where(read[name].isin(levels))
        return numbers
