"""Read numbers as people write them, with either decimal mark."""

import pyarrow as pa
import pyarrow.compute as pc

MISSING_VALUES = [
    *("", "-", ".", "?"),
    *("NA", "N/A", "n/a", "na", "#N/A", "<NA>"),
    *("NaN", "nan", "NAN", "null", "Null", "NULL", "None"),
]
# Among values with three decimals, one in a thousand is whole. Among counts such as 2.014 and 986, many are.
WHOLE_SHARE_OF_COUNTS = 0.2
FEWEST_WHOLE_COUNTS = 3


def decimal_mark(cells: pa.Array, delimiter: str, stated: str | None = None) -> str:
    """Work out whether text cells use a decimal point or a decimal comma, and refuse to guess.

    ``1,234`` alone could be either. It is a decimal in a file with semicolons, and holds a
    thousands separator in a comma-separated file of whole numbers. ``1.234`` is a decimal,
    unless it stands among whole numbers that are all below 1000.
    """
    if stated is not None:
        if stated not in (".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {stated!r}.")
        return stated

    cells = pc.utf8_trim_whitespace(cells)
    clear_points, unclear_points = _evidence(cells, mark=".", other=",")
    clear_commas, unclear_commas = _evidence(cells, mark=",", other=".")
    if clear_commas > clear_points:
        return ","
    if clear_points or not (unclear_commas or unclear_points):
        return "."

    n_whole = _count(cells, r"[1-9]\d{0,2}")
    if unclear_commas:
        if delimiter == ";":
            return ","
        if delimiter == "," and n_whole:
            return "."
        raise _ambiguous(cells, ",")
    if delimiter == ";" and n_whole:
        raise _ambiguous(cells, ".")
    if could_be_counts(n_whole, unclear_points) and not _count(cells, r"[1-9]\d{3,}"):
        raise _ambiguous(cells, ".")
    return "."


def could_be_counts(n_whole: int, n_with_point: int) -> bool:
    """Tell whether so many numbers are whole that the points in the others may separate thousands."""
    fewest = max(FEWEST_WHOLE_COUNTS, WHOLE_SHARE_OF_COUNTS * (n_whole + n_with_point))
    return n_with_point > 0 and n_whole >= fewest


def parse_numbers(cells: pa.Array, mark: str) -> tuple[pa.Array, pa.Array]:
    """Return text cells as floats, with missing values for anything else, and mark the cells that held text."""
    cells = pc.utf8_trim_whitespace(cells.fill_null(""))
    cells = pc.replace_substring(cells, "−", "-")
    other_mark = {".": ",", ",": "."}[mark]
    separator = f"[{other_mark} \u00a0\u202f']"
    whole_part = rf"(\d+|[1-9]\d{{0,2}}({separator}\d{{3}})+)"
    number = rf"({whole_part}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?|[Ii]nf"
    is_number = pc.match_substring_regex(cells, rf"^[-+]?({number})$")
    is_missing = pc.is_in(cells, pa.array(MISSING_VALUES))

    digits = pc.replace_substring_regex(cells, separator, "")
    digits = pc.replace_substring(digits, mark, ".")
    numbers = pc.if_else(is_number, digits, None).cast(pa.float64())
    return numbers, pc.invert(pc.or_(is_number, is_missing))


def _evidence(cells: pa.Array, mark: str, other: str) -> tuple[int, int]:
    """Count the cells that show ``mark`` to be the decimal mark, and those where it could separate thousands."""
    n_unclear = _count(cells, rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}")
    n_with_mark = _count(cells, rf"[\d{other}]*[{mark}]\d+([eE][-+]?\d+)?")
    n_millions = _count(cells, rf"\d{{1,3}}([{other}]\d{{3}}){{2,}}")
    return n_with_mark - n_unclear + n_millions, n_unclear


def _count(cells: pa.Array, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(cells, f"^[-+]?({pattern})$")).as_py() or 0


def _ambiguous(cells: pa.Array, mark: str) -> ValueError:
    example = cells.filter(pc.match_substring_regex(cells, rf"^[-+]?\d+[{mark}]\d+$"))[0].as_py()
    return ValueError(
        f"{example!r} could be a decimal or hold a thousands separator. "
        "State the decimal mark with decimal=',' or decimal='.' (--decimal)."
    )
