"""What a sweep returns: per-sample predictions, and the scores derived from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from xnorm.cohort import Cohort
from xnorm.labels import respell
from xnorm.matrix import first_few, per_sample
from xnorm.metrics import auc, by_class, confusion, score_all, summarize

DETAILS = ["needs", "n_genes", "n_reference", "used_minimum", "params", "error"]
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

        ``scores`` has one column per class, and is needed for the AUCs. ``cell`` names the model.
        """
        truth = cohort.labels(label)
        calls = respell(
            per_sample(predicted, cohort.expression, "predicted").iloc[:, 0].astype(str), truth.dropna().unique()
        )
        if calls.isna().any():
            raise ValueError(f"There is no prediction for sample(s) {first_few(calls.index[calls.isna()])}.")
        classes = pd.Index(sorted({*truth.dropna(), *calls, *(() if scores is None else scores.columns)}))
        table = pd.DataFrame(np.nan, truth.index, classes) if scores is None else scores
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
        """Keep the cells whose columns have these values; a list allows any of its values."""
        lists = {name: value if isinstance(value, list) else [value] for name, value in wanted.items()}
        masks = (np.all([b.cells[name].isin(lists[name]) for name in lists], axis=0) for b in self.blocks)
        return SweepResult(block.keep(mask) for block, mask in zip(self.blocks, masks) if mask.any())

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
            Any metric in `scores` except the AUCs.
        resamples, seed : int
        left_out : bool
            Score the patients that each draw missed instead.

        Returns
        -------
        DataFrame
            Indexed by cell. Column 0 holds the observed score, and the others the resampled ones.
        """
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
            k, drawn = len(block.classes), weights[labels.index.get_indexer(block.patients)]
            found = []
            for calls in np.array_split(block.predicted, -(-len(block.predicted) // 64)):
                called = (calls[:, None, :] == np.arange(k)[:, None]).astype(np.float32)
                counts = np.stack([called[:, :, block.truth == c] @ drawn[block.truth == c] for c in range(k)])
                found.append(summarize(counts.transpose(1, 3, 0, 2))[metric])
            tables.append(np.vstack(found))
        cells = pd.concat([block.cells for block in blocks]).drop(columns=DETAILS, errors="ignore")
        return pd.DataFrame(np.vstack(tables), index=pd.MultiIndex.from_frame(cells))

    def mean(self, metric: str, by: Sequence[str] = (), resamples: int = 500) -> pd.DataFrame:
        """Average a metric for each test set and combination of ``by``, laid out as in `resample`.

        The resampled columns draw both the patients and the repeats anew.
        """
        return average(self.resample(metric, resamples), ["test", *by])

    def _ran(self) -> list[Block]:
        return SweepResult(block.keep(block.cells.error == "") for block in self.blocks).blocks


def average(scores: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Average the rows of `SweepResult.resample` within groups, drawing repeats with replacement as well."""
    repeats = scores.index.get_level_values("repeat").to_numpy()
    n = repeats.max() + 1
    weights = np.random.default_rng(1).multinomial(n, np.full(n, 1 / n), scores.shape[1]).T
    weights[:, 0] = 1
    weighted = scores * weights[repeats]
    totals = weighted.notna() * weights[repeats]
    return weighted.groupby(list(by), sort=False).sum() / totals.groupby(list(by), sort=False).sum()
