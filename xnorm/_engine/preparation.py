"""The steps of a sweep that come before its classifiers: split, rank genes, normalize and select."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from xnorm._engine.code_keys import fingerprint
from xnorm._engine.grid import NO_REFERENCE_GENES, Grid, Normalization, with_reference_genes
from xnorm._engine.tuning import describe
from xnorm._kernels.threads import in_blocks
from xnorm.cohort import Cohort
from xnorm.expression import Expression
from xnorm.labels import respell
from xnorm.matrix import first_few
from xnorm.normalize.base import expecting_constant_genes
from xnorm.normalize.steps import apply_steps, fit_steps, output_of
from xnorm.select.interface import gene_table
from xnorm.select.significance import MIN_STABLE_GENES, gene_order, stable_genes
from xnorm.splits import holdout

# The two test sets that come from the training cohort.
VALIDATION = "validation"  # the training samples themselves, predicted out of fold
HOLDOUT = "holdout"


@dataclass
class SampleSet:
    """Some rows of a cohort: the training samples, or one test set."""

    name: str
    cohort: Cohort
    rows: np.ndarray
    labels: pd.Series
    patients: pd.Series

    @property
    def expression(self) -> pd.DataFrame:
        """These samples' values."""
        return self.cohort.expression.iloc[self.rows]

    @cached_property
    def class_codes(self) -> np.ndarray:
        """Each sample's class as 0, 1, 2..., in the order of the sorted labels."""
        return pd.factorize(self.labels, sort=True)[0]


def split_by_patient(
    train: Cohort, tests: dict[str, Cohort], label: str, test_size: float, seed: int
) -> list[SampleSet]:
    """Return the training samples, and after them each test set without the training patients."""
    labels = train.labels(label)
    train_rows, holdout_rows = holdout(labels, train.patients, test_size, seed)
    training = _sample_set(VALIDATION, train, train_rows, labels)

    sample_sets = [training]
    if len(holdout_rows):
        sample_sets.append(_sample_set(HOLDOUT, train, holdout_rows, labels))
    for name, test in tests.items():
        rows = np.flatnonzero(~test.patients.isin(training.patients))
        if len(rows) == 0:
            raise ValueError(
                f"Every patient of {name} is also a training patient ({first_few(test.patients, 3)}). Hold some "
                "out with test_size, or pass shared_ids='different' if the ids only look alike."
            )
        if test.has_column(label):
            test_labels = test.labels(label)
        else:
            test_labels = pd.Series(np.nan, index=test.samples.index, dtype=object)
        sample_sets.append(_sample_set(name, test, rows, respell(test_labels, labels.unique())))
    return sample_sets


def _sample_set(name: str, cohort: Cohort, rows: np.ndarray, labels: pd.Series) -> SampleSet:
    return SampleSet(name, cohort, rows, labels.iloc[rows], cohort.patients.iloc[rows])


class GeneRanking(NamedTuple):
    """One selector's order of the genes."""

    selector: str
    columns: np.ndarray  # the genes' positions, the most differential first
    n_genes: list[int]  # how many of them each DEG threshold keeps


class ReferenceGenes(NamedTuple):
    """The stable genes (NDEGs) at one threshold."""

    genes: list
    used_minimum: bool  # whether too few passed, so that the least differential were taken


def rank_genes(training: SampleSet, grid: Grid) -> tuple[list[GeneRanking], dict[float, ReferenceGenes]]:
    """Return each selector's ranking, and the reference genes at each NDEG threshold in use."""
    X = training.expression
    tables: dict[Callable, pd.DataFrame] = {}

    def table_of(selector: Callable) -> pd.DataFrame:
        if selector not in tables:  # the same function often serves for both DEGs and NDEGs
            tables[selector] = gene_table(selector, X, training.labels)
        return tables[selector]

    rankings = []
    for name, selector in grid.selectors.items():
        columns, n_genes = gene_order(table_of(selector), grid.deg)
        rankings.append(GeneRanking(name, columns, n_genes))

    reference_genes = {NO_REFERENCE_GENES: ReferenceGenes([], used_minimum=False)}
    for _, threshold in grid.normalizations:
        if threshold not in reference_genes:
            table = table_of(grid.reference_selector)
            too_few = (table.p_value > threshold).sum() < MIN_STABLE_GENES
            reference_genes[threshold] = ReferenceGenes(stable_genes(table, threshold).tolist(), bool(too_few))
    return rankings, reference_genes


class Normalized(NamedTuple):
    """Every sample set after one normalization, or the reason that it failed."""

    normalization: Normalization
    reference: ReferenceGenes
    matrices: list[pd.DataFrame]
    error: str = ""


def normalize(
    sample_sets: list[SampleSet], grid: Grid, reference_genes: dict[float, ReferenceGenes], before_split: bool
) -> Iterator[Normalized]:
    """Apply each normalization in turn, in an order that lets those with the same first steps share them."""
    cohorts = list({id(sample_set.cohort): sample_set.cohort for sample_set in sample_sets}.values())
    if before_split:
        runner = _StepRunner([Expression(cohort) for cohort in cohorts], labels=None)
    else:
        runner = _StepRunner([_expression_of(sample_set) for sample_set in sample_sets], sample_sets[0].labels)

    steps = {}
    step_keys = {}
    for normalization in grid.normalizations:
        normalizer = grid.normalizers[normalization.normalizer]
        steps[normalization] = with_reference_genes(normalizer, reference_genes[normalization.ndeg].genes)
        step_keys[normalization] = [fingerprint(step) for step in steps[normalization]]

    for normalization in sorted(steps, key=step_keys.__getitem__):
        reference = reference_genes[normalization.ndeg]
        try:
            matrices = runner.run(steps[normalization], step_keys[normalization])
        except MemoryError:
            raise
        except Exception as error:
            yield Normalized(normalization, reference, [], describe(error))
            continue
        if before_split:
            matrices = [matrices[cohorts.index(each.cohort)].iloc[each.rows] for each in sample_sets]
        yield Normalized(normalization, reference, matrices)


def _expression_of(sample_set: SampleSet) -> Expression:
    """Return a sample set's values, under the scale of its whole cohort."""
    matrix = sample_set.expression
    return Expression(sample_set.cohort).with_values(matrix, matrix.to_numpy())


class _StepRunner:
    """Apply one list of steps after another to the same datasets, of which the first is for training."""

    def __init__(self, datasets: list[Expression], labels: pd.Series | None) -> None:
        self.labels = labels
        self.keys: list[str] = []  # of the latest steps
        self.stages = [datasets]  # the datasets before those steps, and after each

    def run(self, steps: list[BaseEstimator], keys: list[str]) -> list[pd.DataFrame]:
        """Return the datasets after ``steps``, without redoing the first steps of the previous call."""
        while self.keys != keys[: len(self.keys)]:
            self.keys.pop()
            self.stages.pop()
        for position in range(len(self.keys), len(steps)):
            self.stages.append(self._apply(steps[position], self.stages[-1]))
            self.keys.append(keys[position])
        return [pd.DataFrame(dataset.matrix) for dataset in self.stages[-1]]

    def _apply(self, step: BaseEstimator, datasets: list[Expression]) -> list[Expression]:
        with expecting_constant_genes():
            if hasattr(step, "pool"):
                return [output_of(step, given, pooled) for given, pooled in zip(datasets, step.pool(datasets))]
            step = clone(step)
            training = fit_steps(step, datasets[0], self.labels)
            tests = [apply_steps(step, test) for test in datasets[1:]]
            return [training, *tests]


def encode_covariates(sample_sets: list[SampleSet], encoder: BaseEstimator | None) -> np.ndarray:
    """Return samples x covariates for all sample sets, from an encoder that is fitted on the training samples."""
    tables = [sample_set.cohort.samples.iloc[sample_set.rows] for sample_set in sample_sets]
    if encoder is None:
        n_samples = sum(len(table) for table in tables)
        return np.empty((n_samples, 0))
    encoder = clone(encoder).fit(tables[0])
    return np.vstack([np.asarray(encoder.transform(table), dtype=float) for table in tables])


@dataclass
class Features:
    """A classifier's input: the rows of all sample sets, with the covariates and then the genes in rank order.

    The gene sets of the DEG thresholds are nested, so each is just the first columns of this one matrix.
    """

    values: np.ndarray
    n_covariates: int

    @cached_property
    def key(self) -> str:
        """A checksum of the values."""
        checksum = hashlib.sha256(self.values.T.data).hexdigest()
        return f"{checksum} {self.values.shape} {self.values.dtype}"


def select_genes(normalized: Normalized, ranking: GeneRanking, covariates: np.ndarray) -> Features | None:
    """Gather the genes that the most generous DEG threshold keeps. Return None if there is nothing to fit."""
    columns = ranking.columns[: max(ranking.n_genes)]
    if normalized.error or len(columns) == 0:
        return None

    arrays = [matrix.to_numpy() for matrix in normalized.matrices]
    n_samples, n_covariates = covariates.shape
    # Stored column by column, the first columns can be passed on without a copy.
    values = np.empty((n_samples, n_covariates + len(columns)), np.result_type(*arrays), order="F")
    values[:, :n_covariates] = covariates
    gene_values = values[:, n_covariates:]

    def copy_genes(block: slice) -> None:
        np.concatenate([array[:, columns[block]] for array in arrays], out=gene_values[:, block])

    in_blocks(copy_genes, len(columns), n_samples)
    return Features(values, n_covariates)
