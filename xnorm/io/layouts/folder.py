"""A cohort folder: ``expression.*`` beside ``samples.*``."""

from xnorm.io import layouts
from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.samples import with_sample_table
from xnorm.io.source import Source
from xnorm.io.tables import read_table
from xnorm.matrix import first_few


def _read_folder(source: Source) -> Reading:
    sample_files = [path for path in source.files if path.name.lower().startswith("samples.")]
    matrices = [path for path in source.files if path.name.lower().startswith("expression.")]
    if not matrices:
        matrices = [path for path in source.files if path not in sample_files]
    if len(matrices) != 1 or len(sample_files) > 1:
        raise ValueError(
            "A cohort folder holds one expression.* and one samples.* file, a cBioPortal study, a GDC download, or "
            f"one tool's file for each sample. This one has {first_few(p.name for p in source.files) or 'no files'}."
        )

    table = None
    if sample_files:
        table = read_table(sample_files[0])
    matrix = source.at(matrices[0])
    if source.options.samples is None:
        matrix = source.at(matrices[0], samples=table)
    reading = with_sample_table(layouts.read_source(matrix), table)
    reading.files = [*matrices, *reading.files, *sample_files]
    return reading


COHORT_FOLDER = Layout("cohort folder", lambda source: source.is_folder, _read_folder)
LAYOUTS: list[Layout] = [COHORT_FOLDER]
