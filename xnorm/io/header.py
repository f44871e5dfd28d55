"""Find the delimiter and the header in the first rows of a table."""

import re
from collections.abc import Sequence

from xnorm.io.identifiers import gene_likeness
from xnorm.matrix import first_few

DELIMITERS = "\t;,| "
COMMENT_MARKS = ("#", "!", "^")
TELLING_ROWS = 10  # the last rows of a preview are surely below any title
HEADER_FULLNESS = 0.75  # a title fills fewer of the columns than this
ID_WORDS = re.compile(r"(?i)gene|probe|symbol|sample|patient|name|id(_ref)?$")
VALUE = re.compile(r"\s*([-+]?[\d.,]+([eE][-+]?\d+)?|NA|)\s*")


def clean(cell: str) -> str:
    """Trim a cell, and drop the apostrophe that `write_table` puts before a formula."""
    cell = cell.strip().strip("\u200b\ufeff")
    if cell.startswith(("'=", "'+", "'-", "'@")):
        return cell[1:]
    return cell


def split_rows(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    """Split a few lines into rows of cells. A quoted cell may hold delimiters and line breaks.

    The csv module refuses long cells, unless its limit is raised for the whole process.

    Examples
    --------
    >>> split_rows(['a,"b,c"', "d,"], ",")
    [['a', 'b,c'], ['d', '']]
    """
    if not any('"' in line for line in lines):
        return [line.rstrip("\n").split(delimiter) for line in lines]
    text = "".join(line.rstrip("\n") + "\n" for line in lines)
    cell = rf'(?:"([^"]*(?:""[^"]*)*)")?([^{delimiter}\n]*)([{delimiter}\n])'
    rows: list[list[str]] = [[]]
    for quoted, bare, ending in re.findall(cell, text):
        rows[-1].append(quoted.replace('""', '"') + bare)
        if ending == "\n":
            rows.append([])
    return rows[:-1]


def find_delimiter(lines: Sequence[str]) -> str:
    """Return the first of `DELIMITERS` that splits most of the lines."""
    filled = [line for line in lines if line.strip() and line[0] not in "!#"][-TELLING_ROWS:]
    if not filled:
        raise ValueError("It is empty.")
    if any("\0" in line for line in filled):
        raise UnicodeError
    for delimiter in DELIMITERS:
        rows = split_rows(filled, delimiter)
        if sum(len(row) > 1 for row in rows) > len(rows) / 2:
            return delimiter
    raise ValueError("It is not a table with tabs, commas or semicolons.")


def find_header(rows: list[list[str]], numbers: bool) -> tuple[int, list[str]]:
    """Skip titles, comments and empty rows, and return the header's position and its names.

    With ``numbers``, a first row of values is refused instead of being taken for the header.
    """
    table = {i: row for i, row in enumerate(rows) if any(map(str.strip, row)) and not _is_comment(row)}
    if not table:
        raise ValueError("It holds no table.")
    last_widths = [len(row) for row in table.values()][-TELLING_ROWS:]
    width = max(reversed(last_widths), key=last_widths.count)
    most_filled = max(map(_n_filled, table.values()))

    position = next((i for i, row in table.items() if _is_full(row, width, most_filled)), min(table))
    header = table[position]
    below = [row for i, row in table.items() if i > position and len(row) == width]

    # Some tools write their header as a comment.
    comments = [i for i, row in enumerate(rows[:position]) if len(row) == width and row[0].startswith("#")]
    holds_values = numbers and not _lacks_corner(header, width) and _holds_values(header, below)
    if comments and (holds_values or rows[comments[-1]][0].lower() == "#id"):
        position = comments[-1]
        header = [rows[position][0].lstrip("#"), *rows[position][1:]]
    elif holds_values:
        raise ValueError(f"It has no header: its first row, {first_few(header, 3)}, holds values. Add the names.")
    return position, [clean(name) for name in _fit_to_width(header, below, width)]


def _n_filled(row: list[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith(COMMENT_MARKS) and row[0].strip() != "#"  # a lone # heads row numbers


def _lacks_corner(row: list[str], width: int) -> bool:
    return len(row) == width - 1 or not row[0].strip()


def _is_full(row: list[str], width: int, most_filled: int) -> bool:
    if _lacks_corner(row, width):
        return _n_filled(row) >= max(most_filled - 1, 1)
    return _n_filled(row) >= max(HEADER_FULLNESS * most_filled, 2)


def _holds_values(row: list[str], below: list[list[str]]) -> bool:
    """Tell a first row of values from a header whose names happen to be numbers."""
    corner, *names = map(clean, row)
    if ID_WORDS.search(corner) or not all(VALUE.fullmatch(name) for name in names):
        return False

    # Samples may be numbered 101, 102 and 103, beside a word that is no gene.
    names = [name for name in names if name]
    are_numbered = all(map(str.isdigit, names)) and len(set(names)) == len(names)
    is_word = not re.search(r"\d", corner) and gene_likeness([corner]) <= 0
    if not (are_numbered and is_word):
        return True
    decimals_below = any(re.fullmatch(r"-?\d+[.,]\d+", cell.strip()) for cells in below for cell in cells[1:])
    genes_below = gene_likeness([clean(cells[0]) for cells in below]) > 0.5
    return not (decimals_below or genes_below)


def _fit_to_width(header: list[str], below: list[list[str]], width: int) -> list[str]:
    while len(header) > width and not header[-1].strip():
        header = header[:-1]
    if len(header) != width - 1:
        return header
    if any(row[-1].strip() for row in below):
        return ["", *header]  # R leaves out the name of the first column
    return [*header, ""]
