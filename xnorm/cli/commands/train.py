"""``xnorm train``: fit a model and save it."""

from argparse import Namespace
from pathlib import Path

import xnorm
from xnorm.cli.overwriting import check_model_output, check_not_input
from xnorm.cli.reading import count_unlabelled, read_labelled
from xnorm.cli.shared_table import refuse_look_alikes


def run(args: Namespace) -> None:
    """Fit on the labelled samples, and say what was saved."""
    output = Path(args.output)
    check_model_output(output)
    model = xnorm.TransferClassifier() if args.method == "transfer" else xnorm.NormalizedLinear(args.method)

    cohorts = read_labelled(args.cohorts, args)
    if args.samples:
        refuse_look_alikes(args.samples, cohorts, args.shared_ids)
    for cohort in cohorts:
        check_not_input(output, cohort.files)

    model.fit(cohorts, args.label)
    xnorm.save_model(model, output)

    summary = f"Wrote {output}: {len(model.genes_):,} genes; classes {', '.join(model.classes_)}"
    n_unlabelled = sum(count_unlabelled(cohort, args.label) for cohort in cohorts)
    if n_unlabelled:
        summary += f"; {n_unlabelled:,} unlabelled sample(s) left out"
    print(summary)
