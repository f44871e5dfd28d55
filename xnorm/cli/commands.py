"""What each command does, given its parsed arguments."""

import hashlib
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xnorm

if TYPE_CHECKING:
    import pandas as pd

    from xnorm.cli.shared_table import SharedTable
    from xnorm.cohort import Cohort
    from xnorm.report.plan import Run

READING_OPTIONS = ("samples", "genes_in", "gene_map", "values", "decimal", "scale")


def report(args: Namespace) -> None:
    """Run notebooks and print the path of their index."""
    from xnorm.report.plan import DEFAULT_DATA, DEFAULT_PROFILE, plan_runs
    from xnorm.report.runner import default_store

    runs = plan_runs(args.notebooks, args.data, args.profile, dict(args.p))
    default_out = f"reports/{Path(args.data or DEFAULT_DATA).stem}-{args.profile or DEFAULT_PROFILE}"
    _publish(runs, Path(args.out or default_out), args.store or default_store(), args.scheduler)


def compare(args: Namespace) -> None:
    """Run the notebook for a user's own data."""
    from xnorm.patients import resolve_patients
    from xnorm.report.plan import Run, find_notebook

    # Read everything here first, so that a fault shows before a kernel starts.
    studies, table = _read_training(args.train, args)
    test_options = _options(args, "test_")
    shared_ids = args.shared_ids
    if table and not args.test_samples:
        test = _noted(table.load(args.test, args.label, **test_options))
        if test in table.served:
            test_options["samples"] = args.samples
    else:
        test = _read(args.test, **test_options)
    if table and table.names_patients and test in table.served:
        shared_ids = shared_ids or "same"
    resolve_patients([*studies, test], shared_ids)

    parameters = {
        "train": args.train,
        "test": args.test,
        "label": args.label,
        "train_options": _options(args),
        "test_options": test_options,
        "shared_ids": shared_ids or "decide",
        "profile": "standard",
    }
    out = args.out or f"reports/{_comparison_name(studies, test, args)}"
    del studies, test, table  # the kernel needs the memory
    notebook = find_notebook("07")
    _publish([Run(notebook, notebook.stem, parameters)], Path(out))


def train(args: Namespace) -> None:
    """Fit a model and save it."""
    from xnorm.cli.overwriting import check_model_output, check_not_input

    output = Path(args.output)
    check_model_output(output)
    model = xnorm.TransferClassifier() if args.method == "transfer" else xnorm.NormalizedLinear(args.method)
    cohorts, _ = _read_training(args.cohorts, args)
    check_not_input(output, _files(cohorts))

    xnorm.save_model(model.fit(cohorts, args.label), output)
    n_unlabelled = sum(cohort.labels(args.label).isna().sum() for cohort in cohorts)
    summary = f"Wrote {output}: {len(model.genes_):,} genes; classes {', '.join(model.classes_)}"
    if n_unlabelled:
        summary += f"; {n_unlabelled:,} unlabelled sample(s) left out"
    print(summary)


def predict(args: Namespace) -> None:
    """Apply a saved model, and write each sample's class and probabilities."""
    from xnorm.cli.overwriting import check_not_input, check_table_output
    from xnorm.io.write import write_table
    from xnorm.matrix import first_few

    output = Path(args.output)
    check_table_output(output)
    if args.calibration_scale and not args.calibration:
        raise ValueError("--calibration-scale goes with --calibration.")
    model = xnorm.load_model(args.model)
    if args.calibration and isinstance(model, xnorm.TransferClassifier):
        raise ValueError("This model needs no calibration. To give a sample context, predict it with its cohort.")

    cohort = _read(args.cohort, **_options(args))
    check_not_input(output, cohort.files)
    if args.calibration:
        # It comes from the cohort's platform, so it is read in the same way.
        options = _options(args) | {"samples": None, "scale": args.calibration_scale or args.scale}
        calibration = _read(args.calibration, **options)
        check_not_input(output, calibration.files)
        model = model.adapt(calibration)

    sample_ids = cohort.samples.index
    enough_genes = model.has_enough_genes(cohort)
    if enough_genes.any() and not enough_genes.all():  # if no sample has enough, the model says why
        skipped = sample_ids[~enough_genes]
        _note(f"{len(skipped):,} sample(s) have too few values and get no prediction: {first_few(skipped)}")
        cohort = cohort.subset(enough_genes)
    table = _probabilities(model, cohort)
    table.insert(0, "predicted", table.idxmax(axis=1), allow_duplicates=True)
    write_table(table.reindex(sample_ids).rename_axis("sample_id"), output)
    print(f"Wrote {len(table):,} prediction(s) to {output}")


def inspect(args: Namespace) -> None:
    """Print the check of one or more cohorts."""
    from xnorm.cli.shared_table import SharedTable
    from xnorm.patients import AmbiguousIdsError

    first, *others = args.cohorts
    test_options = _options(args, "test_")
    if test_options and not others:
        raise ValueError("The --test- options describe a second cohort, but there is only one.")
    cohorts = [xnorm.load(first, **_options(args))]
    table = None
    if args.samples and others:
        table = SharedTable(args.samples, cohorts[0], args.shared_ids)
    for number, source in enumerate(others, 1):
        options = test_options if number == len(others) else {}
        if table is None or "samples" in options:
            cohorts.append(xnorm.load(source, **options))
            continue
        try:
            cohorts.append(table.load(source, args.label, **options))
        except AmbiguousIdsError:  # a finding for the inspection, not a reason to stop
            cohorts.append(table.withheld_from(xnorm.load(source, **options)))

    shared_ids = args.shared_ids
    if table and table.names_patients and table.served == cohorts:
        shared_ids = shared_ids or "same"
    print(xnorm.inspect(*cohorts, label=args.label, shared_ids=shared_ids))


def fetch(args: Namespace) -> None:
    """Download a cohort and print where its files are."""
    from xnorm.io import named

    print(*named.fetch(args.name), sep="\n")


def methods(args: Namespace) -> None:
    """Print the table of normalizers."""
    for name, method in xnorm.method_table().iterrows():
        print(f"{name:22}{method.needs:8}{method.summary}")


def normalize(args: Namespace) -> None:
    """Normalize one cohort: on its own, toward a reference cohort, or between its batches."""
    from xnorm.cli.normalizing import normalize_batches, normalize_cohort
    from xnorm.cli.overwriting import check_not_input, check_table_output
    from xnorm.io.tables import read_gene_list
    from xnorm.io.write import write_table
    from xnorm.normalize.catalog import make_normalizer

    output = Path(args.output)
    check_table_output(output)
    if args.batch and args.reference:
        raise ValueError("Give --batch to correct within the cohort or --reference to move it onto another, not both.")
    if (args.keep or args.reference_batch) and not args.batch:
        raise ValueError("--keep and --reference-batch go with --batch.")
    if args.reference_scale and not args.reference:
        raise ValueError("--reference-scale goes with --reference.")

    method = make_normalizer(args.method)
    if args.reference_genes:
        if "reference_genes" not in method.get_params():
            raise ValueError(f"{args.method} takes no reference genes.")
        check_not_input(output, [Path(args.reference_genes)])
        method.set_params(reference_genes=read_gene_list(args.reference_genes))
    cohort = _read(args.cohort, **_options(args))
    check_not_input(output, cohort.files)
    reference = None
    if args.reference:
        reference = _read(args.reference, scale=args.reference_scale)
        check_not_input(output, reference.files)

    if args.batch:
        result = normalize_batches(method, cohort, args.batch, args.keep or [], args.reference_batch)
    else:
        result = normalize_cohort(method, cohort, reference)
    write_table(result.T.rename_axis(index="gene", columns=None), output)
    print(f"Wrote {result.shape[1]:,} genes x {len(result):,} samples to {output}")


def _read_training(sources: Sequence[str], args: Namespace) -> "tuple[list[Cohort], SharedTable | None]":
    """Read the labelled cohorts, and return them with the ``--samples`` table that they share, if any."""
    from xnorm.cli.shared_table import refuse_look_alikes

    cohorts = [_read(source, **_options(args)) for source in sources]
    for cohort in cohorts:
        if n_unlabelled := cohort.labels(args.label).isna().sum():
            _note(f"{cohort.name}: {n_unlabelled:,} of {len(cohort):,} samples have no {args.label!r} label")
    if not args.samples:
        return cohorts, None
    return cohorts, refuse_look_alikes(args.samples, cohorts, args.shared_ids)


def _probabilities(model: Any, cohort: "Cohort") -> "pd.DataFrame":
    """Return a samples x classes table, and print what a `TransferClassifier` makes of the cohort."""
    import pandas as pd

    if isinstance(model, xnorm.TransferClassifier):
        assessment = model.assess(cohort)
        print(assessment, file=sys.stderr)
        return assessment.probabilities
    return pd.DataFrame(model.predict_proba(cohort), cohort.samples.index, model.classes_)


def _comparison_name(studies: "list[Cohort]", test: "Cohort", args: Namespace) -> str:
    """Name a comparison's folder. The ending tells apart cohorts whose files have the same names."""
    from xnorm.report.plan import folder_name

    cohorts = [*studies, test]
    inputs = [(cohort.name, [str(file) for file in cohort.files]) for cohort in cohorts]
    identity = repr([inputs, args.values, args.test_values, args.label])
    ending = hashlib.sha256(identity.encode()).hexdigest()[:6]
    words = ["compare", "-".join(study.name for study in studies), test.name, args.label, ending]
    return "-".join(map(folder_name, words))


def _publish(runs: "list[Run]", out: Path, store: str | None = None, scheduler: str | None = None) -> None:
    from xnorm.report.runner import run_reports

    index, failures = run_reports(runs, out, store, scheduler)
    if failures:
        raise ValueError("\n\n".join(failures))
    print(index.resolve())


def _options(args: Namespace, prefix: str = "") -> dict[str, Any]:
    return {name: value for name in READING_OPTIONS if (value := getattr(args, prefix + name))}


def _read(source: str, **options: Any) -> "Cohort":
    """Load a cohort with the reading options that are set."""
    return _noted(xnorm.load(source, **{name: value for name, value in options.items() if value}))


def _noted(cohort: "Cohort") -> "Cohort":
    """Print what the reader changed."""
    for note in cohort.notes:
        _note(f"{cohort.name}: {note}")
    return cohort


def _note(message: str) -> None:
    print(f"xnorm: note: {message}", file=sys.stderr)


def _files(cohorts: "list[Cohort]") -> list[Path]:
    return [file for cohort in cohorts for file in cohort.files]
