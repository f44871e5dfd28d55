"""Read numbers as people write them, with either decimal mark."""

import pyarrow as pa
import pyarrow.compute as pc

GAPS = [
    *("", "-", ".", "?"),
    *("NA", "N/A", "n/a", "na", "#N/A", "<NA>"),
    *("NaN", "nan", "NAN", "null", "Null", "NULL", "None"),
]


def _count(cells: pa.Array, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(cells, f"^[-+]?({pattern})$")).as_py() or 0


def decimal_mark(cells: pa.Array, delimiter: str, stated: str | None = None) -> str:
    """Work out whether text cells use a decimal point or a decimal comma, and refuse to guess.

    ``1,234`` alone could be either. It is a decimal in a file with semicolons, and holds a
    thousands separator in a comma-separated file of whole numbers.
    """
    if stated is not None:
        if stated not in (".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {stated!r}.")
        return stated
    cells, found, unclear = pc.utf8_trim_whitespace(cells), [], {}
    for mark, other in ((r"\.", ","), (",", r"\.")):
        unclear[mark[-1]] = _count(cells, rf"[1-9]\d{{0,2}}{mark}\d{{3}}")
        plain = _count(cells, rf"[\d{other}]*{mark}\d+([eE][-+]?\d+)?") - unclear[mark[-1]]
        found.append(plain + _count(cells, rf"\d{{1,3}}({other}\d{{3}}){{2,}}"))
    if any(found):
        return "." if found[0] >= found[1] else ","
    # With three decimals, whole numbers are rare. Many of them, all below 1000, point to thousands.
    whole = _count(cells, r"[1-9]\d{0,2}")
    suspect = "," if unclear[","] else "." if unclear["."] and delimiter == ";" and whole else None
    if suspect is None:
        return "."
    if suspect == "," and (delimiter == ";" or (delimiter == "," and whole)):
        return "," if delimiter == ";" else "."
    example = cells.filter(pc.match_substring_regex(cells, rf"^[-+]?\d+[{suspect}]\d+$"))[0].as_py()
    raise ValueError(
        f"{example!r} could be a decimal or hold a thousands separator. "
        "State the decimal mark with decimal=',' or decimal='.' (--decimal)."
    )


def parse_numbers(cells: pa.Array, mark: str) -> tuple[pa.Array, pa.Array]:
    """Return text cells as floats, with gaps for anything else, and mark the cells that held text."""
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells.fill_null("")), "−", "-")
    group = "[, \u00a0\u202f']" if mark == "." else "[. \u00a0\u202f']"
    pattern = rf"^[-+]?((\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$|^[-+]?[Ii]nf$"
    number = pc.match_substring_regex(cells, pattern)
    plain = pc.replace_substring(pc.replace_substring_regex(cells, group, ""), mark, ".")
    text = pc.invert(pc.or_(number, pc.is_in(cells, pa.array(GAPS))))
    return pc.if_else(number, plain, None).cast(pa.float64()), text
