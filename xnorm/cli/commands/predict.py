"""``xnorm predict``: apply a saved model."""

import sys
from argparse import Namespace
from pathlib import Path

import pandas as pd
from sklearn.base import BaseEstimator

import xnorm
from xnorm.cli.messages import note
from xnorm.cli.overwriting import check_not_input, check_table_output
from xnorm.cli.reading import read, reading_options
from xnorm.cohort import Cohort
from xnorm.io.write import write_table
from xnorm.matrix import first_few


def run(args: Namespace) -> None:
    """Write each sample's class and probabilities."""
    output = Path(args.output)
    check_table_output(output)
    if args.calibration_scale and not args.calibration:
        raise ValueError("--calibration-scale goes with --calibration.")
    model = xnorm.load_model(args.model)
    if args.calibration and isinstance(model, xnorm.TransferClassifier):
        raise ValueError("This model needs no calibration. To give a sample context, predict it with its cohort.")

    cohort = read(args.cohort, **reading_options(args))
    check_not_input(output, cohort.files)
    if args.calibration:
        calibration = _read_calibration(args)
        check_not_input(output, calibration.files)
        model = model.adapt(calibration)

    sample_ids = cohort.samples.index
    cohort = _predictable_samples(model, cohort)
    table = _probabilities(model, cohort)
    table.insert(0, "predicted", table.idxmax(axis=1), allow_duplicates=True)
    table = table.reindex(sample_ids)  # a skipped sample gets an empty row
    write_table(table.rename_axis("sample_id"), output)
    print(f"Wrote {len(table):,} prediction(s) to {output}")


def _read_calibration(args: Namespace) -> Cohort:
    """Read the calibration cohort in the same way as the cohort, whose platform it comes from."""
    options = reading_options(args)
    options.pop("samples", None)
    if args.calibration_scale:
        options["scale"] = args.calibration_scale
    return read(args.calibration, **options)


def _predictable_samples(model: BaseEstimator, cohort: Cohort) -> Cohort:
    """Leave out the samples with too few values. If that is all of them, the model is left to say why."""
    has_enough = model.has_enough_genes(cohort)
    if has_enough.all() or not has_enough.any():
        return cohort
    skipped = cohort.samples.index[~has_enough]
    note(f"{len(skipped):,} sample(s) have too few values and get no prediction: {first_few(skipped)}")
    return cohort.subset(has_enough)


def _probabilities(model: BaseEstimator, cohort: Cohort) -> pd.DataFrame:
    """Return a samples x classes table, and print what a `TransferClassifier` makes of the cohort."""
    if isinstance(model, xnorm.TransferClassifier):
        assessment = model.assess(cohort)
        print(assessment, file=sys.stderr)
        return assessment.probabilities
    return pd.DataFrame(model.predict_proba(cohort), index=cohort.samples.index, columns=model.classes_)
