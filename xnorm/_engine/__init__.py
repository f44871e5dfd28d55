"""The machinery behind `sweep`, whose protocol is written out in ``evaluate/sweep.py``.

grid          the configurations to try
preparation   split, rank genes, normalize and select
repeat        turn one split's configurations into jobs, and their outcomes into `predictions`
tuning        the work of one job, with `inner_folds` and the solvers in `shortcuts`
workers       run `jobs` here or on a `cluster`, and show their `progress`
store         keep finished jobs on disk, under the keys of `code_keys`, which reads `bytecode`
"""
