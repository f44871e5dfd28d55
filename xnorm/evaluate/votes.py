"""Let the cells of a sweep vote."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from xnorm.evaluate.results import Block, SweepResult, check_columns, column_names
from xnorm.models.weka.voting import tally


def vote(result: SweepResult, by: Sequence[str] = ()) -> SweepResult:
    """Merge the cells of each test set, repeat and combination of ``by`` into one majority vote.

    Cells count once, or by their ``weight`` column if they have one. A tie goes to the class
    with more training samples. Cells that vote together must have predicted the same patients.
    """
    keys = ["test", "repeat", *column_names(by)]
    groups = defaultdict(list)
    for block in result.blocks:
        check_columns(keys, block.cells)
        ran = block.keep(block.cells.error == "")
        for key, rows in ran.cells.groupby(keys, sort=False, observed=True).indices.items():
            groups[key].append(ran.keep(np.isin(np.arange(len(ran.cells)), rows)))
    return SweepResult(_merge(blocks, dict(zip(keys, key))) for key, blocks in groups.items())


def _merge(blocks: list[Block], cell: dict) -> Block:
    first = blocks[0]
    blocks = [_in_sample_order(block, first.patients.index) for block in blocks]
    for block in blocks[1:]:
        if not (np.array_equal(block.patients, first.patients) and np.array_equal(block.classes, first.classes)):
            raise ValueError(f"The cells voting for {cell} predicted different patients or classes.")
    weights = np.concatenate([block.cells.get("weight", np.ones(len(block.cells))) for block in blocks])
    sizes = np.ones(len(first.classes)) if first.class_sizes is None else first.class_sizes
    votes = tally(np.vstack([block.predicted for block in blocks]), sizes, weights)
    cells = pd.DataFrame([cell | {"error": ""}])
    return replace(first, cells=cells, predicted=votes.argmax(axis=1)[None], scores=votes[None] / weights.sum())


def _in_sample_order(block: Block, samples: pd.Index) -> Block:
    """Reorder a block that has these samples in another order."""
    own = block.patients.index
    if own.equals(samples) or set(own) != set(samples):
        return block
    rows = own.get_indexer(samples)
    return replace(
        block,
        patients=block.patients.iloc[rows],
        truth=block.truth[rows],
        predicted=block.predicted[:, rows],
        scores=block.scores[:, rows],
    )
