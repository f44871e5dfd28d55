"""Train a classifier on one gene-expression cohort and use it on another.

Matrices are DataFrames with samples in rows and genes in columns. Names are
imported on first use, which keeps ``import xnorm`` and the command line quick.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_NAMES = {
    "cohort": "Cohort align",
    "scale": "infer_scale",
    "io.read": "read_cohort",
    "io.named": "load",
    "io.tables": "read_table",
    "inspection": "inspect",
    "normalize.quantile": "QuantileNormalizer FeatureQuantileNormalizer",
    "normalize.scores": "NormalScores Nonparanormal Ranks Binarizer",
    "normalize.reference": "ReferenceQuantileNormalizer ControlGeneNormalizer",
    "normalize.genewise": "ZScore MinMax MeanVarianceMatcher",
    "normalize.counts": "Log2 CPM LogCPM TMM",
    "normalize.tdm": "TDM",
    "normalize.combat": "ComBat combat",
    "normalize.regression": "BatchMeanRemover RUV remove_batch_effect ruv",
    "normalize.protocols": "Pooled Separately",
    "normalize.catalog": "method_table",
    "select.significance": "anova kruskal adjust differential_genes stable_genes",
    "evaluate.sweep": "sweep",
    "evaluate.results": "SweepResult",
    "splits": "LeaveDatasetOut",
    "metrics": "score e_value",
    "evaluate.claims": "Estimate intervals",
    "evaluate.selection": "audit_selection best_on_test best_on_training corrected_best",
    "evaluate.audit": "audit_cohort_effect",
    "models.transfer": "TransferClassifier",
    "models.normalized": "NormalizedLinear",
    "models.saving": "save_model load_model",
    "models.standard": "tuned_classifiers",
    "models.linear": "SubspaceFLD StandardizedSVM",
    "models.pairs": "TopScoringPairs",
    "models.families": "classifier_families",
    "models.voting": "VotingEnsemble",
    "select.information": "info_gain gain_ratio symmetrical_uncertainty MDLDiscretizer",
    "select.relief": "relief_f",
    "select.one_rule": "one_r",
    "models.pca_svm": "PCASVM",
    "normalize.clinical": "ClinicalEncoder",
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'xnorm' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"xnorm.{_MODULE_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
