"""Time the Python peers on a saved matrix. Runs in the peers' own environment, since scanpy needs pandas 2."""

import json
import sys
import warnings

import numpy as np
import pandas as pd
from timing import best_time


def operations(X: pd.DataFrame, sorting_only: bool) -> dict:
    """Return each peer's call on ``X``, by operation and peer."""
    import qnorm
    from scipy.special import ndtri
    from scipy.stats import rankdata

    target, batch = np.sort(X.iloc[0]), np.arange(len(X)) % 4
    calls = {
        "QN|qnorm": lambda: qnorm.quantile_normalize(X, axis=0, ncpus=2),
        "QN to a target|qnorm": lambda: qnorm.quantile_normalize(X, axis=0, target=target, ncpus=2),
        "Normal scores by sample|scipy": lambda: ndtri(rankdata(X, axis=1) / (X.shape[1] + 1)),
        "Normal scores by gene|scipy": lambda: ndtri(rankdata(X, axis=0) / (len(X) + 1)),
    }
    if sorting_only:
        return calls
    import scanpy
    from inmoose.pycombat import pycombat_norm
    from sklearn.feature_selection import f_classif

    data = scanpy.AnnData(X, obs=pd.DataFrame({"batch": pd.Categorical(batch)}, X.index))
    if X.size < 2e7:  # far behind already at the small size
        calls["ComBat|inmoose"] = lambda: pycombat_norm(X.T, batch)
    return calls | {
        "ComBat|scanpy": lambda: scanpy.pp.combat(data, inplace=False),
        "ANOVA|scikit-learn": lambda: f_classif(X, batch),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    values = np.fromfile(sys.argv[1]).reshape(int(sys.argv[2]), -1)
    X = pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)
    for call in operations(X.iloc[:20, :50].copy(), sys.argv[3] == "sorting").values():
        call()  # compile and import before timing
    print(json.dumps({name: best_time(call, 5, 1.5) for name, call in operations(X, sys.argv[3] == "sorting").items()}))
