"""The cleaning that lines up several cohorts for modelling."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from xnorm.cohort import Cohort, as_cohorts, renaming_note, shared_genes
from xnorm.labels import respell


def align(cohorts: Sequence[Cohort | pd.DataFrame], label: str | None = None) -> tuple[list[Cohort], pd.DataFrame]:
    """Clean cohorts for modelling: keep labelled samples, and shared genes that have no missing values.

    Parameters
    ----------
    cohorts : list of Cohort or DataFrame
    label : str, optional
        The label column. Without one, all samples are kept.

    Returns
    -------
    cohorts : list of Cohort
        All with the same genes, in the order and under the ids of the first. Where a cohort's own
        ids differ, its ``notes`` say how they matched.
    counts : DataFrame
        What each step removed from each cohort.

    Examples
    --------
    >>> first = pd.DataFrame({"ESR1": [9.1, 4.2], "PGR": [7.5, None], "AR": [5.0, 5.5]})
    >>> second = pd.DataFrame({"PGR": [6.1, 2.2], "ESR1": [8.3, 3.9]})
    >>> cohorts, counts = align([first, second])
    >>> cohorts[1].expression.columns.tolist()
    ['ESR1']
    >>> counts[["genes read", "not shared", "with gaps", "genes kept"]].to_numpy().tolist()
    [[3, 1, 1, 1], [2, 0, 1, 1]]
    """
    given = as_cohorts(cohorts)
    labelled = given if label is None else _labelled_samples(given, label)

    genes = shared_genes(labelled)
    aligned = [cohort.subset(genes=genes) for cohort in labelled]
    incomplete = np.zeros(len(genes), bool)
    for cohort in aligned:
        incomplete |= cohort.expression.isna().any().to_numpy()
    if incomplete.all():
        raise ValueError(f"All {len(genes):,} shared genes have missing values. Drop the emptiest samples, or impute.")

    rows = []
    for before, after in zip(given, labelled):
        n_genes = before.expression.shape[1]
        rows.append(
            {
                "samples read": len(before),
                "without a label": len(before) - len(after),
                "samples kept": len(after),
                "genes read": n_genes,
                "not shared": n_genes - len(genes),
                "with gaps": incomplete.sum(),
                "genes kept": (~incomplete).sum(),
                "scale": before.scale,
            }
        )
    counts = pd.DataFrame(rows, index=pd.Index([cohort.name for cohort in given], name="cohort"))

    cleaned = []
    for before, cohort in zip(given, aligned):
        if incomplete.any():
            cohort = cohort.subset(genes=~incomplete)
        note = renaming_note(given[0], before)
        cleaned.append(cohort if note is None else replace(cohort, notes=(*cohort.notes, note)))
    return cleaned, counts


def _labelled_samples(cohorts: list[Cohort], label: str) -> list[Cohort]:
    """Keep the samples that have a label, spelt as in the first cohort."""
    spellings = cohorts[0].labels(label).dropna().unique()
    labelled = []
    for cohort in cohorts:
        labels = respell(cohort.labels(label), spellings)
        if labels.isna().all():
            raise ValueError(f"No sample of {cohort.name} has a value in {label!r}.")
        labelled.append(cohort.assign(**{label: labels}).subset(labels.notna()))
    return labelled
