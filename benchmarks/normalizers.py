"""Time the normalizers beside their Python and R peers, through DataFrames, on simulated data."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import best_time, peak_bytes

import xnorm

HERE = Path(__file__).parent
NO_AVX512 = {"NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"}  # numpy sorts faster so on some AMD chips


def operations(X: pd.DataFrame) -> dict:
    """Return each operation's call and its target ratio."""
    target, batch, other = np.sort(X.iloc[0]), np.arange(len(X)) % 4, X.iloc[::-1].copy()
    return {
        "QN": (lambda: xnorm.QuantileNormalizer().fit_transform(X), 2.5),
        "QN to a target": (lambda: xnorm.QuantileNormalizer(target).fit_transform(X), 2.5),
        "Normal scores by sample": (lambda: xnorm.NormalScores("sample").fit_transform(X), 6),
        "Normal scores by gene": (lambda: xnorm.NormalScores("gene").fit_transform(X), 6),
        "FSQN": (lambda: xnorm.FeatureQuantileNormalizer().fit(other).transform(X), 15),
        "ComBat": (lambda: xnorm.combat(X, batch), 10),
        "removeBatchEffect": (lambda: xnorm.remove_batch_effect(X, batch), 10),
        "ANOVA": (lambda: xnorm.anova(X, batch), 3),
    }


def peer_times(values: np.ndarray, python: str) -> pd.DataFrame:
    """Return the fastest peer and its seconds for each operation."""
    found = []
    with tempfile.TemporaryDirectory() as folder:
        values.tofile(file := f"{folder}/matrix")
        for which, settings in (("all", {}), ("sorting", NO_AVX512)):
            command = [python, HERE / "peers.py", file, str(len(values)), which]
            printed = subprocess.check_output(command, env=os.environ | settings, text=True)
            found += json.loads(printed.splitlines()[-1]).items()
        command = ["Rscript", HERE / "peers.R", file, str(len(values))]
        printed = subprocess.run(command, capture_output=True, text=True).stdout if shutil.which("Rscript") else ""
    if "TIME" not in printed:
        print("R peers skipped: install r-bioc-preprocesscore, r-bioc-limma and r-bioc-sva.")
    found += [line.split("\t")[1:3] for line in printed.splitlines() if line.startswith("TIME")]
    table = pd.DataFrame([(*name.split("|"), float(s)) for name, s in found], columns=["operation", "peer", "peer s"])
    return table.sort_values("peer s").groupby("operation").first()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="a Python with qnorm, scanpy and inmoose; without it, only xnorm is timed")
    parser.add_argument("--sizes", nargs="+", default=["520x15672", "5000x20000"])
    args = parser.parse_args()
    for call, _ in operations(pd.DataFrame(np.random.default_rng(0).normal(size=(200, 15_000)))).values():
        call()  # compile and import before timing
    for size in args.sizes:
        for zeros in (0, 0.2):
            n, genes = map(int, size.split("x"))
            rng = np.random.default_rng(0)
            values = rng.normal(8, 2, genes) + rng.normal(size=(n, genes))
            values[rng.random(values.shape) < zeros] = 0
            X = pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)
            rows = {
                name: {
                    "xnorm s": best_time(call),
                    "memory / input": peak_bytes(call) / values.nbytes,
                    "target": target,
                }
                for name, (call, target) in operations(X).items()
            }
            table = pd.DataFrame(rows).T
            if args.peers:
                table = table.join(peer_times(values, args.peers))
                table["ratio"] = table["peer s"] / table["xnorm s"]
            print(f"\n{size}, {zeros:.0%} zeros\n{table.round(3).to_string()}", flush=True)
