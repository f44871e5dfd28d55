"""The known layouts, in the order in which they are tried. docs/formats.md shows how to add one."""

from xnorm.io.layouts import (
    anndata,
    archives,
    cbioportal,
    depmap,
    firehose,
    folder,
    gct,
    gdc,
    geo,
    illumina,
    nanostring,
    quantifiers,
    r_data,
    table,
)
from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.sheet import naming
from xnorm.io.source import Source

__all__ = ["LAYOUTS", "Layout", "Reading", "Source", "read_source", "recognize"]

LAYOUTS: list[Layout] = [
    # Known by their names. These come first, since they are not text.
    *archives.LAYOUTS,
    *anndata.LAYOUTS,
    *r_data.LAYOUTS,
    # Known by their files' names or their first lines.
    *gdc.LAYOUTS,
    *cbioportal.LAYOUTS,
    *geo.LAYOUTS,
    *gct.LAYOUTS,
    *nanostring.LAYOUTS,
    *quantifiers.LAYOUTS,
    # Known by their columns.
    *firehose.LAYOUTS,
    gdc.RENAMED_FILE,
    *illumina.LAYOUTS,
    *depmap.LAYOUTS,
    # Any other folder or table.
    *folder.LAYOUTS,
    *table.LAYOUTS,
]


def recognize(source: Source) -> Layout:
    """Return the first layout that recognizes a source. The last ones take any folder and any table."""
    return next(layout for layout in LAYOUTS if layout.recognizes(source))


def read_source(source: Source) -> Reading:
    """Read a source with the first layout that recognizes it, and put the file's name on any error."""
    with naming(source.path):
        return recognize(source).read(source)
