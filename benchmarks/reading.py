"""Time read_cohort beside pandas.read_csv on simulated tables, and see how both grow."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

# Each reader runs in its own process, so that its peak memory can be read off.
MEASURE = """
import resource, sys, pandas, xnorm
from timing import best_time
xnorm.read_cohort
seconds = best_time(lambda: {}, 3, 5)
print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""
READERS = {"xnorm": "xnorm.read_cohort(sys.argv[1])", "pandas": "pandas.read_csv(sys.argv[1], sep='\\t', index_col=0)"}

if __name__ == "__main__":
    block = pd.DataFrame(np.random.default_rng(0).normal(8, 2, (500, 1000)).round(4)).to_csv(
        sep="\t", header=False, index=False
    )
    rows = block.splitlines()
    for genes, thousands in ((20_000, 1), (200_000, 1), (20_000, 10)):
        with tempfile.TemporaryDirectory() as folder, open(path := Path(folder, "x.tsv"), "w") as file:
            print("gene", *(f"s{i}" for i in range(1000 * thousands)), sep="\t", file=file)
            file.writelines("\t".join([f"g{i}", *[rows[i % 500]] * thousands]) + "\n" for i in range(genes))
            file.flush()
            found = {
                name: subprocess.check_output(
                    [sys.executable, "-c", MEASURE.format(call), path], cwd=Path(__file__).parent
                ).split()
                for name, call in READERS.items()
            }
        (a, ours), (b, theirs) = np.array(list(found.values()), float)
        print(
            f"{genes:,} x {thousands * 1000:,}: {a:.2f} s and {ours:.1f} GB "
            f"against {b:.2f} s and {theirs:.1f} GB, {b / a:.1f}x",
            flush=True,
        )
