"""``xnorm inspect``: check cohorts before modelling."""

from argparse import Namespace

import xnorm
from xnorm.cli.reading import reading_options
from xnorm.cli.shared_table import SharedTable
from xnorm.cohort import Cohort
from xnorm.patients import AmbiguousIdsError


def run(args: Namespace) -> None:
    """Print the check of one or more cohorts."""
    first, *others = args.cohorts
    test_options = reading_options(args, "test_")
    if test_options and not others:
        raise ValueError("The --test- options describe a second cohort, but there is only one.")

    cohorts = [xnorm.load(first, **reading_options(args))]
    table = None
    if args.samples and others:
        table = SharedTable(args.samples, cohorts[0], args.shared_ids)
    for source in others[:-1]:
        cohorts.append(_load_further(source, {}, table, args.label))
    if others:
        cohorts.append(_load_further(others[-1], test_options, table, args.label))

    shared_ids = args.shared_ids
    if table and table.names_patients and table.served == cohorts:
        shared_ids = shared_ids or "same"
    print(xnorm.inspect(*cohorts, label=args.label, shared_ids=shared_ids))


def _load_further(source: str, options: dict[str, str], table: SharedTable | None, label: str | None) -> Cohort:
    """Load a cohort after the first, with the first's sample table if that describes it too."""
    if table is None or "samples" in options:
        return xnorm.load(source, **options)
    try:
        return table.load(source, label, **options)
    except AmbiguousIdsError:  # a finding for the inspection, not a reason to stop
        return table.withheld_from(xnorm.load(source, **options))
