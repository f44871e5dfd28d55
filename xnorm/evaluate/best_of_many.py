"""How much of a "best" score comes from having picked the best of many."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from xnorm.evaluate.claims import Estimate, intervals
from xnorm.evaluate.results import SweepResult, average, check_columns, column_names


def best_on_test(
    result: SweepResult, by: Sequence[str] = (), metric: str = "balanced_accuracy", resamples: int = 500
) -> pd.DataFrame:
    """Score the cell that does best on the test labels, averaged over repeats. This is optimistic.

    The choice is made anew in every resample of the patients and repeats.

    Parameters
    ----------
    result : SweepResult
    by : list of column names
        Pick one cell for each combination of these, such as ``["normalizer"]``, and each test set.
    metric, resamples
        As in `SweepResult.resample`.

    Returns
    -------
    DataFrame
        Indexed by ``test`` and ``by``. Column 0 is the observed score and the others are resampled.
    """
    by = column_names(by)
    scores = _test_scores(result, metric, resamples)
    check_columns(by, scores.index.names)
    cells = average(scores, [name for name in scores.index.names if name != "repeat"])
    return cells.groupby(["test", *by], sort=False, observed=True).max()


def best_on_training(
    result: SweepResult, by: Sequence[str] = (), metric: str = "balanced_accuracy", resamples: int = 500
) -> pd.DataFrame:
    """Score the cell that each repeat's own cross-validation prefers. Used like `best_on_test`.

    No test label takes part in the choice, so the score is fair.
    """
    by = column_names(by)
    scores = _test_scores(result, metric, resamples)
    check_columns(by, scores.index.names)
    names = [name for name in scores.index.names if name != "test"]
    validation = result.scores.query("test == 'validation' and error == ''")
    if validation.empty:
        raise ValueError("Choosing on training data needs validation scores: pass folds= to sweep, or tune.")
    validation = validation.dropna(subset=metric)
    if validation.empty:
        raise ValueError(f"No cell has a validation {metric} to choose by. Use another metric.")
    chosen = validation.loc[validation.groupby(["repeat", *by], observed=True)[metric].idxmax(), names]
    kept = scores[scores.index.droplevel("test").isin(pd.MultiIndex.from_frame(chosen))]
    return average(kept, ["test", *by])


def audit_selection(
    result: SweepResult,
    shuffled: SweepResult | None = None,
    by: Sequence[str] = (),
    metric: str = "balanced_accuracy",
    resamples: int = 500,
) -> pd.DataFrame:
    """Compare picking the best cell by its test score with picking it fairly, and with pure luck.

    Parameters
    ----------
    result : SweepResult
        With validation scores.
    shuffled : SweepResult, optional
        The same sweep on `Cohort.shuffled` cohorts. It shows what picking alone achieves.
    by, metric, resamples
        As in `best_on_test`.

    Returns
    -------
    DataFrame
        ``rule``, ``test``, the ``by`` columns, and ``value`` with its 95% interval ``low`` to ``high``.
    """
    rules = {
        "best test score": best_on_test(result, by, metric, resamples),
        "chosen on training data": best_on_training(result, by, metric, resamples),
    }
    if shuffled is not None:
        rules["best test score, shuffled labels"] = best_on_test(shuffled, by, metric, resamples)
    return intervals(pd.concat(rules, names=["rule"])).reset_index()


def corrected_best(
    result: SweepResult, among: str, metric: str = "balanced_accuracy", prefer: str | None = None, margin: float = 0
) -> tuple[str, Estimate]:
    """Pick the best candidate, and estimate its score free of the optimism that picking brings.

    In each resample of the patients the pick is made on those drawn and scored on those left
    out (bootstrap bias correction; Tsamardinos, Greasidou and Borboudakis, 2018).

    Parameters
    ----------
    result : SweepResult
    among : str
        The column that names the candidates. A candidate's cells are averaged.
    metric : str
    prefer, margin
        This candidate is kept unless another beats it by more than the margin.

    Returns
    -------
    name : str
    score : Estimate
    """
    drawn = result.resample(metric)
    check_columns([among], drawn.index.names)
    drawn = drawn.groupby(among, sort=False, observed=True).mean()
    missed = result.resample(metric, left_out=True).groupby(among, sort=False, observed=True).mean()
    if drawn[0].isna().all():
        raise ValueError(f"No candidate has a value of {metric}. The AUCs need scores and two classes.")
    with_margin = drawn.add(margin * (drawn.index == prefer), axis=0)
    picks = with_margin.round(9).fillna(-np.inf).to_numpy().argmax(axis=0)
    fair = missed.to_numpy()[picks, np.arange(len(picks))][1:]
    return drawn.index[picks[0]], Estimate.from_resamples([np.nanmean(fair), *fair])


def _test_scores(result: SweepResult, metric: str, resamples: int) -> pd.DataFrame:
    tests = SweepResult(block.keep(block.cells.test != "validation") for block in result.blocks)
    return tests.resample(metric, resamples)
