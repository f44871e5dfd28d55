"""AnnData files."""

from xnorm.io.h5ad import read_h5ad
from xnorm.io.layouts.base import Layout

LAYOUTS = [Layout("h5ad", lambda s: s.ends_with(".h5ad"), lambda s: read_h5ad(s.path, s.options.values))]
