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
    _publish(runs, Path(args.out or f"reports/{Path(args.data).stem}-{args.profile}"))


def methods(args: Namespace) -> None:
    """Print the table of normalizers."""
    for name, method in xnorm.method_table().iterrows():
        print(f"{name:22}{method.needs:8}{method.summary}")


def normalize(args: Namespace) -> None:
    """Normalize one cohort: on its own, toward a reference cohort, or between its batches."""
    from xnorm.io.write import table_format, write_table
    from xnorm.normalize.catalog import make_normalizer
    from xnorm.normalize.cohorts import normalize_batches, normalize_cohort

    output = _output(args.output, args.cohort, args.reference, args.samples)
    table_format(output)
    method, cohort = make_normalizer(args.method), _read(args.cohort, args)
    if args.reference_genes:
        if "reference_genes" not in method.get_params():
            raise ValueError(f"{args.method} takes no reference genes.")
        method.set_params(reference_genes=Path(args.reference_genes).read_text(encoding="utf-8-sig").split())
    if args.batch and args.reference:
        raise ValueError(
            "Give --batch to correct within the cohort or --reference to move it onto another, not both."
        )
    if args.batch:
        result = normalize_batches(method, cohort, args.batch, args.keep or [], args.reference_batch)
    elif args.keep or args.reference_batch:
        raise ValueError("--keep and --reference-batch go with --batch.")
    else:
        result = normalize_cohort(method, cohort, args.reference and _read(args.reference))
    write_table(result.T.rename_axis(index="gene", columns=None), output)
    print(f"Wrote {result.shape[1]:,} genes x {len(result):,} samples to {output}")


def _publish(runs: list, out: Path) -> None:
    from xnorm.report.runner import run_reports

    index, failures = run_reports(runs, out)
    if failures:
        raise ValueError("\n\n".join(failures))
    print(index.resolve())


def _read(source: str, args: Namespace | None = None) -> Any:
    """Load a cohort with any reading options, and print what the reader changed."""
    names = ("samples", "genes_in", "gene_map", "decimal", "scale")
    cohort = xnorm.load(source, **{name: value for name in names if (value := getattr(args, name, None))})
    for note in cohort.notes:
        print(f"xnorm: note: {cohort.name}: {note}", file=sys.stderr)
    return cohort


def _output(name: str, *inputs: str | None) -> Path:
    output = Path(name)
    for source in map(Path, filter(None, inputs)):
        own = [*source.glob("expression.*"), *source.glob("samples.*")] if source.is_dir() else [source]
        if output.resolve() in [path.resolve() for path in own]:
            raise ValueError(f"{output} is also an input and would be lost. Choose another output name.")
    return output
