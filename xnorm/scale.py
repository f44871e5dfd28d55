"""Tell counts, linear values, logs, log ratios and z-scores apart."""

import numpy as np

from xnorm.matrix import Matrix, as_values

LINEAR_SCALES = ("counts", "linear")
SCALES = (*LINEAR_SCALES, "log", "log-ratio", "z-scores")
LARGEST_LOG = 40  # no instrument reports 2**40


def check_scale(scale: str) -> str:
    """Return ``scale`` if it is one of `SCALES`."""
    if scale not in SCALES:
        raise ValueError(f"scale must be one of {', '.join(SCALES)}, not {scale!r}.")
    return scale


def infer_scale(X: Matrix) -> str:
    """Guess a matrix's scale from its values.

    Parameters
    ----------
    X : DataFrame or array, samples x genes

    Returns
    -------
    str
        ``counts`` for whole numbers from zero up. ``linear`` when values exceed 40 and few
        are negative. For values centred on zero, ``z-scores`` if the genes all have an SD
        near 1 and otherwise ``log-ratio``. ``log`` for anything else, which includes linear
        data that never reach 40: state the scale for those.

    Examples
    --------
    >>> infer_scale([[0, 12, 340]]), infer_scale([[2.5, 7.1, 11.0]])
    ('counts', 'log')
    """
    values = as_values(X)
    rows = values[:: -(-len(values) // 100)]
    block = rows[:, :: -(-values.shape[1] // 1000)]
    seen = block[~np.isnan(block)]
    if seen.size == 0:
        seen = values[~np.isnan(values)]
    if seen.size == 0:
        raise ValueError("The matrix holds only gaps.")
    negative = np.mean(seen < 0)
    if negative == 0 and (seen == np.round(seen)).all():
        return "counts"
    if negative < 0.25:
        return "linear" if np.nanmax(rows) > LARGEST_LOG else "log"
    if np.quantile(seen, 0.9) > LARGEST_LOG:  # background-subtracted intensities
        return "linear"
    if abs(np.median(seen)) > 0.5:
        return "log"
    genes = block[:, (~np.isnan(block)).sum(axis=0) >= 5]
    if genes.size:
        low, high = np.quantile(np.nanstd(genes, axis=0), [0.25, 0.75])
        if low > 0.75 and high < 1.7 and np.median(abs(np.nanmean(genes, axis=0))) < 0.35:
            return "z-scores"
    return "log-ratio"


def scale_of(X: Matrix, stated: str | None) -> str:
    """Return the stated scale, or else the inferred one."""
    return infer_scale(X) if stated is None else check_scale(stated)
