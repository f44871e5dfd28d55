"""What a sweep returns: per-sample predictions, and the scores derived from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from xnorm.cohort import Cohort
from xnorm.matrix import first_few, one_per_sample, per_sample
from xnorm.metrics import (
    AUC_METRICS,
    as_calls,
    auc,
    by_class,
    confusion,
    resampled_auc,
    score_all,
    spelled_like,
    summarize,
)

DETAILS = ["needs", "n_genes", "n_reference", "used_minimum", "params", "solver", "error"]
METRICS = (*summarize(np.eye(2)), *AUC_METRICS)
CELLS_AT_ONCE = 64  # limits the memory that resampling takes
LOWEST = np.finfo(np.float32).min  # the score of a class that a model never saw


@dataclass
class Block:
    """The calls of many cells on the same samples. Labels are positions in ``classes``; -1 is unknown."""

    cells: pd.DataFrame
    patients: pd.Series  # by sample id
    classes: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray  # cells x samples
    scores: np.ndarray  # cells x samples x classes
    class_sizes: np.ndarray | None = None  # in the training data

    def keep(self, rows: Any) -> "Block":
        """Keep some cells."""
        rows = np.asarray(rows)
        return replace(self, cells=self.cells[rows], predicted=self.predicted[rows], scores=self.scores[rows])


class SweepResult:
    """The outcome of `sweep`. Add results with ``+`` to analyse several sweeps together.

    Every table names its cell by ``test``, ``repeat``, ``normalizer``, ``selector``, ``deg``,
    ``ndeg`` (0 without reference genes) and ``classifier``, and by any columns from `assign`.
    """

    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.blocks = [block for block in blocks if len(block.cells)]

    @classmethod
    def from_predictions(
        cls, cohort: Cohort, label: str, predicted: Any, scores: pd.DataFrame | None = None, /, **cell: Any
    ) -> "SweepResult":
        """Wrap one model's calls on a cohort, made anywhere, so that they are scored like a sweep's.

        Parameters
        ----------
        cohort : Cohort
        label : str
            The column of true labels.
        predicted : one label per sample
            A Series matches by sample id.
        scores : DataFrame, optional
            One column per class, for the AUCs. Rows match by sample id, and columns by class.
        **cell
            Columns that name the model.

        Returns
        -------
        SweepResult
        """
        truth = cohort.labels(label)
        calls = as_calls(one_per_sample(predicted, cohort.expression, "predicted"), truth)
        classes = pd.Index(sorted({*truth.dropna(), *calls}))
        if scores is None:
            table = pd.DataFrame(np.nan, truth.index, classes)
        else:
            table = _class_scores(scores, truth, calls)
            classes = classes.union(table.columns)
        values = table.reindex(columns=classes, fill_value=LOWEST).to_numpy(np.float32)
        cells = pd.DataFrame([{"test": cohort.name, "repeat": 0, **cell, "error": ""}])
        codes = classes.get_indexer(truth), classes.get_indexer(calls)[None]
        return cls([Block(cells, cohort.patients, classes.to_numpy(), *codes, values[None])])

    def __add__(self, other: "SweepResult") -> "SweepResult":
        return SweepResult(self.blocks + other.blocks)

    def assign(self, **columns: Any) -> "SweepResult":
        """Add columns that tell this sweep's cells from another's."""
        return SweepResult(replace(block, cells=block.cells.assign(**columns)) for block in self.blocks)

    def where(self, **wanted: Any) -> "SweepResult":
        """Keep the cells whose columns have these values. A list, tuple, set or array allows any of its values."""
        self._check_columns(wanted)
        allowed = {name: list(value) if pd.api.types.is_list_like(value) else [value] for name, value in wanted.items()}
        blocks = []
        for block in self.blocks:
            if all(name in block.cells for name in allowed):
                matches = np.ones(len(block.cells), bool)
                for name, values in allowed.items():
                    matches &= block.cells[name].isin(values).to_numpy()
                if matches.any():
                    blocks.append(block.keep(matches))
        return SweepResult(blocks)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row per cell and test set, with its metrics, or with the reason in ``error`` if it failed."""
        tables = []
        for block in self.blocks:
            known, ran = block.truth >= 0, block.cells.error.eq("").to_numpy()
            table = block.cells.reset_index(drop=True).assign(n_samples=known.sum())
            if known.any() and ran.any():
                found = score_all(block.truth[known], block.predicted[ran][:, known], block.scores[ran][:, known])
                table = table.join(found.set_axis(np.flatnonzero(ran)))
            tables.append(table)
        return pd.concat(tables, ignore_index=True)

    @property
    def failures(self) -> pd.DataFrame:
        """The cells that could not run, with their reasons."""
        cells = pd.concat([block.cells for block in self.blocks], ignore_index=True)
        return cells[cells.error != ""]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row per cell and sample: ``truth``, ``predicted`` and a ``score_<class>`` for each class.

        Scores are probabilities, or decision values for classifiers that have none.
        """
        tables = []
        for block in self._ran():
            cells, (m, n) = block.cells.drop(columns=DETAILS[1:], errors="ignore"), block.predicted.shape
            table = cells.iloc[np.repeat(np.arange(m), n)].reset_index(drop=True)
            table["sample_id"] = np.tile(block.patients.index, m)
            table["patient_id"] = np.tile(block.patients, m)
            table["truth"] = pd.Categorical.from_codes(np.tile(block.truth, m), block.classes)
            table["predicted"] = pd.Categorical.from_codes(block.predicted.ravel(), block.classes)
            table[[f"score_{name}" for name in block.classes]] = block.scores.reshape(m * n, -1)
            tables.append(table)
        return pd.concat(tables, ignore_index=True)

    def by_class(self) -> pd.DataFrame:
        """Score each class against the rest, with one row per cell and class present."""
        tables = []
        for block in self._ran():
            known, k = block.truth >= 0, len(block.classes)
            found = by_class(confusion(block.truth[known], block.predicted[:, known], k)) if known.any() else {}
            for c in np.unique(block.truth[known]):
                area = auc(block.truth[known] == c, block.scores[:, known, c])
                scores = {name: values[:, c] for name, values in found.items()}
                cells = block.cells.drop(columns=DETAILS, errors="ignore")
                tables.append(cells.assign(**{"class": block.classes[c]}, **scores, auc=area))
        return pd.concat(tables, ignore_index=True)

    def resample(self, metric: str, resamples: int = 500, seed: int = 0, left_out: bool = False) -> pd.DataFrame:
        """Score every cell again on bootstrap samples of the patients.

        Patients are drawn within their class, and all cells and repeats share each draw. Any
        statistic computed column by column therefore gets a paired interval from
        `Estimate.from_resamples`. The models stay fixed, so it reflects the test patients only.

        Parameters
        ----------
        metric : str
            Any metric in `scores`.
        resamples, seed : int
        left_out : bool
            Score the patients that each draw missed instead.

        Returns
        -------
        DataFrame
            Indexed by cell. Column 0 holds the observed score, and the others the resampled ones.
        """
        if metric not in METRICS:
            raise ValueError(f"There is no metric {metric!r}. Choose from: {', '.join(METRICS)}.")
        blocks = [block for block in self._ran() if (block.truth >= 0).any()]
        if not blocks:
            raise ValueError("No cell has labelled predictions to resample.")
        labels = pd.concat([pd.Series(b.classes[b.truth], b.patients)[b.truth >= 0] for b in blocks])
        labels = labels[~labels.index.duplicated()].sort_index()
        rng, weights = np.random.default_rng(seed), np.ones((len(labels), resamples + 1), np.float32)
        for rows in labels.groupby(labels).indices.values():
            weights[rows, 1:] = rng.multinomial(len(rows), np.full(len(rows), 1 / len(rows)), resamples).T
        if left_out:
            weights[:, 1:] = weights[:, 1:] == 0
        tables = []
        for block in blocks:
            drawn = weights[labels.index.get_indexer(block.patients)]
            tables.append(_score_draws(block, metric, drawn))
        cells = pd.concat([block.cells for block in blocks]).drop(columns=DETAILS, errors="ignore")
        return pd.DataFrame(np.vstack(tables), index=pd.MultiIndex.from_frame(cells))

    def mean(self, metric: str, by: Sequence[str] = (), resamples: int = 500) -> pd.DataFrame:
        """Average a metric for each test set and combination of ``by``, laid out as in `resample`.

        The resampled columns draw both the patients and the repeats anew.
        """
        return average(self.resample(metric, resamples), ["test", *column_names(by)])

    def _check_columns(self, names: Iterable[str]) -> None:
        if self.blocks:
            check_columns(names, dict.fromkeys(name for block in self.blocks for name in block.cells))

    def _ran(self) -> list[Block]:
        return SweepResult(block.keep(block.cells.error == "") for block in self.blocks).blocks


def average(scores: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Average the rows of `SweepResult.resample` within groups, drawing repeats with replacement as well."""
    check_columns(by, scores.index.names)
    repeats = scores.index.get_level_values("repeat").to_numpy()
    n = repeats.max() + 1
    weights = np.random.default_rng(1).multinomial(n, np.full(n, 1 / n), scores.shape[1]).T
    weights[:, 0] = 1
    weighted = scores * weights[repeats]
    totals = weighted.notna() * weights[repeats]
    sums = weighted.groupby(list(by), sort=False, observed=True).sum()
    return sums / totals.groupby(list(by), sort=False, observed=True).sum()


def column_names(names: Sequence[str]) -> list[str]:
    """Return one column name, or several, as a list."""
    return [names] if isinstance(names, str) else list(names)


def check_columns(names: Iterable[str], present: Iterable[str]) -> None:
    """Raise if a name is not among the columns that are present."""
    present = list(present)
    for name in names:
        if name not in present:
            raise ValueError(f"There is no column {name!r}. Choose from: {first_few(present, 40)}.")


def _class_scores(scores: pd.DataFrame, truth: pd.Series, calls: pd.Series) -> pd.DataFrame:
    """Line up a model's scores with the samples, and spell its columns as the labels and calls do."""
    if not isinstance(scores, pd.DataFrame):
        raise TypeError("scores must be a DataFrame with one column per class: pd.DataFrame(scores, columns=classes).")
    table = per_sample(scores, truth.to_frame(), "scores")
    columns = spelled_like(pd.Series(list(table.columns)), pd.concat([truth, calls]))
    if columns.isna().any() or not columns.is_unique or not calls.isin(columns).all():
        raise ValueError(
            f"scores needs one column for each predicted class ({first_few(calls.unique())}), "
            f"but its columns are {first_few(table.columns)}."
        )
    return table.set_axis(columns.tolist(), axis=1)


def _score_draws(block: Block, metric: str, weights: np.ndarray) -> np.ndarray:
    """Score each cell under each column of samples x draws ``weights``."""
    if metric in AUC_METRICS:
        labelled = block.truth >= 0
        truth = block.truth[labelled]
        weights = weights[labelled]
        return np.array([resampled_auc(metric, truth, scores[labelled], weights) for scores in block.scores])

    codes = np.arange(len(block.classes))
    scores = []
    for start in range(0, len(block.predicted), CELLS_AT_ONCE):
        calls = block.predicted[start : start + CELLS_AT_ONCE]
        called = (calls[:, None, :] == codes[:, None]).astype(np.float32)  # cells x classes x samples
        counts = np.stack([called[:, :, block.truth == code] @ weights[block.truth == code] for code in codes])
        scores.append(summarize(counts.transpose(1, 3, 0, 2))[metric])  # from cells x draws x true x predicted
    return np.vstack(scores)
