"""Parse the rows below a text file's header, quickly.

Arrow's own threads must never hold a Python object: if they outlive an error and release it while Python
exits, the process aborts. So Python's threads run Arrow's serial parser, on blocks in Arrow's memory.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from xnorm.io.numbers import MISSING_VALUES
from xnorm.io.size import open_bytes

# Each block costs time for every column, so a wide table needs large ones.
ROWS_PER_BLOCK = 600
SMALLEST_BLOCK_BYTES = 12_000_000
LARGEST_BLOCK_BYTES = 200_000_000
SEARCH_BYTES = 2**16


@dataclass(frozen=True)
class DelimitedRows:
    """The rows of a text file, after its first ``n_skipped`` lines. A row is about ``row_bytes`` long."""

    path: Path
    delimiter: str
    n_skipped: int
    n_columns: int
    row_bytes: float

    def read(self, float_columns: Sequence[int] = (), decimal_mark: str = ".") -> pa.Table:
        """Read some columns as floats and the others as text. Empty rows and comments are skipped."""
        types = dict.fromkeys(map(str, range(self.n_columns)), pa.string())
        types.update(dict.fromkeys(map(str, float_columns), pa.float64()))
        conversion = pyarrow.csv.ConvertOptions(
            column_types=types, null_values=MISSING_VALUES, decimal_point=decimal_mark
        )
        # A table of text may have line breaks inside its cells, so it cannot be cut at one.
        blocks = self._blocks() if float_columns else self._whole_text()

        uneven_rows: list[pyarrow.csv.InvalidRow] = []
        parts: list[Future[pa.Table]] = []
        n_threads = pa.cpu_count()
        with ThreadPoolExecutor(n_threads) as pool:
            for block in blocks:
                n_skipped = 0 if parts else self.n_skipped
                parts.append(pool.submit(self._parse, block, n_skipped, conversion, uneven_rows))
                if len(parts) > n_threads:
                    parts[-n_threads - 1].result()  # so that unparsed text does not pile up
        table = pa.concat_tables([part.result() for part in parts])

        if uneven_rows:
            row = uneven_rows[0]
            raise ValueError(
                f"{len(uneven_rows):,} row(s) do not have {self.n_columns} cells. The one starting "
                f"{row.text[:40]!r} has {row.actual_columns}. The file may be cut short, or a value may hold an "
                f"unquoted {self.delimiter!r}."
            )
        return table

    @property
    def _block_bytes(self) -> int:
        return int(min(max(SMALLEST_BLOCK_BYTES, ROWS_PER_BLOCK * self.row_bytes), LARGEST_BLOCK_BYTES))

    def _parse(
        self,
        block: pa.Buffer,
        n_skipped: int,
        conversion: pyarrow.csv.ConvertOptions,
        uneven_rows: list[pyarrow.csv.InvalidRow],
    ) -> pa.Table:
        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            if row.text.strip(f' \t"\x1a{self.delimiter}') and row.text[0] not in "!#":
                uneven_rows.append(row)
            return "skip"

        names = [str(column) for column in range(self.n_columns)]
        reading = pyarrow.csv.ReadOptions(
            use_threads=False, skip_rows=n_skipped, column_names=names, block_size=self._block_bytes
        )
        is_whole_text = pa.float64() not in conversion.column_types.values()
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.delimiter, newlines_in_values=is_whole_text, invalid_row_handler=set_aside
        )
        return pyarrow.csv.read_csv(pa.BufferReader(block), reading, parsing, conversion)

    def _blocks(self) -> Iterator[pa.Buffer]:
        """Yield the text in blocks of whole lines."""
        unfinished_line = b""
        with open_bytes(self.path) as stream:
            while True:
                n_carried = len(unfinished_line)
                block = pa.allocate_buffer(max(self._block_bytes, 2 * n_carried))
                text = memoryview(block).cast("B")
                text[:n_carried] = unfinished_line
                n_bytes = n_carried + stream.readinto(text[n_carried:])
                if n_bytes < block.size:
                    break
                end = _end_of_last_line(text)
                unfinished_line = bytes(text[end:])
                if end:
                    yield block.slice(0, end)
        if n_bytes:
            yield block.slice(0, n_bytes)

    def _whole_text(self) -> Iterator[pa.Buffer]:
        text = pa.BufferOutputStream()
        for block in self._blocks():
            text.write(block)
        yield text.getvalue()


def _end_of_last_line(text: memoryview) -> int:
    """Return the position after the last line break, or 0 if there is none."""
    for start in reversed(range(0, len(text), SEARCH_BYTES)):
        stretch = bytes(text[start : start + SEARCH_BYTES])
        position = max(stretch.rfind(b"\n"), stretch.rfind(b"\r"))
        if position >= 0:
            return start + position + 1
    return 0
