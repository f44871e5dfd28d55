"""Per-sample, per-gene and batch normalization."""
