"""The machinery behind `sweep`: jobs, tuning, the store, workers and fast solvers."""
