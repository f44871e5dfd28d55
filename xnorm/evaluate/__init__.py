"""The sweep, its results, statistics and claims."""
