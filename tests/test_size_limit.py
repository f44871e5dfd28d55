"""Text past the size limit is refused, whatever its layout, its compression and its first lines."""

import gzip

import numpy as np
import pytest

import xnorm
from xnorm.io import size

ROWS = "g\t1\n" * 3000
LAYOUTS = {
    "matrix.tsv": "gene\ta\n" + ROWS,
    "long first rows.tsv": "gene\ta\n" + f"{'g' * 2000}\t1\n" * 40 + ROWS,
    "one line.csv": "gene" + ",a" * 3000,
    "old mac.csv": "gene;a\r" + "g;1\r" * 3000,
    "long.tsv": "sample\tgene\tvalue\n" + "a\tg\t1\n" * 3000,
    "understated.gct": "#1.2\n1\t1\nName\tDescription\ta\n" + "g\td\t1\n" * 3000,
    "series.txt": f"!Series_title\tt\n!series_matrix_table_begin\nID_REF\ta\n{ROWS}!series_matrix_table_end\n",
    "a.htseq.counts": ROWS,
}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize(("ending", "pack"), [("", bytes), (".gz", gzip.compress)])
def test_every_layout_is_refused(tmp_path, monkeypatch, name, ending, pack):
    monkeypatch.setattr(size, "MAX_VALUES", 1000)
    path = tmp_path / (name + ending)
    path.write_bytes(pack(LAYOUTS[name].encode()))
    with pytest.raises(ValueError, match="limit is 1,000"):
        xnorm.read_cohort(path)


def test_a_file_just_within_the_limit_is_read_however_many_bytes_it_has(tmp_path, monkeypatch):
    monkeypatch.setattr(size, "MAX_VALUES", 1000)
    path = tmp_path / "x.tsv.gz"
    rows = [f"g{i}\t0\t0\n" for i in range(40)] + [f"g{i}\t{i / 7}\t{i / 9}\n" for i in range(40, 490)]
    path.write_bytes(gzip.compress("".join(["gene\ta\tb\n", *rows]).encode()))
    assert xnorm.read_cohort(path).expression.shape == (2, 490)


def test_a_dense_tail_is_noticed_long_before_it_is_held(tmp_path, monkeypatch):
    monkeypatch.setattr(size, "MAX_VALUES", 100_000_000)
    noise = np.random.default_rng(0).normal(size=(60, 1000))
    head = "".join("g\t" + "\t".join(map(str, row)) + "\n" for row in noise)
    million_zeros = gzip.compress(("g" + "\t0" * 1000 + "\n").encode() * 1000)
    path = tmp_path / "x.tsv.gz"
    path.write_bytes(gzip.compress(head.encode()) + million_zeros * 130)

    with size.open_bytes(path) as stream, pytest.raises(size.TooLargeError):
        while stream.read(2**20):
            assert stream.n_bytes < 20_000_000
