"""Figures: a results table in, a matplotlib Figure out."""

from xnorm.plot.cohorts import densities, embedding, scatter
from xnorm.plot.scores import boxes, dots, heatmaps, lines

__all__ = ["boxes", "densities", "dots", "embedding", "heatmaps", "lines", "scatter"]
