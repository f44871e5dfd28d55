"""NanoString nCounter data: RCC files, singly or in a folder, and nSolver's tables."""

from pathlib import Path

from xnorm.io.grid import NO_SHEET, Grid, corners, open_grid
from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.nsolver import RCC_ENDING, header_row, read_probes, transposed
from xnorm.io.layouts.per_sample import SampleValues, names_in_table, read_samples, table_files
from xnorm.io.layouts.samples import with_sample_table
from xnorm.io.size import check_size
from xnorm.io.source import Source
from xnorm.io.tables import read_table
from xnorm.io.workbook import SAMPLE_SHEETS
from xnorm.matrix import first_few

# The fields of an RCC file that go to the sample table, by their section and name.
RCC_ATTRIBUTES = {
    ("Sample_Attributes", "ID"): "rcc_sample_name",
    ("Sample_Attributes", "GeneRLF"): "codeset",
    ("Lane_Attributes", "CartridgeID"): "cartridge",
    ("Lane_Attributes", "ID"): "lane",
    ("Lane_Attributes", "FovCount"): "fov_count",
    ("Lane_Attributes", "FovCounted"): "fov_counted",
    ("Lane_Attributes", "BindingDensity"): "binding_density",
}


def _is_rcc(path: Path) -> bool:
    if path.name.lower().endswith((".rcc", ".rcc.gz")):
        return True
    return any(row[0] == "<Sample_Attributes>" for corner in corners(path).values() for row in corner.rows)


def _rcc_files(source: Source) -> list[Path]:
    return [path for path in table_files(source) if _is_rcc(path)]


def _read_rcc_files(source: Source) -> Reading:
    if source.options.values not in (None, "Count", "count"):
        raise ValueError(f"An RCC file holds only counts, so leave out values={source.options.values!r} (--values).")
    reading = read_samples(source, _rcc_files(source), "", lambda path: _read_rcc(path, source.options.decimal))
    reading.scale = "counts"
    return reading


def _read_rcc(path: Path, decimal: str | None) -> SampleValues:
    """Read one lane. Its sections run from <Name> to </Name>, and Code_Summary holds the counts."""
    grid = open_grid(path, next(iter(corners(path)), NO_SHEET))
    sections: dict[str, list[list[str]]] = {}
    rows: list[list[str]] = []
    for row in grid.rows:
        if row[0].startswith("</"):
            sections[row[0].strip("</>")] = rows
        if row[0].startswith("<"):
            rows = []
        else:
            rows.append(row)
    if "Code_Summary" not in sections:
        raise ValueError("It has no complete <Code_Summary> section. It may be cut short; copy it again.")

    attributes = {}
    for (section, field), column in RCC_ATTRIBUTES.items():
        for row in sections.get(section, []):
            if row[0] == field:
                attributes[column] = row[1]

    probes = read_probes(Grid(sections["Code_Summary"], grid.delimiter), decimal)
    counts = probes.expression.iloc[0]
    if not counts.index.is_unique:
        repeated = counts.index[counts.index.duplicated()].unique()
        probes.notes.append(f"kept the first probe of each repeated name: {first_few(repeated)}")
        counts = counts[~counts.index.duplicated()]
    return SampleValues(counts, attributes=attributes, notes=probes.notes)


def _probe_sheets(source: Source) -> list[str]:
    """List the sheets that hold a table of probes, either way round. A text file counts as one sheet."""
    if source.is_folder or source.ends_with(".parquet"):
        return []
    sheets = corners(source.path)
    if source.options.values in sheets:
        sheets = {source.options.values: sheets[source.options.values]}
    return [
        name
        for name, corner in sheets.items()
        if header_row(corner) is not None or header_row(transposed(corner)) is not None
    ]


def _read_export(source: Source) -> Reading:
    sheets = _probe_sheets(source)
    if len(sheets) > 1:
        raise ValueError(f"Its sheets of probes are {first_few(sheets, 20)}. Name one with values= (--values).")
    sheet_corners = corners(source.path)
    grid = open_grid(source.path, sheets[0])
    check_size(len(grid.rows) * len(grid.rows[0]))
    if header_row(sheet_corners[sheets[0]]) is None:
        grid = transposed(grid)
    reading = read_probes(grid, source.options.decimal)

    own_table = None
    sample_sheets = [name for name in sheet_corners if SAMPLE_SHEETS.search(name)]
    if len(sample_sheets) == 1 and sample_sheets != sheets:
        own_table = read_table(source.path)

    # nSolver names each column after its RCC file.
    names = reading.expression.index.tolist()
    other_names = [[RCC_ENDING.sub("", name) for name in names], [f"{name}.RCC" for name in names]]
    table = source.options.samples if own_table is None else own_table
    reading.expression = reading.expression.set_axis(names_in_table(names, other_names, table, reading.notes))
    return with_sample_table(reading, own_table)


LAYOUTS = [
    Layout("NanoString RCC", lambda source: bool(_rcc_files(source)), _read_rcc_files),
    Layout("nSolver table", lambda source: bool(_probe_sheets(source)), _read_export),
]
