"""Time read_cohort beside pandas.read_csv on simulated tables, and see how both grow."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

SIZES = [(20_000, 1000), (200_000, 1000), (20_000, 10_000)]  # genes x samples
# A table repeats one block of random numbers, since formatting them all would take longer than the benchmark.
BLOCK_GENES = 500
BLOCK_SAMPLES = 1000

READ_WITH_XNORM = "xnorm.read_cohort(sys.argv[1])"
READ_WITH_PANDAS = "pandas.read_csv(sys.argv[1], sep='\\t', index_col=0)"
MEASURE = """
import resource, sys, pandas, xnorm
from timing import best_time
xnorm.read_cohort  # import before timing
seconds = best_time(lambda: {call}, runs=3, budget=5)
print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""


def write_matrix(path: Path, n_genes: int, n_samples: int) -> None:
    """Write a TSV file with genes in rows. ``n_samples`` is a multiple of `BLOCK_SAMPLES`."""
    block = np.random.default_rng(0).normal(8, 2, (BLOCK_GENES, BLOCK_SAMPLES)).round(4)
    block_lines = pd.DataFrame(block).to_csv(sep="\t", header=False, index=False).splitlines()
    repeats = n_samples // BLOCK_SAMPLES
    with open(path, "w") as file:
        sample_ids = [f"s{number}" for number in range(n_samples)]
        print("gene", *sample_ids, sep="\t", file=file)
        for gene in range(n_genes):
            values = [block_lines[gene % BLOCK_GENES]] * repeats
            print(f"g{gene}", *values, sep="\t", file=file)


def measure(call: str, path: Path) -> tuple[float, float]:
    """Return a reader's seconds and peak GB. It runs in its own process, so that the peak is its own."""
    command = [sys.executable, "-c", MEASURE.format(call=call), path]
    seconds, gigabytes = subprocess.check_output(command, cwd=Path(__file__).parent).split()
    return float(seconds), float(gigabytes)


def compare(n_genes: int, n_samples: int) -> None:
    """Print both readers' time and memory on one size of table."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "x.tsv")
        write_matrix(path, n_genes, n_samples)
        our_seconds, our_gigabytes = measure(READ_WITH_XNORM, path)
        peer_seconds, peer_gigabytes = measure(READ_WITH_PANDAS, path)
    print(
        f"{n_genes:,} x {n_samples:,}: {our_seconds:.2f} s and {our_gigabytes:.1f} GB "
        f"against {peer_seconds:.2f} s and {peer_gigabytes:.1f} GB, {peer_seconds / our_seconds:.1f}x",
        flush=True,
    )


if __name__ == "__main__":
    for size in SIZES:
        compare(*size)
