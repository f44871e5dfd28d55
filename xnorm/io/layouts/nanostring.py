"""NanoString nSolver tables and RCC files."""

from xnorm.io.layouts.base import Layout

LAYOUTS: list[Layout] = []
