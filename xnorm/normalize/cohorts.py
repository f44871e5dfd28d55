"""Apply a normalizer to whole cohorts, as ``xnorm normalize`` does."""

import pandas as pd

from xnorm.cohort import Cohort
from xnorm.normalize.base import Normalizer, check_coverage, warn_genes
from xnorm.normalize.combat import ComBat, combat
from xnorm.normalize.genewise import MomentMatcher
from xnorm.normalize.quantile import FeatureQuantileNormalizer
from xnorm.normalize.regression import RUV, BatchMeanRemover, remove_batch_effect, ruv
from xnorm.normalize.tdm import TDM
from xnorm.scale import LINEAR_SCALES


def normalize_cohort(method: Normalizer, cohort: Cohort, reference: Cohort | None = None) -> pd.DataFrame:
    """Apply a normalizer to a cohort, on its own or over the genes that it shares with a reference."""
    takes = method.get_params()
    if reference is None:
        if isinstance(method, MomentMatcher | FeatureQuantileNormalizer | TDM):
            hint = ", or --batch to correct between batches" if isinstance(method, ComBat | BatchMeanRemover) else ""
            raise ValueError(f"{type(method).__name__} needs --reference, the cohort to normalize toward{hint}.")
        return method.set_params(**{"scale": cohort.scale} if "scale" in takes else {}).fit_transform(cohort.expression)
    known, new = reference.expression.columns, cohort.expression.columns
    warn_genes(check_coverage(known, new), f"of the reference's {len(known):,} are absent and were left out")
    warn_genes(new.difference(known), "are not in the reference and were left out")
    linear = [c.scale in LINEAR_SCALES for c in (reference, cohort)]
    if isinstance(method, ComBat | BatchMeanRemover) and linear[0] != linear[1]:
        raise ValueError(f"The reference holds {reference.scale} values and the cohort {cohort.scale}. Log both first.")
    if isinstance(method, TDM):
        method.set_params(scale=reference.scale, new_scale=cohort.scale)
    elif "scale" in takes and linear[0] == linear[1]:
        method.set_params(scale=cohort.scale)
    genes = new[new.isin(known)]
    return method.fit(reference.expression[genes]).transform(cohort.expression[genes])


def normalize_batches(
    method: Normalizer, cohort: Cohort, batch: list[str], keep: list[str], reference: str | None = None
) -> pd.DataFrame:
    """Correct between a cohort's own batches, given the names of the batch columns and of those to keep."""
    batches = pd.DataFrame({name: cohort.labels(name) for name in batch})
    kept = pd.DataFrame({name: cohort.column(name) for name in keep}) if keep else None
    if isinstance(method, ComBat):
        return combat(cohort.expression, batches, kept, reference, **method.get_params())
    if reference is not None:
        raise ValueError("Only ComBat takes --reference-batch.")
    if isinstance(method, BatchMeanRemover):
        return remove_batch_effect(cohort.expression, batches, kept)
    if isinstance(method, RUV) and len(keep) == 1:
        return ruv(cohort.expression, batches, cohort.labels(keep[0]))
    raise ValueError("--batch goes with the combat methods, with limma, or with ruv and one --keep column.")
