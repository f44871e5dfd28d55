"""Let the configurations of a sweep vote."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from xnorm._engine.predictions import Predictions
from xnorm.evaluate.results import SweepResult, check_columns, column_names
from xnorm.models.weka.voting import tally


def vote(result: SweepResult, by: Sequence[str] = ()) -> SweepResult:
    """Merge the configurations of each test set, repeat and combination of ``by`` into one majority vote.

    Configurations count once, or by their ``weight`` column if they have one. A tie goes to the class
    with more training samples. Those that vote together must have predicted the same patients.

    Parameters
    ----------
    result : SweepResult
    by : list of str
        Columns whose values each get a vote of their own.

    Returns
    -------
    SweepResult
        Its class scores are the shares of the vote.
    """
    columns = ["test", "repeat", *column_names(by)]
    voters = defaultdict(list)
    for block in result.blocks:
        check_columns(columns, block.configurations)
        block = block.keep(block.succeeded)
        groups = block.configurations.groupby(columns, sort=False, observed=True)
        for values, rows in groups.indices.items():
            in_group = np.zeros(len(block.configurations), bool)
            in_group[rows] = True
            voters[values].append(block.keep(in_group))
    return SweepResult(_majority(blocks, dict(zip(columns, values))) for values, blocks in voters.items())


def _majority(blocks: list[Predictions], group: dict) -> Predictions:
    """Count the votes of all configurations in ``blocks``, and name the result by the columns in ``group``."""
    first = blocks[0]
    blocks = [_in_sample_order(block, first.patients.index) for block in blocks]
    for block in blocks[1:]:
        if not np.array_equal(block.patients, first.patients) or not np.array_equal(block.classes, first.classes):
            raise ValueError(f"The configurations voting for {group} predicted different patients or classes.")

    predicted = np.vstack([block.predicted for block in blocks])
    weights = np.concatenate([_weights(block.configurations) for block in blocks])
    class_sizes = first.class_sizes
    if class_sizes is None:
        class_sizes = np.ones(len(first.classes))
    votes = tally(predicted, class_sizes, weights)  # samples x classes
    return replace(
        first,
        configurations=pd.DataFrame([group | {"error": ""}]),
        predicted=votes.argmax(axis=1)[np.newaxis],
        scores=votes[np.newaxis] / weights.sum(),
    )


def _weights(configurations: pd.DataFrame) -> np.ndarray:
    if "weight" in configurations:
        return configurations["weight"].to_numpy()
    return np.ones(len(configurations))


def _in_sample_order(block: Predictions, sample_ids: pd.Index) -> Predictions:
    """Reorder a block that has these samples in another order."""
    block_ids = block.patients.index
    if block_ids.equals(sample_ids) or set(block_ids) != set(sample_ids):
        return block
    rows = block_ids.get_indexer(sample_ids)
    return replace(
        block,
        patients=block.patients.iloc[rows],
        truth=block.truth[rows],
        predicted=block.predicted[:, rows],
        scores=block.scores[:, rows],
    )
