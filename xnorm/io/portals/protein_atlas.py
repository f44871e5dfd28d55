"""The Human Protein Atlas."""

import tempfile
from pathlib import Path

from xnorm.io.layouts.archives import unpack
from xnorm.io.portals.download import cache_folder, fetch_file


def protein_atlas_file() -> Path:
    """Download the Human Protein Atlas's table of genes."""
    table = cache_folder() / "files" / "proteinatlas.tsv"
    if not table.exists():
        archive = fetch_file("https://www.proteinatlas.org/download/proteinatlas.tsv.zip")
        with tempfile.TemporaryDirectory(dir=table.parent) as folder:
            unpack(archive, Path(folder))
            Path(folder, table.name).replace(table)
    return table
