"""R's .rds and .RData files."""

from xnorm.io.layouts.base import Layout

LAYOUTS: list[Layout] = []
