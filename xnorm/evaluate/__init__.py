"""Splits, the sweep, metrics, statistics and claims."""
