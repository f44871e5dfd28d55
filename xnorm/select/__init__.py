"""Scores that rank genes by how well they separate classes.

A *selector* is a function ``selector(X, y)``. It returns either a Series by gene, in which higher is better,
or, if it is a test, a DataFrame by gene with ``statistic`` and ``p_value``. `sweep` takes both kinds;
`VotingEnsemble` and scikit-learn's ``SelectKBest`` take the first. `relief.relief_f` is a short one to copy.
"""
