"""Open a text, Excel or Parquet file as one table: a header, and columns of text or numbers."""

import csv
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from xnorm.io.identifiers import is_id_header
from xnorm.io.numbers import GAPS, decimal_mark, parse_numbers
from xnorm.io.size import TooLargeError, check_size, open_bytes
from xnorm.labels import canonical_name
from xnorm.matrix import first_few

PREVIEW_ROWS = 30
BUFFER_BYTES = 2**16
EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
SAMPLE_SHEETS = re.compile(r"sample|clinic|pheno|meta|label", re.I)
LONGEST_FIELD = 2**30  # characters; under the wrong delimiter, a whole line is one field


@dataclass
class Sheet:
    """A table as it stands in a file. Columns go by position, since their names may repeat."""

    header: list[str]
    table: pa.Table
    delimiter: str = "\t"

    def text(self, column: int) -> list[str]:
        """Return a column as trimmed text, without the apostrophe that guards a formula."""
        cells = self.table.column(column).cast(pa.string()).fill_null("").to_pylist()
        return [clean(cell) for cell in cells]


def clean(cell: str) -> str:
    """Trim a cell, and drop the apostrophe that `write_table` puts before a formula."""
    cell = cell.strip().strip("\u200b\ufeff")
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put a file's name, and the likely cause, on any error from reading it."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    # Every read passes through here. The csv module has one limit for the whole process, so it is put back.
    earlier_limit = csv.field_size_limit(LONGEST_FIELD)
    try:
        yield
    except (ValueError, OSError, EOFError, zlib.error, csv.Error) as error:
        cause = str(error)
        if isinstance(error, EOFError | zlib.error | gzip.BadGzipFile) or re.search("zlib|Truncated compr", cause):
            cause = "The gzip file is truncated or damaged. Download or copy it again."
        elif isinstance(error, UnicodeError) or "invalid UTF8" in cause:
            cause = "It is not UTF-8 text. Save it as CSV UTF-8, and give a compressed file its ending, such as .gz."
        raise ValueError(f"{path.name}: {cause}") from None
    finally:
        csv.field_size_limit(earlier_limit)


@contextmanager
def text_lines(path: Path) -> Iterator[Any]:
    """Open a text file, compressed or not, refusing what only stands in for data."""
    with open(path, "rb") as raw:
        start = raw.peek(200)[:200].lstrip(b"\xef\xbb\xbf \r\n").lower()
        if start.startswith(b"version https://git-lfs"):
            raise ValueError("It is a Git LFS pointer, not the data. Fetch the study's archive, or run git lfs pull.")
        if b"tcga_bcr" in start:
            raise ValueError("It is one patient's clinical XML. Read the GDC download folder that it belongs to.")
        if start.startswith((b"<!doctype html", b"<html", b"<?xml")):
            raise ValueError("It is an HTML or XML page, not a table. The download probably failed; fetch it again.")
    with io.TextIOWrapper(io.BufferedReader(open_bytes(path), BUFFER_BYTES), encoding="utf-8-sig") as lines:
        yield lines


def open_sheet(
    path: Path, numbers: bool = False, decimal: str | None = None, name: str | None = None, skip: int = 0
) -> Sheet:
    """Read a file's table. With ``numbers``, columns that hold only numbers may come back as floats.

    ``name`` picks a workbook's sheet, and ``skip`` passes over a text file's first lines.
    """
    if path.suffix.lower() in EXCEL:
        return _excel(path, numbers, name)
    return _parquet(path) if path.suffix.lower() == ".parquet" else _text(path, numbers, decimal, skip)


def _text(path: Path, numbers: bool, decimal: str | None, skipped: int) -> Sheet:
    with text_lines(path) as lines:
        rest = itertools.islice(lines, skipped, None)
        notes = len(list(itertools.takewhile(lambda line: line[0] in "#!^" or not line.strip('\n\t ,;"'), rest)))
    with text_lines(path) as lines:
        start = skipped + max(notes - 1, 0)  # the last comment may be the header
        head = list(itertools.islice(lines, start, start + PREVIEW_ROWS))
    delimiter = _delimiter(head)
    reader, rows, ends = csv.reader(head, delimiter=delimiter), [], []
    for row in reader:
        rows.append(row)
        ends.append(start + reader.line_num)
    at, header = find_header(rows, numbers)
    width, body = len(header), [row for row in rows[at + 1 :] if len(row) == len(header)]
    length = max(sum(map(len, head[at + 1 :])) / max(len(head) - at - 1, 1), width)

    def read(floats: Sequence[int], mark: str) -> pa.Table:
        uneven: list[Any] = []

        def skip(row: Any) -> str:
            if row.text.strip(f' \t"\x1a{delimiter}') and row.text[0] not in "!#":
                uneven.append(row)
            return "skip"

        kinds = dict.fromkeys(map(str, range(width)), pa.string()) | dict.fromkeys(map(str, floats), pa.float64())
        block = int(min(max(12e6, 600 * length), 2e8))
        table = pyarrow.csv.read_csv(
            open_bytes(path),
            pyarrow.csv.ReadOptions(skip_rows=ends[at], column_names=list(kinds), block_size=block),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=not floats, invalid_row_handler=skip),
            pyarrow.csv.ConvertOptions(column_types=kinds, null_values=GAPS, decimal_point=mark),
        )
        if uneven:
            row = uneven[0]
            raise ValueError(
                f"{len(uneven):,} row(s) do not have {width} cells. The one starting {row.text[:40]!r} has "
                f"{row.actual_columns}. The file may be cut short, or a value may hold an unquoted {delimiter!r}."
            )
        return table

    if not any(any(map(str.strip, row)) and row[0][:1] != "!" for row in rows[at + 1 :]):
        return Sheet(header, pa.table({str(i): pa.array([], pa.string()) for i in range(width)}), delimiter)
    if numbers and body:
        cells = pa.array([cell for row in body[:8] for cell in row], pa.string())
        try:
            mark = decimal_mark(cells, delimiter, decimal)
            text = parse_numbers(cells, mark)[1].to_numpy(zero_copy_only=False).reshape(-1, width).any(axis=0)
            decimals = any(re.fullmatch(r"-?\d*\.(\d\d?|\d{4,})|-?0\.\d+", cell) for cell in body[0])
            if mark == "," or delimiter != ";" or decimals:  # otherwise 1.234 needs a look at every cell
                # Ids stay text, so that 007 keeps its zeros.
                floats = [i for i in range(1, width) if not text[i] and not is_id_header(canonical_name(header[i]))]
                return Sheet(header, read(floats, mark), delimiter)
        except TooLargeError:
            raise
        except ValueError:
            pass  # read it as text, where each cell can be looked at and named
    return Sheet(header, read([], "."), delimiter)


def _delimiter(lines: list[str]) -> str:
    filled = [line for line in lines if line.strip() and line[0] not in "!#"][-10:]
    if any("\0" in line for line in filled):
        raise UnicodeError
    for delimiter in "\t;,| ":
        widths = [len(row) for row in csv.reader(filled, delimiter=delimiter)]
        if widths and 2 * sum(width > 1 for width in widths) > len(widths):
            return delimiter
    raise ValueError("It is empty." if not filled else "It is not a table with tabs, commas or semicolons.")


def find_header(rows: list[list[str]], numbers: bool) -> tuple[int, list[str]]:
    """Skip titles, comments and empty rows, and return the header's place and its names."""
    filled = [(i, row) for i, row in enumerate(rows) if any(map(str.strip, row))]
    table = [(i, row) for i, row in filled if row[0][:1] not in ("#", "!", "^") or row[0].strip() == "#"]
    if not table:
        raise ValueError("It holds no table.")
    lengths = [len(row) for _, row in table[-10:]]
    width, most = max(lengths[::-1], key=lengths.count), max(sum(bool(c.strip()) for c in row) for _, row in table)

    def lacks_corner(row: list[str]) -> bool:
        return len(row) == width - 1 or not row[0].strip()

    def full(row: list[str]) -> bool:
        named = sum(bool(cell.strip()) for cell in row)
        return named >= (max(most - 1, 1) if lacks_corner(row) else max(0.75 * most, 2))

    at, row = next((entry for entry in table if full(entry[1])), table[0])
    comments = [(i, row) for i, row in filled if i < at and row[0][:1] == "#" and len(row) == width]
    if (numbers and not lacks_corner(row) and _is_data(row)) or (comments and comments[-1][1][0].lower() == "#id"):
        if not comments:
            raise ValueError(f"It has no header: its first row, {first_few(row, 3)}, holds values. Add the names.")
        at, row = comments[-1][0], [comments[-1][1][0].lstrip("#"), *comments[-1][1][1:]]
    while len(row) > width and not row[-1].strip():
        row = row[:-1]
    if len(row) == width - 1:  # R leaves out the name of the first column
        below = [cells for i, cells in table if i > at and len(cells) == width]
        row = ["", *row] if any(cells[-1].strip() for cells in below) else [*row, ""]
    return at, [clean(name) for name in row]


def _is_data(row: list[str]) -> bool:
    """Tell a first row of values from a header whose names happen to be numbers."""
    if re.search(r"(?i)gene|probe|symbol|sample|patient|name|id(_ref)?$", row[0]):
        return False
    return all(re.fullmatch(r"\s*([-+]?[\d.,]+([eE][-+]?\d+)?|NA|)\s*", cell) for cell in row[1:])


def sheet_names(path: Path) -> list[str]:
    """Return the names of a workbook's sheets that are not empty."""
    return [name for name, rows in _workbook(path).items() if rows.height]


def _workbook(path: Path) -> dict[str, Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        return {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
    except CalamineError as error:
        raise ValueError(f"It is damaged, or not a workbook: {error}") from None


def _excel(path: Path, numbers: bool, name: str | None) -> Sheet:
    sheets = {title: sheet for title, sheet in _workbook(path).items() if sheet.height}
    fitting = [title for title in sheets if bool(SAMPLE_SHEETS.search(title)) != numbers] or list(sheets)
    fitting = fitting if name is None else [title for title in sheets if title == name]
    if len(fitting) != 1:
        raise ValueError(f"Its sheets are {first_few(sheets, 20) or 'empty'}. Name one with values= (--values).")
    rows = sheets[fitting[0]].to_python()
    at, header = find_header([list(map(_cell_text, row)) for row in rows[:PREVIEW_ROWS]], numbers)
    columns = []
    for cells in zip(*rows[at + 1 :]) if rows[at + 1 :] else [()] * len(header):
        if numbers and set(map(type, cells)) <= {float, int}:
            columns.append(pa.array(cells, pa.float64()))
        else:
            columns.append(pa.array(map(_cell_text, cells), pa.string()))
    return Sheet(header, pa.table(columns, list(map(str, range(len(columns))))))


def _cell_text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    check_size(file.metadata.num_rows * file.metadata.num_columns)
    table = file.read()
    index = [n for n in (table.schema.pandas_metadata or {}).get("index_columns", []) if isinstance(n, str)]
    first = [i for i, name in enumerate(table.column_names) if name in index]
    table = table.select(first + [i for i in range(table.num_columns) if i not in first])
    return Sheet(["" if name.startswith("__index_level") else clean(name) for name in table.column_names], table)


def without_empty(sheet: Sheet) -> Sheet:
    """Drop the columns that have neither a name nor a value."""
    kept = [i for i, name in enumerate(sheet.header) if name or any(sheet.text(i))]
    if len(kept) == len(sheet.header):
        return sheet
    return replace(sheet, header=[sheet.header[i] for i in kept], table=sheet.table.select(kept))
