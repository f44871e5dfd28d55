"""The ``xnorm`` command. Each command imports what it needs, so ``--help`` answers at once."""

import argparse
import atexit
import gc
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from xnorm import __version__

SCALES = ["counts", "linear", "log", "log-ratio", "z-scores"]
# What loading a library and starting a thread say under a memory limit, such as a cluster's.
MEMORY_LIMIT_REACHED = re.compile("failed to map segment|can't start new thread")


def build_parser() -> argparse.ArgumentParser:
    """Describe the commands."""
    parser = argparse.ArgumentParser(prog="xnorm", description="Use a gene-expression classifier across cohorts.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    report = commands.add_parser("report", help="run notebooks and write their tables, figures and HTML")
    report.add_argument(
        "notebooks",
        nargs="*",
        metavar="NOTEBOOK",
        help="a number, or your own notebook's path; default: all in the data file",
    )
    report.add_argument("--data", help="bundled (default), public, paper or a YAML file")
    report.add_argument("--profile", choices=["quick", "standard", "full"], help="default: quick")
    report.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="set a notebook parameter"
    )
    report.add_argument("--out", metavar="DIR", help="default: reports/<data>-<profile>")
    report.add_argument("--scheduler", metavar="ADDRESS", help="run the sweeps on this Dask scheduler")
    report.add_argument("--store", metavar="DIR", help="where finished cells are kept; default: in the cache")

    compare = commands.add_parser("compare", help="find the method to use for your own cohorts, as a report")
    compare.add_argument("train", nargs="+", metavar="TRAIN", help="one or more labelled cohorts")
    compare.add_argument("test", metavar="TEST", help="the new cohort, with or without labels")
    compare.add_argument("--label", required=True, metavar="COLUMN")
    compare.add_argument("--out", metavar="DIR", help="default: a folder in reports/, named after the cohorts")
    _add_shared_ids(compare)
    _add_reading_options(compare, "reading TRAIN")
    _add_reading_options(compare, "reading TEST", "test-")

    train = commands.add_parser("train", help="train a model and save it")
    train.add_argument("cohorts", nargs="+", metavar="COHORT", help="one or more labelled cohorts")
    train.add_argument("--label", required=True, metavar="COLUMN")
    train.add_argument(
        "--method", default="transfer", metavar="NAME", help="transfer (default), or the normalizer for a linear model"
    )
    train.add_argument("-o", "--output", required=True, metavar="MODEL")
    _add_shared_ids(train)
    _add_reading_options(train, "reading the cohorts")

    predict = commands.add_parser("predict", help="apply a saved model to a cohort or to one sample")
    predict.add_argument("model", metavar="MODEL")
    predict.add_argument("cohort", metavar="COHORT")
    predict.add_argument(
        "--calibration", metavar="COHORT", help="freeze a linear model's cohort normalizer on these samples"
    )
    predict.add_argument("--calibration-scale", choices=SCALES, help="their scale; default: as --scale")
    predict.add_argument("-o", "--output", required=True, metavar="FILE", help=".tsv or .csv")
    _add_reading_options(predict)

    normalize = commands.add_parser("normalize", help="normalize a cohort and write it with genes in rows")
    normalize.add_argument("cohort", metavar="COHORT", help="a file, a folder or a cohort's name")
    normalize.add_argument("--method", required=True, metavar="NAME", help="see xnorm methods")
    normalize.add_argument("--reference", metavar="COHORT", help="the training cohort to normalize toward")
    normalize.add_argument("--reference-scale", choices=SCALES, help="the reference cohort's scale")
    normalize.add_argument("--reference-genes", metavar="FILE", help="stable genes, one on each line")
    normalize.add_argument("--batch", action="append", metavar="COLUMN", help="correct between these batches")
    normalize.add_argument("--keep", action="append", metavar="COLUMN", help="an effect that --batch must keep")
    normalize.add_argument("--reference-batch", metavar="NAME", help="the batch that ComBat leaves as it is")
    normalize.add_argument("-o", "--output", required=True, metavar="FILE", help=".tsv, .csv, their .gz, or .parquet")
    _add_reading_options(normalize)

    inspect = commands.add_parser("inspect", help="check cohorts before modelling")
    inspect.add_argument("cohorts", nargs="+", metavar="COHORT", help="files, folders or cohorts' names")
    inspect.add_argument("--label", metavar="COLUMN", help="the column to be predicted")
    _add_shared_ids(inspect)
    _add_reading_options(inspect)
    _add_reading_options(inspect, "reading the last cohort", "test-")

    fetch = commands.add_parser("fetch", help="download a cohort into the cache")
    fetch.add_argument("name", metavar="NAME", help="GSE2034, TCGA-BRCA, cbioportal:STUDY, xena:HUB/DATASET...")

    commands.add_parser("methods", help="list the normalization methods")
    return parser


def _add_shared_ids(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--shared-ids", choices=["same", "different"], help="whether an id that two cohorts use names the same person"
    )


def _add_reading_options(
    command: argparse.ArgumentParser, title: str = "reading the first cohort", prefix: str = ""
) -> None:
    group = command.add_argument_group(title)
    group.add_argument(f"--{prefix}samples", metavar="FILE", help="its sample table")
    group.add_argument(
        f"--{prefix}genes-in", choices=["rows", "columns"], help="where its genes are, if that is unclear"
    )
    group.add_argument(f"--{prefix}gene-map", metavar="FILE", help="a table from its probe or Ensembl ids to symbols")
    group.add_argument(f"--{prefix}values", metavar="NAME", help="its sheet, layer, column or file, if it has several")
    group.add_argument(
        f"--{prefix}decimal", choices=[".", ","], metavar=".|,", help="its decimal mark, if that is unclear"
    )
    group.add_argument(f"--{prefix}scale", choices=SCALES, help="its scale")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    args = build_parser().parse_args(argv)
    # As a program, collecting garbage while importing and exiting would take a quarter of the time.
    if argv is None:
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
        # Leaving by an exception stops the kernel and removes half-written files.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"xnorm: note: {message}", file=sys.stderr)
            getattr(import_module("xnorm.cli.commands"), args.command)(args)
    except (ValueError, OSError) as error:
        print(f"xnorm: error: {error}", file=sys.stderr)
        return 1
    except (MemoryError, ImportError, RuntimeError) as error:
        if not (isinstance(error, MemoryError) or MEMORY_LIMIT_REACHED.search(str(error))):
            raise
        print("xnorm: error: Out of memory. Use fewer samples at a time, or a larger machine.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("xnorm: interrupted", file=sys.stderr)
        return 130
    return 0
