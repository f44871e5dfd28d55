from .performance import boxes, dots, heatmaps, lines
from .samples import densities, embedding, scatter

__all__ = ["boxes", "densities", "dots", "embedding", "heatmaps", "lines", "scatter"]
