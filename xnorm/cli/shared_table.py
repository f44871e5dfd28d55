"""Let one sample table serve several cohorts, without giving one person's labels to another with the same id."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from xnorm.cohort import Cohort
from xnorm.io.joining import join_samples, share_named
from xnorm.io.named import load
from xnorm.io.tables import read_table
from xnorm.labels import canonical_name
from xnorm.patients import resolve_patients

ROW = "row of the table"  # a column that shows which row each sample was given


class SharedTable:
    """The ``--samples`` table, and the cohorts that it has served so far.

    Parameters
    ----------
    path : str
    first : Cohort
        The cohort that the table was given for.
    shared_ids : {"same", "different"}, optional
        Whether an id that two cohorts use names the same person.
    """

    def __init__(self, path: str, first: Cohort, shared_ids: str | None = None) -> None:
        self.path = path
        self.shared_ids = shared_ids
        self.served = [first]
        self.table = read_table(Path(path).expanduser())

    @property
    def names_patients(self) -> bool:
        """Whether it has a ``patient_id`` column, whose ids then mean the same in every cohort that it serves."""
        return canonical_name("patient_id") in map(canonical_name, self.table.columns)

    def load(self, source: str, label: str | None, **options: Any) -> Cohort:
        """Load a further cohort, with this table if it names the cohort's samples and they have no labels yet."""
        cohort = self._load_without_table(source, options)
        wanted = [label] if label else self.table.columns
        if any(map(cohort.has_column, wanted)) or not self._names(cohort):
            return cohort
        if self.has_look_alikes(cohort):
            return self.withheld_from(cohort)
        labelled = load(source, samples=self.path, **options)
        self.served.append(labelled)
        return labelled

    def _load_without_table(self, source: str, options: dict[str, Any]) -> Cohort:
        try:
            return load(source, **options)
        except ValueError as error:
            try:  # the table may be what shows which way round the matrix is
                cohort = load(source, samples=self.path, **options)
            except ValueError:
                raise error from None
            return replace(cohort, samples=None)

    def withheld_from(self, cohort: Cohort) -> Cohort:
        """Note on a cohort why it gets no labels from this table."""
        note = f"its ids may only look like those in {Path(self.path).name}; give it its own table (--test-samples)"
        return replace(cohort, notes=(*cohort.notes, note))

    def has_look_alikes(self, cohort: Cohort) -> bool:
        """Tell whether the table's rows for this cohort's ids may describe other people."""
        if self.shared_ids == "same":
            return False
        joined = self._join(cohort)
        for earlier in self.served:
            earlier_joined = self._join(earlier)
            if not joined.columns.equals(earlier_joined.columns):  # another column of ids, or the row numbers
                return True
            contested = joined[ROW].isin(earlier_joined[ROW].dropna())
            if not contested.any():
                continue
            # The table's own patient ids would be lent too, so they are no evidence.
            pair = [_values_only(earlier, earlier_joined.index), _values_only(cohort, joined.index)]
            first, second = resolve_patients(pair, self.shared_ids)
            if not second.patients[contested].isin(first.patients).all():
                return True
        return False

    def _names(self, cohort: Cohort) -> bool:
        return share_named(self.table, cohort.samples.index.tolist()) > 0

    def _join(self, cohort: Cohort) -> pd.DataFrame:
        """Join as the reader does, with each sample's place in the table in the column `ROW`."""
        numbered = self.table.assign(**{ROW: [f"{ROW} {number}" for number in range(len(self.table))]})
        return join_samples(cohort.samples.index, numbered, [])


def _values_only(cohort: Cohort, ids: pd.Index) -> Cohort:
    return replace(cohort, expression=cohort.expression.set_axis(ids), samples=None)


def refuse_look_alikes(path: str, cohorts: Sequence[Cohort], shared_ids: str | None) -> SharedTable:
    """Check that a table which was read with each of these cohorts describes them all, and return it."""
    table = SharedTable(path, cohorts[0], shared_ids)
    for cohort in cohorts[1:]:
        if table.has_look_alikes(cohort):
            raise ValueError(
                f"{Path(path).name} cannot label {cohort.name} too: its ids may only look like an earlier cohort's. "
                "Put each cohort in a folder, as expression.* beside its own samples.*, or give --shared-ids same."
            )
        table.served.append(cohort)
    return table
