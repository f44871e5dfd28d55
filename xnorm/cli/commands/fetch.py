"""``xnorm fetch``: download a cohort."""

from argparse import Namespace

from xnorm.io.named import fetch


def run(args: Namespace) -> None:
    """Download a cohort, and print where its files are."""
    for path in fetch(args.name):
        print(path)
