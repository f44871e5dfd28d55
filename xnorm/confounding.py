"""How closely a label goes with a batch."""

import numpy as np
import pandas as pd

from xnorm.labels import as_labels
from xnorm.matrix import PerSample, per_sample

# A label counts as confounded from this Cramér's V up: that of two equal batches split 75:25 and 25:75.
CONFOUNDED = 0.5


def cramers_v(labels: PerSample, batch: PerSample) -> float:
    """Measure how unevenly the groups are spread over the batches.

        V = sqrt(chi2 / (n (k - 1)))

    chi2 is Pearson's statistic for the groups x batches table of the n samples, and k is the
    smaller of the numbers of groups and of batches.

    Parameters
    ----------
    labels, batch : one entry per sample
        Two Series match by name. Samples that lack either value are left out.

    Returns
    -------
    float
        0 if every batch has the same mix, and 1 if one factor gives the other away.
        NaN if there is only one group or one batch.

    Examples
    --------
    >>> cramers_v(["pos", "pos", "neg", "neg", "Unknown"], [1, 1, 2, 2, 2])
    1.0
    """
    if isinstance(labels, pd.Series):
        batch = per_sample(batch, labels.to_frame(), "batch").iloc[:, 0]
    groups = as_labels(pd.Series(list(labels)))
    batches = as_labels(pd.Series(list(batch)))
    counts = pd.crosstab(groups, batches).to_numpy()
    n_levels = min(counts.shape)
    if n_levels < 2:
        return np.nan

    n_samples = counts.sum()
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / n_samples
    chi2 = ((counts - expected) ** 2 / expected).sum()
    return float(np.sqrt(chi2 / (n_samples * (n_levels - 1))))


def uneven_groups_note(labels: PerSample, batch: PerSample) -> str | None:
    """Say what follows from correcting for a batch while keeping a group that is very uneven over the batches.

    Parameters
    ----------
    labels, batch : one entry per sample
        The names of Series are used in the note.

    Returns
    -------
    str or None
        None if the groups are spread evenly enough.

    References
    ----------
    Nygaard, Rødland and Hovig (2016), Biostatistics 17:29.

    Examples
    --------
    >>> uneven_groups_note(["pos", "neg", "pos", "neg"], [1, 1, 2, 2]) is None
    True
    >>> uneven_groups_note(["pos", "pos", "neg", "neg"], [1, 1, 2, 2]).split(":")[0]
    'the group is confounded with the batch (V = 1.00)'
    """
    strength = cramers_v(labels, batch)
    if np.isnan(strength) or strength < CONFOUNDED:
        return None
    label_name = getattr(labels, "name", None) or "the group"
    batch_name = getattr(batch, "name", None) or "the batch"
    return confounding_note(label_name, batch_name, strength)


def confounding_note(label_name: str, batch_name: str, strength: float) -> str:
    """Return the words of `uneven_groups_note`, given Cramér's V."""
    return (
        f"{label_name} is confounded with {batch_name} (V = {strength:.2f}): correcting one would remove the other, "
        f"and correcting while keeping {label_name} makes later tests on it too optimistic (Nygaard et al., 2016). "
        f"Test on the uncorrected values, with {batch_name} in the model."
    )
