"""What each command does, given its parsed arguments."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import xnorm


def report(args: Namespace) -> None:
    """Run notebooks and print the path of their index."""
    from xnorm.report.parameters import plan_runs

    runs = plan_runs(args.numbers, args.data, args.profile, dict(args.p))
    _publish(runs, Path(args.out or f"reports/{Path(args.data).stem}-{args.profile}"), args.store, args.scheduler)


def compare(args: Namespace) -> None:
    """Run the notebook for a user's own data."""
    from xnorm.report.parameters import Run, notebook_path

    values = {"train": args.train, "test": args.test, "label": args.label, "profile": "standard"}
    values |= {"train_options": _options(args), "test_options": _options(args, "test_")}
    for source in args.train:  # fail before a kernel starts
        _read(source, args).column(args.label)
    xnorm.load(args.test, **_options(args, "test_"))
    _publish([Run(notebook_path("07"), notebook_path("07").stem, values)], Path(args.out))


def train(args: Namespace) -> None:
    """Fit a model and save it."""
    output = _output(args, *args.cohorts)
    model = xnorm.TransferClassifier() if args.method == "transfer" else xnorm.NormalizedLinear(args.method)
    xnorm.save_model(model.fit([_read(source, args) for source in args.cohorts], args.label), output)
    print(f"Wrote {output}: {len(model.genes_):,} genes; classes {', '.join(model.classes_)}")


def predict(args: Namespace) -> None:
    """Apply a saved model, and write each sample's class and probabilities."""
    import pandas as pd

    from xnorm.io.write import table_format, write_table

    output = _output(args, args.model, args.cohort, args.calibration)
    table_format(output)
    model, cohort = xnorm.load_model(args.model), _read(args.cohort, args)
    if isinstance(model, xnorm.TransferClassifier):
        if args.calibration:
            raise ValueError("This model needs no calibration. To give a sample context, predict it with its cohort.")
        print(found := model.assess(cohort), file=sys.stderr)
        table = found.probabilities
    else:
        model = model.adapt(_read(args.calibration)) if args.calibration else model
        table = pd.DataFrame(model.predict_proba(cohort), cohort.samples.index, model.classes_)
    table.insert(0, "predicted", table.idxmax(axis=1), allow_duplicates=True)
    write_table(table.rename_axis("sample_id"), output)
    print(f"Wrote {len(table):,} prediction(s) to {output}")


def inspect(args: Namespace) -> None:
    """Print the check of one or more cohorts."""
    test_options = _options(args, "test_")
    if test_options and len(args.cohorts) < 2:
        raise ValueError("The --test- options describe a second cohort, but there is only one.")
    cohorts = [xnorm.load(args.cohorts[0], **_options(args)), *args.cohorts[1:]]
    if test_options:
        cohorts[-1] = xnorm.load(cohorts[-1], **test_options)
    print(xnorm.inspect(*cohorts, label=args.label))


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
    from xnorm.io.tables import read_gene_list
    from xnorm.io.write import table_format, write_table
    from xnorm.normalize.catalog import make_normalizer
    from xnorm.normalize.cohorts import normalize_batches, normalize_cohort

    output = _output(args, args.cohort, args.reference, args.reference_genes)
    table_format(output)
    method, cohort = make_normalizer(args.method), _read(args.cohort, args)
    if args.reference_genes:
        if "reference_genes" not in method.get_params():
            raise ValueError(f"{args.method} takes no reference genes.")
        method.set_params(reference_genes=read_gene_list(args.reference_genes))
    if args.batch and args.reference:
        raise ValueError("Give --batch to correct within the cohort or --reference to move it onto another, not both.")
    if args.batch:
        result = normalize_batches(method, cohort, args.batch, args.keep or [], args.reference_batch)
    elif args.keep or args.reference_batch:
        raise ValueError("--keep and --reference-batch go with --batch.")
    else:
        result = normalize_cohort(method, cohort, args.reference and _read(args.reference))
    write_table(result.T.rename_axis(index="gene", columns=None), output)
    print(f"Wrote {result.shape[1]:,} genes x {len(result):,} samples to {output}")


def _publish(runs: list, out: Path, store: str | None = None, scheduler: str | None = None) -> None:
    from xnorm.report.runner import run_reports

    index, failures = run_reports(runs, out, store, scheduler)
    if failures:
        raise ValueError("\n\n".join(failures))
    print(index.resolve())


def _options(args: Namespace | None, prefix: str = "") -> dict[str, Any]:
    names = ("samples", "genes_in", "gene_map", "values", "decimal", "scale")
    return {name: value for name in names if (value := getattr(args, prefix + name, None))}


def _read(source: str, args: Namespace | None = None) -> Any:
    """Load a cohort with any reading options, and print what the reader changed."""
    cohort = xnorm.load(source, **_options(args))
    for note in cohort.notes:
        print(f"xnorm: note: {cohort.name}: {note}", file=sys.stderr)
    return cohort


def _output(args: Namespace, *inputs: str | None) -> Path:
    """Return the output's path, unless it is one of ``inputs`` or a file that the reading options name."""
    output = Path(args.output)
    for source in map(Path, filter(None, (*inputs, args.samples, args.gene_map))):
        own = [*source.glob("expression.*"), *source.glob("samples.*")] if source.is_dir() else [source]
        if output.resolve() in [path.resolve() for path in own]:
            raise ValueError(f"{output} is also an input and would be lost. Choose another output name.")
    return output
