"""R's .rds and .RData files, as R itself wrote them. cases/r-objects/make.R shows what each holds."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xnorm
from xnorm.io import size

CASES = Path(__file__).parent / "cases"
FILES = CASES / "r-objects"
COUNTS = pd.DataFrame(np.arange(20.0).reshape(4, 5) * 10, list("abcd"), ["ESR1", "PGR", "TP53", "ERBB2", "GATA3"])

COUNTS_ONLY = [
    "double.rds",
    "transposed.rds",
    "version2.RDS",
    "ascii.rds",
    "frame.rds",
    "tibble.rds",
    "ids_last.rds",
    "long.rds",
    "filtered.rds",
    "sparse.rds",
    "sparse_rows.rds",
    "dge_numbered.rds",
    "saved_not_rds.rds",
]
WITH_SAMPLE_TABLE = [
    "list.rds",
    "dge.rds",
    "eset.rds",
    "genes_in_columns.rds",
    "se.rds",
    "deseq.rds",
    "renamed.rds",
    "workspace.RData",
    "frames.rda",
]


def assert_values(cohort, expected):
    pd.testing.assert_frame_equal(cohort.expression, expected, check_names=False)


def assert_clinical(cohort):
    assert cohort.labels("er").fillna("").tolist() == ["pos", "neg", "", "pos"]
    np.testing.assert_array_equal(cohort.samples.age, [50, np.nan, 61, 70])


def test_matrix_of_counts():
    path = CASES / "r-matrix" / "counts.rds"
    cohort = xnorm.read_cohort(path)
    assert cohort.expression.shape == (4, 60)
    assert (cohort.name, cohort.scale, cohort.files) == ("counts", "counts", (path.resolve(),))


@pytest.mark.parametrize("name", COUNTS_ONLY)
def test_each_kind_of_matrix(name):
    assert_values(xnorm.read_cohort(FILES / name), COUNTS)


@pytest.mark.parametrize("name", WITH_SAMPLE_TABLE)
def test_sample_table_comes_along(name):
    cohort = xnorm.read_cohort(FILES / name)
    assert_values(cohort, COUNTS)
    assert_clinical(cohort)


@pytest.mark.parametrize("name", ["na_integer.rds", "na_double.rds"])
def test_na_is_a_missing_value(name):
    assert_values(xnorm.read_cohort(FILES / name), COUNTS.replace(60, np.nan))


@pytest.mark.parametrize("name", ["se.rds", "two_matrices.RData"])
def test_values_picks_a_matrix(name):
    cohort = xnorm.read_cohort(FILES / name, values="tpm")
    assert_values(cohort, COUNTS / 2)
    assert_clinical(cohort)
    assert any("read 'tpm'; the file also holds 'counts'" in note for note in cohort.notes)


def test_names_from_a_descending_sequence():
    assert_values(xnorm.read_cohort(FILES / "descending.rds"), COUNTS.set_axis(["104", "103", "102", "101"]))


def test_data_frame_as_sample_table():
    cohort = xnorm.read_cohort(FILES / "double.rds", FILES / "clinical.rds")
    assert_clinical(cohort)
    assert cohort.samples.seen.fillna("").tolist() == ["2020-01-31", "2020-02-01", "", "2020-02-02"]
    assert cohort.labels("relapse").fillna("").tolist() == ["TRUE", "", "FALSE", "TRUE"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("two_matrices.RData", r"values=.*'counts', 'tpm'\."),
        ("frame_and_design.RData", r"values=.*'design', 'frame'\."),
        ("repeated.rds", "repeated: 'a'"),
        ("unnamed.rds", "no rownames"),
        ("tibble_without_genes.rds", "no names|Cannot tell"),
        ("seurat.rds", "only 'Seurat'.*GetAssayData"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(ValueError, match=message):
        xnorm.read_cohort(FILES / name)


@pytest.mark.parametrize("name", ["frame.rds", "double.rds", "transposed.rds", "version2.RDS", "ascii.rds"])
def test_file_cut_short(tmp_path, name):
    (tmp_path / name).write_bytes((FILES / name).read_bytes()[:100])
    with pytest.raises(ValueError, match="damaged"):
        xnorm.read_cohort(tmp_path / name)


def test_text_under_an_r_ending(tmp_path):
    COUNTS.to_csv(tmp_path / "x.rds")
    with pytest.raises(ValueError, match="no R file"):
        xnorm.read_cohort(tmp_path / "x.rds")


def test_size_limit(monkeypatch):
    monkeypatch.setattr(size, "MAX_VALUES", 19)
    with pytest.raises(ValueError, match="the limit is 19"):
        xnorm.read_cohort(FILES / "double.rds")
