"""Turn clinical columns into numbers, however each cohort spells them."""

import re
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from xnorm.cohort import Cohort, convert_anndata
from xnorm.labels import as_text, canonical_name, is_placeholder
from xnorm.matrix import PerSample

STAGE_NUMBERS = {"0": 0, "I": 1, "II": 2, "III": 3, "IV": 4, "1": 1, "2": 2, "3": 3, "4": 4}
STAGE = re.compile(r"(?P<numeral>IV|I{1,3}|[0-4])(?P<substage>[ABCS]\d?|IS)?")  # such as IIA, 1B2 or 0IS
AROUND_STAGE = re.compile(r"stage|\(nos\)|\.0$")  # the word, "not otherwise specified", and a float's decimal
UNASSESSED = re.compile(r"x|\[.*\]")  # stage X, and TCGA's remarks in brackets
SEXES = {"f": "female", "m": "male"}


def stage_number(stage: str | float | None) -> float:
    """Read a tumour stage as 0 to 4. A range gives its middle, and an unknown stage NaN.

    Examples
    --------
    >>> [stage_number(s) for s in ("STAGE IIA", "Stage IIa", "II", 2, "I/II (NOS)", "Stage X")]
    [2.0, 2.0, 2.0, 2.0, 1.5, nan]
    """
    if pd.isna(stage):
        return np.nan
    text = AROUND_STAGE.sub("", canonical_name(stage))
    if _is_unknown(text):
        return np.nan

    numbers = []
    for end_of_range in re.split("[/-]", text.upper()):
        match = STAGE.fullmatch(end_of_range)
        if match is None:
            raise ValueError(
                f"Cannot read {stage!r} as a stage. Write it like 'Stage IIA', 'II' or '2', or leave it empty."
            )
        numbers.append(STAGE_NUMBERS[match["numeral"]])
    return float(np.mean(numbers))


class ClinicalEncoder(TransformerMixin, BaseEstimator):
    """Encode columns of a sample table as standardized numbers, learning only from the training samples.

    ``stage`` is read by `stage_number`, ``tmb`` becomes log(1 + tmb), and ``sex`` accepts F and M.
    Text gives a column of 0 and 1 for each value but the first. Missing values get the training
    median, or for text the training share. Each column x then becomes (x - mean) / SD, by its
    training mean and SD. Pass it to `sweep` as ``covariates``.

    Parameters
    ----------
    columns : list of str
        Letter case, spaces and underscores are ignored.

    Attributes
    ----------
    levels_ : dict
        The sorted values of each text column.
    fill_, mean_, sd_ : Series
        By encoded column: what stands in for a missing value, and the mean and SD.

    Examples
    --------
    In training, age has a mean of 50 and an SD of 10, and stage has a mean of 2 and an SD of 1.

    >>> train = pd.DataFrame({"Age": [40, 50, 60], "Stage": ["Stage IA", "IIb", "3"]})
    >>> encoder = ClinicalEncoder(["age", "stage"]).fit(train)
    >>> encoder.transform(pd.DataFrame({"age": [70, 45], "stage": ["IV", "unknown"]}))
       age  stage
    0  2.0    2.0
    1 -0.5    0.0
    """

    def __init__(self, columns: Sequence[str] = ("age", "sex", "stage", "tmb")) -> None:
        self.columns = columns

    def fit(self, table: Cohort | pd.DataFrame, y: PerSample | str | None = None) -> Self:
        """Learn from a Cohort's sample table, or from such a table itself. ``y`` is ignored."""
        clinical = self._read_columns(table)
        self.levels_ = {}
        for name, column in clinical.select_dtypes(exclude="number").items():
            self.levels_[name] = sorted(column.dropna().unique())

        encoded = self._encode_text(clinical)
        is_numeric = encoded.columns.isin(clinical.columns)
        typical_values = encoded.median().where(is_numeric, encoded.mean())
        self.fill_ = typical_values.fillna(0)  # for a column with no values at all

        filled = encoded.fillna(self.fill_)
        self.mean_ = filled.mean()
        sd = filled.std()
        self.sd_ = sd.where(sd > 0, np.inf)
        return self

    def transform(self, table: Cohort | pd.DataFrame) -> pd.DataFrame:
        """Encode a Cohort's sample table, or such a table itself. A column that was constant in training becomes 0."""
        check_is_fitted(self)
        encoded = self._encode_text(self._read_columns(table))
        return (encoded.fillna(self.fill_) - self.mean_) / self.sd_

    def _read_columns(self, table: Cohort | pd.DataFrame) -> pd.DataFrame:
        """Return the chosen columns, each as numbers or as text in one spelling."""
        table = convert_anndata(table)
        if isinstance(table, Cohort):
            table = table.samples
        spellings = {canonical_name(name): name for name in table.columns}
        columns = {}
        for name in self.columns:
            if canonical_name(name) not in spellings:
                raise ValueError(f"The sample table has no column {name!r}. It has: {', '.join(map(str, table))}.")
            columns[name] = _read_column(table[spellings[canonical_name(name)]], name)
        return pd.DataFrame(columns, index=table.index)

    def _encode_text(self, clinical: pd.DataFrame) -> pd.DataFrame:
        """Replace each text column by columns of 0 and 1. A value that training did not have counts as missing."""
        encoded = clinical.drop(columns=list(self.levels_))
        unexpected_text = encoded.select_dtypes(exclude="number").columns
        if len(unexpected_text) > 0:
            raise ValueError(f"Column {unexpected_text[0]!r} held numbers in training, but holds text here.")

        for name, levels in self.levels_.items():
            column = clinical[name]
            if pd.api.types.is_numeric_dtype(column) and column.notna().any():
                raise ValueError(f"Column {name!r} held {', '.join(levels)} in training, but holds numbers here.")
            for level in levels[1:]:
                indicator = (column == level).astype(float)
                encoded[f"{name}={level}"] = indicator.where(column.isin(levels))
        return encoded


def _read_column(column: pd.Series, name: str) -> pd.Series:
    """Read one column as numbers if it has any, and otherwise as text. Unknown values become NaN."""
    variable = canonical_name(name)
    column = column.astype(object)
    if variable == "stage":
        return column.map(stage_number).astype(float)

    text = as_text(column.map(canonical_name, na_action="ignore"))
    text = text.mask(text.map(_is_unknown).astype(bool))
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    words = text[numbers.isna()].dropna()

    if words.empty:
        return np.log1p(numbers) if variable == "tmb" else numbers
    if numbers.notna().any():
        raise ValueError(f"Column {name!r} holds numbers, but sample {words.index[0]!r} has {words.iloc[0]!r}.")
    return text.replace(SEXES) if variable == "sex" else text


def _is_unknown(text: object) -> bool:
    """Tell whether a value, after `canonical_name`, only says that it is unknown."""
    if not isinstance(text, str):
        return False
    return is_placeholder(text) or UNASSESSED.fullmatch(text) is not None
